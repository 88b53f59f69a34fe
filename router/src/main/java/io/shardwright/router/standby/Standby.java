package io.shardwright.router.standby;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePool;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One standby: the clients' connections to it, and the latest moment up to which it is known to have every commit. That
 * is found by noting where the primary's log ends and seeing the standby replay as far, so no two clocks are compared.
 */
final class Standby implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Standby.class);
    private static final int MOST_MARKS = 10_000;
    private static final String WRITTEN = "SELECT pg_current_wal_flush_lsn() - '0/0'";

    /** No row unless it follows its primary: a position on another timeline would say nothing. */
    private static final String REPLAYED = """
            SELECT pg_last_wal_replay_lsn() - '0/0' FROM shardwright.node, pg_stat_wal_receiver
            WHERE cluster_id = $1 AND name = $2 AND status = 'streaming'""";

    /** Every commit that the primary had acknowledged at a {@link System#nanoTime} lies before this position. */
    record Mark(long nanos, long position) {}

    private final String clusterId;
    private final String node;
    private final NodePools primaries;
    private final Login own;
    private final NodePool probes;
    private final NodePool clients;
    private final Deque<Mark> ahead = new ArrayDeque<>();
    private volatile @Nullable Mark reached;

    Standby(String clusterId, NodePools primaries, NodePools.Access access, int connections) {
        this.clusterId = clusterId;
        this.node = access.endpoint().node();
        this.primaries = primaries;
        this.own = access.login();
        this.probes = NodePool.ofStandby(access.endpoint(), 1);
        this.clients = NodePool.ofStandby(access.endpoint(), connections);
    }

    NodePool pool() {
        return clients;
    }

    /** Null while the standby is not known to be up. */
    @Nullable
    Mark reached() {
        return reached;
    }

    /** One thread calls this, again and again. */
    void measure() {
        try {
            long now = System.nanoTime();
            Row written = primaries
                    .asRouter(node, primary -> promptly(primary, WRITTEN))
                    .get(0);
            if (ahead.size() == MOST_MARKS) {
                ahead.removeLast();
            }
            ahead.add(new Mark(now, Long.parseLong(written.string(0))));
        } catch (SqlError | ShardwrightException e) {
            LOG.debug("The primary of {} does not say how far its log goes, so its standby's lag grows", node, e);
        }
        try {
            for (Row replayed : askStandby()) {
                long position = Long.parseLong(replayed.string(0));
                while (!ahead.isEmpty() && ahead.getFirst().position <= position) {
                    reached = ahead.removeFirst();
                }
            }
        } catch (SqlError | ShardwrightException e) {
            LOG.debug("A standby of {} is down", node, e);
            reached = null;
            clients.cut();
        }
    }

    private List<Row> askStandby() {
        NodeConnection connection = probes.acquire(own, null, false, () -> {});
        try {
            return promptly(connection, REPLAYED, Value.text(clusterId), Value.text(node));
        } finally {
            probes.release(connection);
        }
    }

    private static List<Row> promptly(NodeConnection connection, String sql, Value... values) {
        connection.request(sql, values);
        connection.awaitPromptly();
        return connection.rows();
    }

    @Override
    public void close() {
        reached = null;
        probes.close();
        clients.close();
    }
}
