package io.shardwright.cluster.tenant;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.cache.Caches;
import io.shardwright.cluster.foreignkey.SilentWrites;
import io.shardwright.cluster.index.IndexUpkeep;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodesTransaction;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A transaction that has a tenant's rows to itself, on all their nodes, and in which no trigger or cascade fires.
 *
 * <p>It takes the locks that a move of the tenant's shards would take, so every client's transaction comes wholly before
 * or after it. That needs guarded clients. It has them guarded itself, or else fits in between the slices of a running
 * plan, which has done so.
 */
final class TenantTransaction implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    /**
     * While the guard's row is locked, a node's ownership list cannot change, nor can leases be allowed. No client
     * waits for that lock.
     */
    private static final String OPENING = """
            SET LOCAL session_replication_role = replica; SET LOCAL lock_timeout = '5s';
            SELECT FROM shardwright.guard FOR UPDATE""";

    private static final String USERS_OF_SHARDS = LockWaits.holders("relation = 'shardwright.guard'::regclass");

    private final Cluster cluster;
    private final Tenant tenant;
    private final NodesTransaction nodes;
    private List<Holding> holdings = List.of();
    private List<TenantTable> tables = List.of();

    private TenantTransaction(Cluster cluster, Tenant tenant) {
        this.cluster = cluster;
        this.tenant = tenant;
        this.nodes = new NodesTransaction(cluster, OPENING);
    }

    /** Commits what the work does, unless it throws. After a wait for a lock, the work may be run afresh. */
    static <T> T run(Cluster cluster, Tenant tenant, Progress progress, Function<TenantTransaction, T> work) {
        Stopwatch waited = Stopwatch.createStarted();
        while (waited.elapsed().compareTo(PATIENCE) < 0) {
            Optional<T> result = amongGuardedClients(cluster, () -> retrying(cluster, tenant, progress, work));
            if (result.isPresent()) {
                return result.get();
            }
            progress.step("Waiting for another command to end");
        }
        throw new ShardwrightException(
                SqlState.OBJECT_IN_USE,
                "Another command is running on this cluster, or some of the tenant's rows have no owner.",
                "Nothing was changed. Run this command again. \"shardwright verify\" checks the owners.");
    }

    private static <T> Optional<T> amongGuardedClients(Cluster cluster, Supplier<Optional<T>> attempt) {
        boolean guarded;
        try (NodeSession home = cluster.homeSession()) {
            guarded = !home.test(OwnershipCheckSql.ALLOWS_LEASES);
        }
        Optional<T> result = guarded ? attempt.get() : Optional.empty();
        if (result.isPresent()) {
            return result;
        }
        Maintenance maintenance;
        try {
            maintenance = Maintenance.beginAmidRollout(cluster);
        } catch (ShardwrightException e) {
            if (e.state() == SqlState.OBJECT_IN_USE) {
                return Optional.empty();
            }
            throw e;
        }
        try (maintenance) {
            maintenance.requireOwnershipChecks();
            return attempt.get();
        }
    }

    private static <T> Optional<T> retrying(
            Cluster cluster, Tenant tenant, Progress progress, Function<TenantTransaction, T> work) {
        List<T> result = new ArrayList<>();
        try (NodeSession watcher = cluster.session(Holding.expectedNodes(tenant).get(0))) {
            LockWaits.retry(
                    watcher,
                    USERS_OF_SHARDS,
                    LockWaits.reporting("Waiting for open transactions on the tenant's nodes", progress),
                    timeout -> {
                        try (TenantTransaction transaction = new TenantTransaction(cluster, tenant)) {
                            if (transaction.lock(timeout)) {
                                T done = work.apply(transaction);
                                transaction.checkForeignKeys();
                                transaction.nodes.commit();
                                result.add(done);
                            }
                        }
                    });
        }
        return result.stream().findFirst();
    }

    /** False if clients are not guarded after all. */
    private boolean lock(int timeout) {
        if (!stopMoves(Holding.expectedNodes(tenant))
                && !stopMoves(cluster.refresh().nodeNames())) {
            return false;
        }
        awaitGuardedClients();
        try (NodeSession home = cluster.homeSession()) {
            tables = TenantTable.of(currentGroup(), home);
        }
        for (Holding holding : holdings) {
            NodeSession node = holding.node();
            node.execute("SET LOCAL lock_timeout = " + timeout);
            OwnershipLocks.lockShards(node, tenant.group().name(), holding.entries());
            if (!tables.isEmpty()) {
                node.execute(tables.stream()
                        .map(TenantTable::sql)
                        .collect(joining(", ", "LOCK TABLE ", " IN ROW EXCLUSIVE MODE")));
            }
            node.execute("SET LOCAL lock_timeout = '5s'");
        }
        return true;
    }

    /** Says whether the tenant is on these nodes, and none of its own allows ownership leases. */
    private boolean stopMoves(List<String> candidates) {
        nodes.close();
        holdings = Holding.read(
                cluster.state().nodeNames().stream()
                        .filter(candidates::contains)
                        .map(nodes::join)
                        .toList(),
                tenant);
        nodes.leaveAllBut(owners());
        return Holding.cover(holdings, tenant)
                && owners().stream().noneMatch(node -> node.test(OwnershipCheckSql.ALLOWS_LEASES));
    }

    /** Whoever forbade leases may still be waiting for connections to give theirs up, or may have been killed. */
    private void awaitGuardedClients() {
        for (NodeSession owner : owners()) {
            try (NodeSession watcher = cluster.session(owner.name())) {
                OwnershipLocks.revokeLeases(cluster, List.of(watcher));
            }
        }
    }

    private Group currentGroup() {
        Group group = cluster.refresh().groups().get(tenant.group().name());
        if (group == null
                || !group.fields().equals(tenant.group().fields())
                || !group.saltFields().equals(tenant.group().saltFields())) {
            throw ShardwrightException.notReady(
                    "The key of group " + tenant.group().name() + " has changed.",
                    "Nothing was changed. Run this command again.");
        }
        return group;
    }

    Tenant tenant() {
        return tenant;
    }

    List<Holding> holdings() {
        return holdings;
    }

    List<NodeSession> owners() {
        return Holding.nodes(holdings);
    }

    /** The nodes that may have the rows of child tables that have no parent. They join the transaction. */
    List<NodeSession> holdersOfParentless() {
        Tenant none = new Tenant(tenant.group(), KeyValue.NULL);
        List<NodeSession> expected =
                Holding.expectedNodes(none).stream().map(nodes::join).toList();
        return Holding.cover(Holding.read(expected, none), none) ? expected : nodes.joinAll();
    }

    List<TenantTable> tables() {
        return tables;
    }

    /**
     * Does for the global indexes and foreign keys what the silenced triggers would.
     *
     * @param sign -1 before the tenant's rows are deleted, +1 after they have been inserted
     */
    void updateIndexes(int sign) {
        for (TenantTable table : tables) {
            for (NodeSession node : owners()) {
                IndexUpkeep.note(node, table.ancestry(), table.belongsTo(tenant), sign);
                SilentWrites.note(node, table.name(), table.belongsTo(tenant), sign > 0);
            }
        }
        IndexUpkeep.carry(cluster, owners(), nodes::join);
    }

    private void checkForeignKeys() {
        try (NodeSession home = cluster.homeSession()) {
            new SilentWrites(ClusterSchema.read(home).layout(cluster.state()), nodes::join)
                    .check(owners().stream().map(NodeSession::name).toList());
        }
    }

    /** Follows the commit, and gives warnings about what it could not reach. */
    static List<String> catchUpIndexesAndCaches(Cluster cluster, Progress progress) {
        progress.step("Updating indexes and caches");
        List<String> warnings = new ArrayList<>();
        try {
            warnings.addAll(Caches.clear(cluster));
            IndexUpkeep.catchUp(cluster);
        } catch (ShardwrightException e) {
            warnings.add("The rows are changed, but caches and asynchronous indexes may lag. " + e.getMessage());
        }
        return warnings;
    }

    @Override
    public void close() {
        nodes.close();
    }
}
