package io.shardwright.cluster.setup;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.SchemaFacts;
import io.shardwright.cluster.metadata.StrayRows;
import io.shardwright.cluster.move.ReferenceCopier;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.GeneratedValues;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Adds a database to a cluster, under traffic. It gets the schema, becomes a member that owns no shard, and then gets the
 * reference tables. A join that was cut short can be run again or, once the node is a member, is completed by whatever
 * moves rows next.
 */
public final class Join {
    private final Maintenance maintenance;
    private final NodeSession home;
    private final NodeSession joiner;
    private final Passwords passwords;
    private final Progress progress;
    private final ClusterSchema current;
    private final SchemaFacts homeFacts;

    private Join(Maintenance maintenance, NodeSession joiner, Progress progress) {
        this.maintenance = maintenance;
        this.home = maintenance.home();
        this.joiner = joiner;
        this.passwords = maintenance.cluster().passwords();
        this.progress = progress;
        this.current = ClusterSchema.read(home);
        this.homeFacts = SchemaFacts.of(home);
    }

    public static Node run(Cluster cluster, NodeAddress address, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            return run(maintenance, address, progress);
        }
    }

    public static Node run(Maintenance maintenance, NodeAddress address, Progress progress) {
        Node node = Node.numbered(maintenance.state().nextNodeNumber(), address);
        try (NodeSession joiner = NodeSession.open(node, maintenance.cluster().passwords())) {
            new Join(maintenance, joiner, progress).run();
        }
        return node;
    }

    private void run() {
        progress.step("Checking " + joiner.node().address());
        Optional<NodeMetadata.Identity> identity = NodeMetadata.identity(joiner);
        identity.ifPresent(this::refuseIfMember);
        SchemaFacts facts = SchemaFacts.of(joiner);
        boolean needsSchema =
                !facts.hasRelations() && !facts.differencesFrom(homeFacts).isEmpty();
        List<Obstacle> obstacles = new ArrayList<>(Prerequisites.missingOn(joiner));
        if (Prerequisites.isRecentEnough(joiner)) {
            obstacles.addAll(NodeComparison.differences(home, joiner, passwords));
            obstacles.addAll(RoleComparison.missingMemberships(home, joiner));
            if (Prerequisites.readsVerifiers(joiner)) {
                obstacles.addAll(RoleComparison.differences(home, joiner, passwords));
            }
        }
        if (!needsSchema) {
            obstacles.addAll(contentObstacles(facts));
        }
        current.placed().stream()
                .filter(Placed::isReference)
                .forEach(placed -> obstacles.addAll(GeneratedValues.obstacles(home, placed.table(), "true")));
        refuse(obstacles);

        RouterVerifier.align(home, joiner, passwords);
        ClusterState state = maintenance.state();
        joiner.transaction(() -> {
            if (identity.isEmpty()) {
                NodeMetadata.install(joiner, state.id());
            } else if (identity.get().isOutdated()) {
                Migrations.run(joiner, identity.get().format(), false);
            }
            // The home node's triggers, which come with its schema, call these.
            state.groups()
                    .values()
                    .forEach(group -> joiner.run(connection -> NodeRules.own(connection, group, joiner.name())));
            Indexes.prepare(joiner, current.indexes());
            Indexes.prepareKeys(joiner, home);
            TenantRoles.prepare(home, joiner);
        });
        if (state.nodes().size() == 1) {
            LockWaits.withTables(home, List.of(), progress, () -> NodeRules.setOnlyNode(home, false));
        }
        if (needsSchema) {
            progress.step("Copying the schema");
            new SchemaTransfer(home, joiner, passwords).run();
            refuse(contentObstacles(SchemaFacts.of(joiner)));
        }
        joiner.transaction(() -> {
            NodeMetadata.assignName(joiner);
            current.placingLinks().forEach(link -> PlacedTables.setParent(joiner, link));
            TenantRoles.copy(home, joiner);
            Indexes.attach(joiner, current.indexes());
            NodeRules.setOnlyNode(joiner, false);
            // The home node's triggers would pass an empty table off as a copy.
            current.placed().stream()
                    .filter(Placed::isReference)
                    .forEach(placed -> joiner.run(connection -> NodeRules.release(connection, placed.table())));
            NodeRules.awaitCopies(joiner, true);
            maintenance.requireHeld();
        });
        WriteGuards.install(joiner, state, current.placed(), progress);
        admit();
    }

    private void refuseIfMember(NodeMetadata.Identity identity) {
        if (!identity.clusterId().equals(maintenance.state().id())) {
            refuse(List.of(
                    new Obstacle("The database is a node of another cluster.", "Give the URL of an empty database.")));
        } else if (maintenance.state().nodeNames().contains(identity.name())) {
            refuse(List.of(new Obstacle(
                    "The database is already " + identity.name() + " of this cluster, or a copy of it.",
                    "Give the URL of an empty database.")));
        }
    }

    private List<Obstacle> contentObstacles(SchemaFacts facts) {
        List<String> differences = facts.differencesFrom(homeFacts);
        if (!differences.isEmpty()) {
            return List.of(new Obstacle(
                    "The schema is not the home node's: " + SchemaFacts.summarize(differences),
                    "Make it the same, or give an empty database, into which the schema is then copied."));
        }
        return StrayRows.tablesWithRows(joiner, Set.of()).stream()
                .map(table -> new Obstacle("Table " + table + " has rows.", "A node must join with empty tables."))
                .toList();
    }

    private void refuse(List<Obstacle> obstacles) {
        Obstacle.refuseIfAny("add " + joiner.node().address(), obstacles);
    }

    private void admit() {
        List<Node> nodes = new ArrayList<>(maintenance.state().nodes());
        nodes.add(joiner.node());
        maintenance.publish(maintenance.state().withNodes(nodes));
        try {
            maintenance.requireCurrentLayout();
            ReferenceCopier.complete(maintenance, progress);
        } catch (ShardwrightException e) {
            throw e.followedBy(
                    joiner.name() + " has joined, and gets its reference tables at the next apply or rebalance.");
        }
    }
}
