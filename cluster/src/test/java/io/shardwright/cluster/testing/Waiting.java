package io.shardwright.cluster.testing;

import com.google.common.collect.Comparators;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.core.concurrent.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.awaitility.Awaitility;
import org.awaitility.pollinterval.IterativePollInterval;

/** Waits for what other threads and processes do. */
public final class Waiting {
    private Waiting() {}

    public static void await(Callable<Boolean> condition) {
        await("the condition holds", condition);
    }

    public static void await(String what, Callable<Boolean> condition) {
        await(what, Duration.ofMinutes(2), condition);
    }

    public static void await(String what, Duration patience, Callable<Boolean> condition) {
        Awaitility.await(what)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(IterativePollInterval.iterative(
                        last -> Comparators.min(last.plusMillis(2), Duration.ofMillis(200)), Duration.ofMillis(8)))
                .atMost(patience)
                .until(condition);
    }

    /** Waits until a query gives a row. */
    public static void awaitRow(NodeLogin login, String query) {
        await(query, () -> !Jdbc.rows(login, query).isEmpty());
    }

    /** For a wait that no server can show: until so many threads of this process are in a {@code Class.method}. */
    public static void awaitThreadsIn(String method, int count) {
        await(
                count + " threads in " + method,
                () -> Thread.getAllStackTraces().values().stream()
                                .filter(stack -> List.of(stack).toString().contains(method))
                                .count()
                        == count);
    }

    /** Starts work on a thread of its own, so that a test can go on while it waits. */
    public static <T> Future<T> inBackground(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Threads.start("test work", task);
        return task;
    }
}
