package io.shardwright.cluster.rebalance;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.move.Pace;
import io.shardwright.core.concurrent.Poll;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/** Between the slices of one step: records progress, keeps to the plan's rate, and stops when the plan is to stop. */
final class Throttle implements Pace {
    private static final Duration POLL = Duration.ofMillis(100);

    private final PlanTable table;
    private final long plan;
    private final Supplier<Optional<String>> objection;
    private final Stopwatch busy = Stopwatch.createStarted();
    private long recordedRows;

    Throttle(PlanTable table, long plan, Supplier<Optional<String>> objection) {
        this.table = table;
        this.plan = plan;
        this.objection = objection;
    }

    @Override
    public boolean proceed(long rows, long bytes) {
        long newRows = rows - recordedRows;
        Duration worked = busy.elapsed();
        record(rows);
        Stopwatch slept = Stopwatch.createStarted();
        while (true) {
            Optional<Long> rate = table.allowedRate(plan);
            Optional<String> reason = objection.get();
            if (rate.isEmpty() || reason.isPresent()) {
                reason.ifPresent(text -> table.setWaiting(plan, text));
                return false;
            }
            Duration due = Duration.ofMillis(rate.get() == 0 ? 0 : 1000 * newRows / rate.get());
            Duration left = due.minus(worked).minus(slept.elapsed());
            if (left.isNegative() || left.isZero()) {
                busy.reset().start();
                return true;
            }
            Poll.every(left.compareTo(POLL) < 0 ? left : POLL).pause();
        }
    }

    /** @param rows all that the step has moved so far */
    void record(long rows) {
        table.addProgress(plan, rows - recordedRows, busy.elapsed());
        recordedRows = rows;
        busy.reset();
    }
}
