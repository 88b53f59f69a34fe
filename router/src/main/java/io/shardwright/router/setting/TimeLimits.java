package io.shardwright.router.setting;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A client's timeouts. Zero is none. */
public record TimeLimits(
        Duration statement, Duration lock, Duration idleInTransaction, Duration idleSession, Duration transaction) {
    private static final Pattern TIME = Pattern.compile("\\s*(\\d{1,10})\\s*(|ms|s|min|h|d)\\s*");
    private static final Map<String, Long> MILLISECONDS =
            Map.of("", 1L, "ms", 1L, "s", 1_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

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
        return parse(shown).orElse(Duration.ZERO);
    }

    /** Reads a setting that is a length of time, in milliseconds unless it names its unit. */
    static Optional<Duration> parse(String value) {
        Matcher time = TIME.matcher(value);
        return time.matches()
                ? Optional.of(
                        Duration.ofMillis(Long.parseLong(time.group(1)) * MILLISECONDS.getOrDefault(time.group(2), 1L)))
                : Optional.empty();
    }
}
