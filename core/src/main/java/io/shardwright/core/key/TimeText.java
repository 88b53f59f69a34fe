package io.shardwright.core.key;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Dates and timestamps as text. Only the ISO 8601 forms are read, with the year first and in at least four digits,
 * because every {@code DateStyle} agrees on those.
 */
final class TimeText {
    private static final long EPOCH_DAY = LocalDate.of(2000, 1, 1).toEpochDay();
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final long MICROS_PER_DAY = 86_400 * MICROS_PER_SECOND;
    private static final long FIRST_DAY = LocalDate.of(-4713, 11, 24).toEpochDay() - EPOCH_DAY;
    private static final int LAST_DATE_YEAR = 5_874_897;
    private static final int LAST_TIMESTAMP_YEAR = 294_276;

    /** Before this year, Java's and PostgreSQL's copies of the time zone database differ. */
    private static final int FIRST_AGREED_YEAR = 1980;

    /** Groups: 1-3 the date, 4-7 the time, 8 the zone, 9-12 its offset, 13 the era. A zone follows a space or a time. */
    private static final Pattern ISO = Pattern.compile("(\\d{4,7})-(\\d\\d?)-(\\d\\d?)"
            + "(?:[ T](\\d\\d?):(\\d\\d)(?::(\\d\\d)(\\.\\d{1,9})?)?)?"
            + "((?: |(?<=:\\d\\d(?:\\.\\d{1,9})?))(?:Z|UTC|([+-])(\\d\\d)(?::?(\\d\\d)(?:(?<=:\\d\\d):(\\d\\d))?)?))?"
            + "( BC)?");

    private TimeText() {}

    static @Nullable KeyValue read(KeyType type, String text, @Nullable ZoneId zone) {
        Matcher parts = ISO.matcher(text);
        if (!parts.matches()) {
            return switch (Ascii.toLowerCase(text)) {
                case "infinity" -> KeyValue.of(type == KeyType.DATE ? Integer.MAX_VALUE : Long.MAX_VALUE);
                case "-infinity" -> KeyValue.of(type == KeyType.DATE ? Integer.MIN_VALUE : Long.MIN_VALUE);
                default -> null;
            };
        }
        try {
            return read(type, text, parts, zone);
        } catch (DateTimeException noSuchTime) {
            return null;
        }
    }

    private static @Nullable KeyValue read(KeyType type, String text, Matcher parts, @Nullable ZoneId zone) {
        int year = number(text, parts, 1);
        LocalDate date =
                LocalDate.of(parts.start(13) < 0 ? year : 1 - year, number(text, parts, 2), number(text, parts, 3));
        LocalTime time = LocalTime.of(number(text, parts, 4), number(text, parts, 5), number(text, parts, 6));
        long day = date.toEpochDay() - EPOCH_DAY;
        if (year == 0 || day < FIRST_DAY || year > (type == KeyType.DATE ? LAST_DATE_YEAR : LAST_TIMESTAMP_YEAR)) {
            return null;
        }
        if (type == KeyType.DATE) {
            return KeyValue.of(day);
        }
        // PostgreSQL, too, reads the fraction as a double and rounds it to even.
        long fraction =
                parts.start(7) < 0 ? 0 : (long) Math.rint(Double.parseDouble(parts.group(7)) * MICROS_PER_SECOND);
        long local = day * MICROS_PER_DAY + time.toSecondOfDay() * MICROS_PER_SECOND + fraction;
        if (type == KeyType.TIMESTAMP) {
            return KeyValue.of(local);
        }
        ZoneOffset offset = parts.start(8) < 0 ? offsetIn(zone, LocalDateTime.of(date, time)) : offset(text, parts);
        return offset == null ? null : KeyValue.of(local - offset.getTotalSeconds() * MICROS_PER_SECOND);
    }

    private static ZoneOffset offset(String text, Matcher parts) {
        int sign = "-".equals(parts.group(9)) ? -1 : 1;
        return ZoneOffset.ofHoursMinutesSeconds(
                sign * number(text, parts, 10), sign * number(text, parts, 11), sign * number(text, parts, 12));
    }

    /** Null also for a local time that a change of the clocks skips or repeats. */
    private static @Nullable ZoneOffset offsetIn(@Nullable ZoneId zone, LocalDateTime local) {
        if (zone == null
                || (local.getYear() < FIRST_AGREED_YEAR && !zone.getRules().isFixedOffset())) {
            return null;
        }
        List<ZoneOffset> offsets = zone.getRules().getValidOffsets(local);
        return offsets.size() == 1 ? offsets.get(0) : null;
    }

    private static int number(String text, Matcher parts, int group) {
        return parts.start(group) < 0 ? 0 : Integer.parseInt(text, parts.start(group), parts.end(group), 10);
    }

    static String write(KeyType type, long value) {
        boolean isDate = type == KeyType.DATE;
        if (value == (isDate ? Integer.MAX_VALUE : Long.MAX_VALUE)) {
            return "infinity";
        }
        if (value == (isDate ? Integer.MIN_VALUE : Long.MIN_VALUE)) {
            return "-infinity";
        }
        LocalDate date = LocalDate.ofEpochDay(EPOCH_DAY + (isDate ? value : Math.floorDiv(value, MICROS_PER_DAY)));
        int year = date.getYear();
        return String.format(
                        Locale.ROOT,
                        "%04d-%02d-%02d",
                        year > 0 ? year : 1 - year,
                        date.getMonthValue(),
                        date.getDayOfMonth())
                + (isDate ? "" : timeOfDay(Math.floorMod(value, MICROS_PER_DAY)))
                + (type == KeyType.TIMESTAMPTZ ? "+00" : "")
                + (year > 0 ? "" : " BC");
    }

    private static String timeOfDay(long micros) {
        long seconds = micros / MICROS_PER_SECOND;
        String fraction = String.format(Locale.ROOT, ".%06d", micros % MICROS_PER_SECOND);
        return String.format(Locale.ROOT, " %02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60)
                + CharMatcher.anyOf("0.").trimTrailingFrom(fraction);
    }
}
