package io.shardwright.cluster.tenant;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.CommonSnapshot;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Predicate;

/**
 * One moment of a group's tables, on the home node and some others. It holds up no write and no move: a row that moves
 * later is still where the snapshot's ownership lists say.
 */
final class GroupSnapshot implements AutoCloseable {
    private static final int ATTEMPTS = 5;

    private final List<NodeSession> nodes = new ArrayList<>();
    private List<TenantTable> tables = List.of();

    private GroupSnapshot() {}

    static GroupSnapshot ofAllNodes(Cluster cluster, Group group) {
        return take(
                cluster,
                group,
                cluster.state().nodeNames(),
                snapshot -> snapshot.nodes.stream()
                        .map(NodeSession::name)
                        .toList()
                        .equals(cluster.refresh().nodeNames()));
    }

    /** Reads a tenant. Other tenants' nodes may be down, unless it is moving. */
    static <T> T read(Cluster cluster, Tenant tenant, BiFunction<GroupSnapshot, List<NodeSession>, T> reader) {
        try (GroupSnapshot snapshot = take(
                cluster,
                tenant.group(),
                Holding.expectedNodes(tenant),
                taken -> Holding.cover(Holding.read(taken.nodes, tenant), tenant))) {
            List<NodeSession> owners = Holding.nodes(Holding.read(snapshot.nodes, tenant));
            snapshot.nodes.stream()
                    .skip(1)
                    .filter(node -> !owners.contains(node))
                    .forEach(NodeSession::close);
            return reader.apply(snapshot, owners);
        }
    }

    private static GroupSnapshot take(
            Cluster cluster, Group group, List<String> likelyNodes, Predicate<GroupSnapshot> suffices) {
        for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
            GroupSnapshot snapshot = new GroupSnapshot();
            try {
                for (String node : cluster.refresh().nodeNames()) {
                    if (snapshot.nodes.isEmpty() || attempt > 1 || likelyNodes.contains(node)) {
                        snapshot.nodes.add(cluster.session(node));
                    }
                }
                if (snapshot.begin(cluster, group) && suffices.test(snapshot)) {
                    return snapshot;
                }
            } catch (RuntimeException e) {
                snapshot.close();
                throw e;
            }
            snapshot.close();
        }
        throw new ShardwrightException(
                SqlState.OBJECT_IN_USE,
                "The tables of group " + group.name() + " keep changing, or some of its rows have no owner.",
                "Run this command again. \"shardwright verify\" checks the owners.");
    }

    /** The tables are locked first, since an older snapshot would find a table empty once it had been rewritten. */
    private boolean begin(Cluster cluster, Group group) {
        tables = TenantTable.of(group, home());
        String locks = tables.isEmpty()
                ? ""
                : tables.stream()
                        .map(TenantTable::sql)
                        .collect(joining(", ", "; LOCK TABLE ", " IN ACCESS SHARE MODE"));
        CommonSnapshot.take(cluster, nodes, CommonSnapshot.BEGIN + "; SET LOCAL TimeZone = 'UTC'" + locks);
        return tables.equals(TenantTable.of(group, home()));
    }

    NodeSession home() {
        return nodes.get(0);
    }

    List<NodeSession> nodes() {
        return nodes;
    }

    List<TenantTable> tables() {
        return tables;
    }

    @Override
    public void close() {
        nodes.forEach(NodeSession::close);
    }
}
