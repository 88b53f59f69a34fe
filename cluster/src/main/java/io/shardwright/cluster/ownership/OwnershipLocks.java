package io.shardwright.cluster.ownership;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.cluster.topology.RouterBarrier;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.map.Shard;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * Keeps clients' transactions and changes of ownership apart, by locks inside the nodes. It must hold without the
 * catalog and while a router is frozen, and should cost a statement nothing while no rows move.
 *
 * <p>A transaction locks each shard that it uses, or the whole node, and then checks the node's ownership list. Such a
 * client is called <em>guarded</em>. While nothing moves, a connection may take an <em>ownership lease</em> instead: it
 * checks once, and holds a session lock that says so. The SQL objects call such a connection <em>quiet</em>. Before
 * rows move, new leases are forbidden and the existing ones are waited out.
 */
public final class OwnershipLocks {
    private static final Duration POLL = Duration.ofMillis(20);

    private static final String LOCKS = """
            FROM pg_locks l WHERE l.granted AND l.pid IS DISTINCT FROM pg_backend_pid()
                AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())""";

    private static final String LEASE_HOLDERS =
            "SELECT l.pid " + LOCKS + " AND l.locktype = 'advisory' AND (l.classid, l.objid, l.objsubid) = ("
                    + OwnershipCheckSql.LEASE_LOCK + ", 2)";

    /**
     * A router that is awake lets go of a connection when its transaction ends. Until then it may even seem to be in
     * none, since BEGIN is sent with the first statement, so it gets the short wait only if some router is not awake.
     */
    private static final String END_UNATTENDED = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE pid IN (%s) AND state LIKE 'idle%%' AND clock_timestamp() - greatest(state_change, ?::timestamptz)
                > CASE WHEN state = 'idle' AND ? THEN interval '3 seconds' ELSE interval '60 seconds' END""".formatted(LEASE_HOLDERS);

    private static final String CHECKED_TRANSACTIONS =
            "SELECT l.virtualtransaction " + LOCKS + " AND l.relation = 'shardwright.guard'::regclass";

    private static final String PREPARED_TRANSACTIONS =
            "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND gid LIKE 'shardwright%'";

    private OwnershipLocks() {}

    /**
     * Returns once every client transaction is guarded. It waits for running ones without holding up any, and ends the
     * connections that a frozen router, or a client that has idled for a minute in a transaction, does not let go of.
     */
    public static void revokeLeases(Cluster cluster) {
        onNodes(cluster, nodes -> revokeLeases(cluster, nodes));
    }

    /** The same, given a session on each node, the home node first. */
    public static void revokeLeases(Cluster cluster, List<NodeSession> nodes) {
        allowLeases(cluster, nodes, false);
        Poll poll = Poll.every(POLL);
        for (NodeSession node : nodes) {
            String since = node.text("SELECT clock_timestamp()::text");
            while (!node.texts(LEASE_HOLDERS).isEmpty()) {
                poll.pause();
                boolean someAsleep = RouterBarrier.isAnyBehind(nodes.get(0));
                node.texts(END_UNATTENDED, since, someAsleep);
            }
            waitOut(cluster, node, PREPARED_TRANSACTIONS);
        }
    }

    /** Lets connections go unguarded again. */
    public static void allowLeases(Cluster cluster) {
        onNodes(cluster, nodes -> allowLeases(cluster, nodes));
    }

    public static void allowLeases(Cluster cluster, List<NodeSession> nodes) {
        allowLeases(cluster, nodes, true);
    }

    /**
     * Waits until no client uses these shards of a node, and keeps clients off them until the transaction ends. It must
     * precede the removal of their entries from the node's list, and the reading of their rows.
     */
    public static void lockShards(NodeSession node, String group, List<Shard> shards) {
        node.execute(
                "LOCK TABLE shardwright.all_shards;"
                        + " SELECT pg_advisory_xact_lock(shardwright.shard_lock(?, id)) FROM unnest(?::int[]) id",
                group,
                shards.stream().mapToInt(Shard::id).toArray());
    }

    /**
     * Returns once no transaction is left that was planned with a layout older than the home node's, and none can start.
     * It also ends all ownership leases.
     */
    public static void requireCurrentLayout(Cluster cluster, List<NodeSession> nodes) {
        long version = nodes.get(0).number(ClusterSchema.VERSION);
        revokeLeases(cluster, nodes);
        nodes.forEach(node -> requireLayout(node, version));
        for (NodeSession node : nodes) {
            waitOut(cluster, node, CHECKED_TRANSACTIONS);
            waitOut(cluster, node, PREPARED_TRANSACTIONS);
        }
    }

    /** The failure of a command that finds leases allowed again, as they may be after it has been frozen. */
    public static ShardwrightException leasesAllowed(NodeSession node) {
        return new ShardwrightException(
                SqlState.OBJECT_IN_USE,
                "Another command has let clients of " + node.name() + " go unguarded.",
                "Run this command again.");
    }

    /** Has a node, on which no connection has a lease, refuse new statements that were planned with an older version. */
    public static void requireLayout(NodeSession node, long version) {
        node.execute("UPDATE shardwright.guard SET required_version = ?", version);
    }

    private static void allowLeases(Cluster cluster, List<NodeSession> nodes, boolean allowed) {
        long changed = 0;
        for (NodeSession node : nodes) {
            changed += node.texts(
                            "UPDATE shardwright.guard SET quiet = ? WHERE quiet <> ? RETURNING 1", allowed, allowed)
                    .size();
        }
        if (changed > 0) {
            nodes.get(0).execute("UPDATE shardwright.version SET number = number + 1");
            RouterBarrier.wake(cluster.catalog());
        }
    }

    /** Waits until all that a query lists now have ended. */
    private static void waitOut(Cluster cluster, NodeSession node, String query) {
        AtomicInteger rounds = new AtomicInteger();
        LockWaits.outlast(node, query, () -> {
            if (rounds.incrementAndGet() % 100 == 0) {
                cluster.resolveDoubts(Duration.ofSeconds(2));
            }
            return true;
        });
    }

    /** @param work gets a session on each node, the home node first */
    private static void onNodes(Cluster cluster, Consumer<List<NodeSession>> work) {
        try (NodeSessions sessions = new NodeSessions(cluster)) {
            work.accept(sessions.on(cluster.state().nodeNames()));
        }
    }
}
