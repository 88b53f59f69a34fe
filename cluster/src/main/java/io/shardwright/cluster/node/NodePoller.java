package io.shardwright.cluster.node;

import io.shardwright.core.concurrent.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs background work on many nodes at once, so that a node that is down or frozen delays no other. It keeps one
 * connection to each, and never has two tasks running on the same one.
 */
public final class NodePoller implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NodePoller.class);
    private static final int NETWORK_TIMEOUT_MILLIS = 5_000;

    /** Work on one node. */
    @FunctionalInterface
    public interface Task<T> {
        T run(String node, Connection connection) throws SQLException;
    }

    private final String purpose;
    private final NodeConnector connector;
    private final ScheduledExecutorService timer;
    private final ExecutorService workers;
    private final Map<String, Connection> idle = new ConcurrentHashMap<>();
    private final Set<String> busy = ConcurrentHashMap.newKeySet();
    private final Set<String> failing = ConcurrentHashMap.newKeySet();

    public NodePoller(String purpose, NodeConnector connector) {
        this.purpose = purpose;
        this.connector = connector;
        this.timer = Threads.scheduler(purpose);
        this.workers = Threads.pool(purpose);
    }

    /** Runs a round now, and again after each pause, until closed. */
    @SuppressWarnings("FutureReturnValueIgnored") // a round's failure is logged, and must not stop the next
    public void repeat(Duration pause, Runnable round) {
        Runnable guarded = () -> {
            try {
                round.run();
            } catch (RuntimeException failure) {
                if (!timer.isShutdown()) {
                    LOG.warn("A round of {} failed", purpose, failure);
                }
            }
        };
        timer.scheduleWithFixedDelay(guarded, 0, pause.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** The results of the nodes that answered in time. A task that is late runs on, and its node is skipped meanwhile. */
    public <T> Map<String, T> ask(Collection<String> nodes, Duration patience, Task<T> task) {
        Map<String, Future<Optional<T>>> running = new HashMap<>();
        for (String node : nodes) {
            if (busy.add(node)) {
                running.put(node, workers.submit(() -> run(node, task)));
            }
        }
        long deadline = System.nanoTime() + patience.toNanos();
        Map<String, T> results = new HashMap<>();
        running.forEach((node, future) -> {
            try {
                future.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)
                        .ifPresent(result -> results.put(node, result));
            } catch (InterruptedException closing) {
                Thread.currentThread().interrupt();
            } catch (ExecutionException | TimeoutException | CancellationException late) {
                LOG.debug("{} has no answer from {}", purpose, node, late);
            }
        });
        return results;
    }

    /** A connection for the caller to close, which gives up on a node that stops answering. */
    public Connection connect(String node) throws SQLException {
        Connection connection = connector.connect(node);
        connection.setNetworkTimeout(Runnable::run, NETWORK_TIMEOUT_MILLIS);
        return connection;
    }

    private <T> Optional<T> run(String node, Task<T> task) {
        Connection connection = idle.remove(node);
        try {
            connection = connection == null ? connect(node) : connection;
            T result = task.run(node, connection);
            idle.put(node, connection);
            connection = workers.isShutdown() ? idle.remove(node) : null;
            failing.remove(node);
            return Optional.of(result);
        } catch (SQLException | RuntimeException failure) {
            if (failing.add(node) && !workers.isShutdown()) {
                LOG.warn("{} cannot work on {}, and keeps trying: {}", purpose, node, failure.getMessage());
            }
            return Optional.empty();
        } finally {
            busy.remove(node);
            TextStatements.closeQuietly(connection);
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
        workers.shutdownNow();
        idle.keySet().forEach(node -> TextStatements.closeQuietly(idle.remove(node)));
    }
}
