package io.shardwright.core.concurrent;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** One wait for something that sends no signal, such as the state of another process. It ignores interrupts. */
public final class Poll {
    private final Stopwatch waited = Stopwatch.createStarted();
    private final Duration interval;
    private final boolean backsOff;

    private Poll(Duration interval, boolean backsOff) {
        this.interval = interval;
        this.backsOff = backsOff;
    }

    public static Poll every(Duration interval) {
        return new Poll(interval, false);
    }

    /** Each pause is longer than the first by a tenth of the time that has passed. */
    public static Poll backingOffFrom(Duration interval) {
        return new Poll(interval, true);
    }

    /** Returns once the condition holds. The condition can give up by throwing. */
    public void until(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            pause();
        }
    }

    /** Whether the condition came to hold in time. */
    public boolean until(Duration timeout, BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            if (hasLasted(timeout)) {
                return false;
            }
            pause();
        }
        return true;
    }

    /** For a loop that has more to do between its attempts than to test a condition. */
    public void pause() {
        Uninterruptibles.sleepUninterruptibly(
                backsOff ? interval.plus(waited.elapsed().dividedBy(10)) : interval);
    }

    public boolean hasLasted(Duration time) {
        return waited.elapsed().compareTo(time) > 0;
    }
}
