package io.shardwright.cluster.testing;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.util.concurrent.Callable;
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

    static void await(String what, Duration patience, Callable<Boolean> condition) {
        Awaitility.await(what)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(IterativePollInterval.iterative(
                        last -> Comparators.min(last.plusMillis(2), Duration.ofMillis(200)), Duration.ofMillis(8)))
                .atMost(patience)
                .until(condition);
    }
}
