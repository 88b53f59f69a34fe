package io.shardwright.core.balance;

import io.shardwright.core.error.ShardwrightException;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A part of every day, in UTC, that may span midnight. With equal ends it is the whole day. */
public record TimeWindow(LocalTime from, LocalTime until) {
    private static final String TIME = "\\s*([01]?\\d|2[0-3]|24(?=:00)):([0-5]\\d)\\s*";
    private static final Pattern FORM = Pattern.compile(TIME + "[-–]" + TIME);

    public static TimeWindow parse(String text) {
        Matcher matcher = FORM.matcher(text);
        if (!matcher.matches()) {
            throw ShardwrightException.badInput(
                    "\"" + text + "\" is no time window.", "Give its start and end in UTC, as 22:00-05:30.");
        }
        return new TimeWindow(time(matcher.group(1), matcher.group(2)), time(matcher.group(3), matcher.group(4)));
    }

    private static LocalTime time(String hour, String minute) {
        return LocalTime.of(Integer.parseInt(hour) % 24, Integer.parseInt(minute));
    }

    public boolean contains(Instant instant) {
        LocalTime time = LocalTime.ofInstant(instant, ZoneOffset.UTC);
        boolean started = !time.isBefore(from);
        boolean notEnded = time.isBefore(until);
        return from.isBefore(until) ? started && notEnded : started || notEnded;
    }

    @Override
    public String toString() {
        return from + "-" + until;
    }
}
