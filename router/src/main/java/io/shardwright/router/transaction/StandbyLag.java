package io.shardwright.router.transaction;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The setting by which a client lets standbys answer its reads. */
final class StandbyLag {
    static final String SETTING = "shardwright.max_standby_lag";

    /** SHOW would fail where nothing has set it. */
    static final String AT_LOGIN = "SELECT coalesce(pg_catalog.current_setting('" + SETTING + "', true), '')";

    private static final Pattern TIME = Pattern.compile("\\s*(\\d{1,9})\\s*(|ms|s|min|h)\\s*");
    private static final Map<String, Long> MILLISECONDS =
            Map.of("", 1L, "ms", 1L, "s", 1_000L, "min", 60_000L, "h", 3_600_000L);

    private StandbyLag() {}

    /** Null if it is off. */
    static @Nullable Duration parse(String value) {
        if (value.isEmpty() || value.equalsIgnoreCase("off")) {
            return null;
        }
        Matcher time = TIME.matcher(value);
        if (!time.matches()) {
            throw new ShardwrightException(
                    SqlState.INVALID_PARAMETER_VALUE,
                    "invalid value for parameter \"" + SETTING + "\": \"" + value + "\"",
                    "Give off, or a whole number with ms, s, min or h, as in '500ms'.");
        }
        long milliseconds = Long.parseLong(time.group(1)) * MILLISECONDS.getOrDefault(time.group(2), 1L);
        return milliseconds == 0 ? null : Duration.ofMillis(milliseconds);
    }
}
