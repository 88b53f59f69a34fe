package io.shardwright.router.setting;

import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;

/** A client's timeouts. Zero is none. */
public record TimeLimits(
        Duration statement, Duration lock, Duration idleInTransaction, Duration idleSession, Duration transaction) {
    static final TimeLimits NONE = of(name -> "0");

    /** PostgreSQL has it from version 17. */
    static final String TRANSACTION = "transaction_timeout";

    static final List<String> OF_EVERY_VERSION =
            List.of("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "idle_session_timeout");

    /** @param shown gives a setting as SHOW does, or an empty string if the server has none of that name */
    static TimeLimits of(UnaryOperator<String> shown) {
        return new TimeLimits(
                limit(shown.apply("statement_timeout")),
                limit(shown.apply("lock_timeout")),
                limit(shown.apply("idle_in_transaction_session_timeout")),
                limit(shown.apply("idle_session_timeout")),
                limit(shown.apply(TRANSACTION)));
    }

    private static Duration limit(String shown) {
        return TimeSetting.parse(shown).orElse(Duration.ZERO);
    }
}
