package io.shardwright.cluster.setup;

import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.move.Holdings;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.util.Optional;

/**
 * Fills a catalog that has lost a cluster, or holds an old backup of it. Nodes, groups and functions come from the home
 * node's copy, and each shard's owner from the ownership lists.
 */
public final class CatalogRebuild {
    /** Routers take only a higher revision, and may have seen some that never reached the copy. */
    private static final long REVISIONS_SKIPPED = 1_000_000;

    /** @param changed false if the catalog lacked nothing */
    public record Outcome(ClusterState state, boolean changed) {}

    private CatalogRebuild() {}

    public static Outcome run(CatalogUrl url, NodeAddress home, Passwords passwords) {
        ClusterState copy;
        try (NodeSession session = NodeSession.open(Node.numbered(0, home), passwords)) {
            copy = CatalogCopy.find(session)
                    .orElseThrow(() -> ShardwrightException.badInput(
                            home + " is not the home node of a cluster.", "Give --node the URL of the home node."));
            if (HomeRole.of(session).successor().isPresent()) {
                throw ShardwrightException.badInput(
                        home + " has handed the home role over to "
                                + copy.home().name() + ".",
                        "Give --node the URL of that node, last known as "
                                + copy.home().address() + ".");
            }
        }
        if (!copy.home().servers().contains(home)) {
            copy = copy.withNode(copy.home().at(home, copy.home().standbys()));
        }
        return run(url, copy, passwords);
    }

    /** @param copy the home node's, with the addresses that the nodes have now */
    public static Outcome run(CatalogUrl url, ClusterState copy, Passwords passwords) {
        try (Cluster cluster = new Cluster(Catalog.connect(url), passwords, copy, true)) {
            Optional<ClusterState> stored = cluster.catalog().find();
            if (stored.isPresent() && !stored.get().id().equals(copy.id())) {
                throw ShardwrightException.badInput(
                        "The catalog at " + url + " holds another cluster.", "Give another path in the catalog URL.");
            }
            if (stored.isPresent() && stored.get().revision() >= copy.revision()) {
                return new Outcome(stored.get(), false);
            }
            try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
                ClusterState state = copy.withNodes(
                        maintenance.nodes().stream().map(NodeSession::node).toList());
                for (Group group : copy.groups().values()) {
                    state = state.withGroup(group.withMap(owners(group, maintenance)));
                }
                cluster.catalog()
                        .store(
                                state,
                                stored.map(ClusterState::revision).orElse(0L),
                                copy.revision() + REVISIONS_SKIPPED);
                CatalogCopy.keep(maintenance.home(), cluster.refresh());
                return new Outcome(cluster.state(), true);
            }
        }
    }

    /** The group's map with the real owners, cut where a move had got to. */
    private static ShardMap owners(Group group, Maintenance maintenance) {
        boolean unlisted = maintenance.nodes().stream()
                .allMatch(node -> new OwnershipList(node, group.name()).read().isEmpty());
        return unlisted ? group.map() : Holdings.actualMap(maintenance, group);
    }
}
