package io.shardwright.cluster.setup;

import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Makes a cluster of one node from a database, which keeps all that is in it. Running it again changes nothing. */
public final class Init {
    private Init() {}

    public static ClusterState run(CatalogUrl url, NodeAddress address, Passwords passwords) {
        Node first = Node.numbered(0, address);
        try (NodeSession home = NodeSession.open(first, passwords);
                Catalog catalog = Catalog.connect(url)) {
            List<Obstacle> obstacles = new ArrayList<>(Prerequisites.missingOn(home));
            Optional<ClusterState> existing = catalog.find();
            Optional<NodeMetadata.Identity> identity = NodeMetadata.identity(home);
            if (existing.isPresent()
                    && !existing.map(ClusterState::id).equals(identity.map(NodeMetadata.Identity::clusterId))) {
                obstacles.add(
                        new Obstacle(
                                "The catalog at " + url + " already holds a cluster, whose home node is "
                                        + existing.get().home().address() + ".",
                                "Add this database to it with \"shardwright node add\", or give another path in the catalog URL."));
            }
            if (existing.isEmpty() && identity.isPresent() && !isLeftByAnInterruptedInit(home)) {
                obstacles.add(new Obstacle(
                        "The database is already " + identity.get().name() + " of a cluster with another catalog.",
                        "Use that cluster's catalog URL or, if its catalog is lost: shardwright catalog rebuild --catalog "
                                + url + " --node HOME_URL"));
            }
            Obstacle.refuseIfAny("make " + address + " the first node", obstacles);
            if (existing.isPresent()) {
                return existing.get();
            }
            String id = identity.map(NodeMetadata.Identity::clusterId)
                    .orElse(UUID.randomUUID().toString());
            if (identity.isEmpty()) {
                home.transaction(() -> {
                    NodeMetadata.install(home, id);
                    NodeMetadata.assignName(home);
                    NodeRules.setOnlyNode(home, true);
                });
            }
            ClusterState state = catalog.replace(new ClusterState(id, 0, List.of(first), Map.of(), List.of()));
            CatalogCopy.keep(home, state);
            home.execute("UPDATE shardwright.version SET catalog_revision = ?", state.revision());
            return state;
        }
    }

    private static boolean isLeftByAnInterruptedInit(NodeSession home) {
        return home.test(
                "SELECT n.number = 0 AND v.catalog_revision = 0 FROM shardwright.node n, shardwright.version v");
    }
}
