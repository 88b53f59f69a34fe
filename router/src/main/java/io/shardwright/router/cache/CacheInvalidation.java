package io.shardwright.router.cache;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntConsumer;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the other routers which {@link InvalidationStripes} were written, and hears the same from them, by NOTIFY on the home node. No
 * writer waits for it. A message that is lost or late only lets an answer live out its staleness bound.
 */
final class CacheInvalidation implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(CacheInvalidation.class);
    private static final String CHANNEL = "shardwright_cache_1";
    private static final int BATCH_MILLIS = 20;
    private static final Duration PULSE = Duration.ofSeconds(1);
    private static final int PATIENCE_MILLIS = 10_000;

    private final Cluster cluster;
    private final IntConsumer listener;
    private final BitSet unsent = new BitSet();
    private final Thread thread;
    private volatile boolean closed;

    /** @param listener hears of each stripe that another router has written, or may have */
    CacheInvalidation(Cluster cluster, IntConsumer listener) {
        this.cluster = cluster;
        this.listener = listener;
        thread = Threads.start("cache invalidation", this::run);
    }

    synchronized void tell(int... stripes) {
        for (int stripe : stripes) {
            unsent.set(stripe);
        }
    }

    private synchronized List<Integer> take() {
        List<Integer> stripes = unsent.stream().boxed().toList();
        unsent.clear();
        return stripes;
    }

    private void run() {
        while (!closed) {
            try (NodeSession home = cluster.homeSession()) {
                exchange(home);
            } catch (ShardwrightException e) {
                LOG.debug("The cache hears of no other router's writes for now", e);
                tell(InvalidationStripes.ALL);
                Poll.every(PULSE).pause();
            }
        }
    }

    private void exchange(NodeSession home) {
        home.run(connection -> connection.setNetworkTimeout(Runnable::run, PATIENCE_MILLIS));
        // A listener that has frozen would let the node's queue of notifications fill up.
        home.execute(
                "SET idle_session_timeout = %1$d; SET tcp_user_timeout = %1$d; SET synchronous_commit = off; LISTEN %2$s"
                        .formatted(PATIENCE_MILLIS, CHANNEL));
        listener.accept(InvalidationStripes.ALL);
        long pulse = System.nanoTime();
        while (!closed && home.name().equals(cluster.state().home().name())) {
            home.run(connection -> hear(connection.unwrap(PGConnection.class)));
            send(home);
            if (System.nanoTime() - pulse > PULSE.toNanos()) {
                home.execute("SELECT");
                pulse = System.nanoTime();
            }
        }
        send(home);
    }

    /** Listens for the time in which one batch gathers. */
    private void hear(PGConnection connection) throws SQLException {
        long end = System.nanoTime() + BATCH_MILLIS * 1_000_000L;
        for (int left = BATCH_MILLIS; left > 0; left = (int) ((end - System.nanoTime()) / 1_000_000)) {
            for (PGNotification notification : connection.getNotifications(left)) {
                if (notification.getPID() != connection.getBackendPID()) {
                    // Any client can send to the channel.
                    Splitter.on(' ')
                            .splitToStream(notification.getParameter())
                            .map(Ints::tryParse)
                            .filter(stripe -> stripe != null && stripe >= 0 && stripe < InvalidationStripes.COUNT)
                            .forEach(listener::accept);
                }
            }
        }
    }

    private void send(NodeSession home) {
        for (List<Integer> part : Lists.partition(take(), InvalidationStripes.MOST_AT_ONCE)) {
            home.execute(
                    "SELECT pg_notify(?, ?)",
                    CHANNEL,
                    part.stream().map(String::valueOf).collect(joining(" ")));
        }
    }

    /** Gives the last messages a moment to leave. */
    @Override
    public void close() {
        closed = true;
        Uninterruptibles.joinUninterruptibly(thread, PULSE);
    }
}
