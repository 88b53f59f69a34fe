package io.shardwright.cluster.rebalance;

import java.time.Instant;
import java.util.Locale;
import java.util.Optional;

/**
 * A stored plan, as it stood when it was read.
 *
 * @param started whether any of it has been run
 * @param engaged whether a runner is at work on it, or died and has to be tidied up after
 * @param automatic whether automatic mode approved it, and so decides when it may run
 * @param rate the most rows to move in a second; 0 for no limit
 * @param note why it is stale, waits or was paused
 */
public record Plan(
        long id,
        String purpose,
        Instant created,
        State state,
        boolean started,
        boolean engaged,
        boolean automatic,
        long rate,
        long rowsMoved,
        Optional<String> note,
        Forecast forecast) {
    /** What is wanted of a plan. A runner follows it at its next slice. */
    public enum State {
        PROPOSED,
        APPROVED,
        PAUSED,
        DONE,
        CANCELLED,
        STALE;

        /** The name that is stored and shown. */
        String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public boolean needsRunner() {
        return state == State.APPROVED || engaged;
    }

    /** The state as users see it. */
    public String status() {
        return state == State.APPROVED && engaged && note.isEmpty() ? "running" : state.label();
    }

    public long expectedSeconds() {
        return Math.max(forecast.expectedSeconds(), rate == 0 ? 0 : (forecast.rows() + rate - 1) / rate);
    }
}
