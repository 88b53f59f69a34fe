package io.shardwright.cluster.move;

import java.time.Duration;

/** Chooses the size of the next slice from how long the recent slices kept their locks. */
public final class SliceSize {
    /** Under half of what a client may be made to wait: there is also the wait for the lock, and a busy node is uneven. */
    public static final Duration AIM = Duration.ofMillis(40);

    /** Below this, round trips and commits take most of the time whatever the size. */
    private static final long LEAST = 1_000;

    /** The share of the past that still counts after each slice. */
    private static final double MEMORY = 0.8;

    private double weight;
    private double nanos;
    private long budget = LEAST;

    long budget() {
        return budget;
    }

    void observe(long sliceWeight, Duration held) {
        weight = weight * MEMORY + (double) sliceWeight;
        nanos = nanos * MEMORY + (double) held.toNanos();
        long fitting = (long) (weight / nanos * (double) AIM.toNanos());
        budget = Math.max(LEAST, Math.min(fitting, 2 * budget));
    }
}
