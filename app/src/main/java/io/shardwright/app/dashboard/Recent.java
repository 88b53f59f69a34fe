package io.shardwright.app.dashboard;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import io.shardwright.core.error.ShardwrightException;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * A reading of the cluster that is repeated only when it is asked for and has grown old. A costly one is kept for
 * longer, so that any number of viewers take a small share of the nodes' time. A failure is kept too.
 */
final class Recent<T> implements Supplier<T> {
    private static final int TIMES_ITS_COST = 20;

    private final Duration leastAge;
    private final Supplier<T> reader;
    private final Stopwatch age = Stopwatch.createStarted();
    private Supplier<T> answer;
    private Duration keptFor = Duration.ZERO;

    Recent(Duration leastAge, Supplier<T> reader) {
        this.leastAge = leastAge;
        this.reader = reader;
        this.answer = reader;
    }

    @Override
    public synchronized T get() {
        if (age.elapsed().compareTo(keptFor) >= 0) {
            Stopwatch cost = Stopwatch.createStarted();
            try {
                T value = reader.get();
                answer = () -> value;
                keptFor = Comparators.max(leastAge, cost.elapsed().multipliedBy(TIMES_ITS_COST));
            } catch (ShardwrightException e) {
                answer = () -> {
                    throw e;
                };
                keptFor = leastAge;
            }
            age.reset().start();
        }
        return answer.get();
    }
}
