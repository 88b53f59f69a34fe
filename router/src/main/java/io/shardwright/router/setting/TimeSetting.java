package io.shardwright.router.setting;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a setting that is a length of time, in milliseconds unless it names its unit. */
final class TimeSetting {
    private static final Pattern TIME = Pattern.compile("\\s*(\\d{1,10})\\s*(|ms|s|min|h|d)\\s*");
    private static final Map<String, Long> MILLISECONDS =
            Map.of("", 1L, "ms", 1L, "s", 1_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    private TimeSetting() {}

    static Optional<Duration> parse(String value) {
        Matcher time = TIME.matcher(value);
        return time.matches()
                ? Optional.of(
                        Duration.ofMillis(Long.parseLong(time.group(1)) * MILLISECONDS.getOrDefault(time.group(2), 1L)))
                : Optional.empty();
    }
}
