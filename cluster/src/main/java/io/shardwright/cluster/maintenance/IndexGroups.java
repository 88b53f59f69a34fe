package io.shardwright.cluster.maintenance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Keeps the catalog's groups in step with the indexes.
 *
 * <p>DDL makes and drops indexes within a client's transaction, which cannot include the catalog. Until such an index is
 * registered, all agree on its {@linkplain GlobalIndex#firstGroup first group}. That holds because every command which
 * changes the nodes or moves rows registers it first.
 */
public final class IndexGroups {
    private static final String UNREGISTERED = """
            SELECT id FROM shardwright.global_index
            WHERE to_regclass('shardwright.index_' || id) NOT IN (SELECT relation FROM shardwright.placed_table)""";

    private IndexGroups() {}

    /** As {@link #settle}, unless a command is running. That one has done so. */
    public static void settleIfIdle(Cluster cluster, NodeSession home) {
        if (isSettled(cluster.state(), home)
                || !home.test("SELECT pg_try_advisory_lock(" + AdvisoryLocks.COMMAND + ")")) {
            return;
        }
        try (NodeSessions sessions = new NodeSessions(cluster)) {
            cluster.refresh();
            settle(cluster, sessions::on);
        } finally {
            home.execute("SELECT pg_advisory_unlock(" + AdvisoryLocks.COMMAND + ")");
        }
    }

    private static boolean isSettled(ClusterState state, NodeSession home) {
        return home.texts(UNREGISTERED).isEmpty() && orphans(state, home).isEmpty();
    }

    private static List<String> orphans(ClusterState state, NodeSession home) {
        List<String> groups = state.groups().keySet().stream()
                .filter(GlobalIndex::isIndexGroup)
                .toList();
        if (groups.isEmpty()) {
            return groups;
        }
        Set<String> used =
                IndexCatalog.read(home).stream().map(GlobalIndex::groupName).collect(Collectors.toSet());
        return groups.stream().filter(group -> !used.contains(group)).toList();
    }

    /** Registers the groups of new indexes, and forgets those of dropped ones. No other command may be running. */
    public static void settle(Cluster cluster, Function<String, NodeSession> nodes) {
        NodeSession home = nodes.apply(cluster.state().home().name());
        // A catalog that is being rebuilt takes no change.
        if (isSettled(cluster.state(), home)
                || cluster.catalog().revision() != cluster.state().revision()) {
            return;
        }
        List<String> unregistered = home.texts(UNREGISTERED);
        for (GlobalIndex index : IndexCatalog.read(home)) {
            if (unregistered.contains(index.id())) {
                register(cluster, nodes, index, cluster.state().groupOf(index));
            }
        }
        List<String> orphans = orphans(cluster.state(), home);
        if (!orphans.isEmpty()) {
            ClusterState rest = cluster.state().withoutGroups(orphans::contains);
            cluster.replace(rest);
            Set<String> kept = rest.groups().keySet();
            cluster.state().nodeNames().forEach(node -> WriteGuards.forgetGroupsExcept(nodes.apply(node), kept));
        }
    }

    /** It can be repeated after a failure at any point. */
    public static void register(Cluster cluster, Function<String, NodeSession> nodes, GlobalIndex index, Group group) {
        for (String name : cluster.state().nodeNames()) {
            NodeSession node = nodes.apply(name);
            node.transaction(() -> {
                OwnershipList list = new OwnershipList(node, group.name());
                list.clear();
                list.add(group.map().shards().stream()
                        .filter(shard -> shard.node().equals(name))
                        .toList());
                node.execute(NodeRules.ownSql(group, group.map().rangesOf(name)));
            });
        }
        if (!cluster.state().groups().containsKey(group.name())) {
            cluster.replace(cluster.state().withGroup(group));
        }
        NodeSession home = nodes.apply(cluster.state().home().name());
        home.transaction(() -> {
            home.execute("SET LOCAL lock_timeout = '1s'");
            home.execute(
                    "UPDATE shardwright.version SET number = number + 1, catalog_revision = ?",
                    cluster.state().revision());
            if (home.test(
                    "SELECT to_regclass(?) IS NOT NULL", index.entryTable().sql())) {
                PlacedTables.put(
                        home, new Placed(index.entryTable(), Optional.of(group.name()), index.termColumns(), false));
            }
        });
    }
}
