package io.shardwright.core.key;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Longs;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * PostgreSQL's text form of key values. Reading gives null for anything that not every supported release reads in the
 * same way, such as hexadecimal integers.
 */
final class TextForm {
    static final CharMatcher SPACE = CharMatcher.anyOf(" \t\n\r\f\u000b");

    private static final Pattern DECIMAL = Pattern.compile("[+-]?+(?:\\d++\\.?+\\d*+|\\.\\d++)(?:[eE][+-]?\\d{1,4})?");
    private static final int LONGEST_DECIMAL = 2_000;

    private TextForm() {}

    static @Nullable KeyValue read(KeyType type, String text, @Nullable ZoneId zone) {
        return switch (type) {
            case INT2 -> integer(text, Short.MIN_VALUE, Short.MAX_VALUE);
            case INT4 -> integer(text, Integer.MIN_VALUE, Integer.MAX_VALUE);
            case INT8 -> integer(text, Long.MIN_VALUE, Long.MAX_VALUE);
            case TEXT, VARCHAR -> KeyValue.of(text);
            case BPCHAR -> KeyValue.of(CharMatcher.is(' ').trimTrailingFrom(text));
            case UUID -> uuid(text);
            case DATE, TIMESTAMP, TIMESTAMPTZ -> TimeText.read(type, SPACE.trimFrom(text), zone);
            case NUMERIC -> decimal(SPACE.trimFrom(text));
            case BOOL -> bool(Ascii.toLowerCase(SPACE.trimFrom(text)));
        };
    }

    static String write(KeyType type, KeyValue value) {
        if (value instanceof KeyValue.Int number) {
            return switch (type) {
                case DATE, TIMESTAMP, TIMESTAMPTZ -> TimeText.write(type, number.value());
                case BOOL -> Boolean.toString(number.value() != 0);
                default -> Long.toString(number.value());
            };
        }
        if (value instanceof KeyValue.Text text) {
            return text.value();
        }
        if (value instanceof KeyValue.Uuid uuid) {
            return uuid.value().toString();
        }
        if (value instanceof KeyValue.Decimal decimal) {
            return decimal.value().toPlainString();
        }
        if (value instanceof KeyValue.Special special && value.compareTo(KeyValue.NULL) < 0) {
            return special.name();
        }
        throw new IllegalArgumentException(value + " has no text form");
    }

    private static @Nullable KeyValue integer(String text, long least, long greatest) {
        String digits = SPACE.trimFrom(text);
        Long value = Longs.tryParse(digits.startsWith("+") && !digits.startsWith("+-") ? digits.substring(1) : digits);
        return value == null || value < least || value > greatest ? null : KeyValue.of(value);
    }

    private static @Nullable KeyValue decimal(String text) {
        if (text.length() <= LONGEST_DECIMAL && DECIMAL.matcher(text).matches()) {
            return KeyValue.of(new BigDecimal(text));
        }
        return switch (Ascii.toLowerCase(text)) {
            case "nan" -> KeyValue.NAN;
            case "infinity", "+infinity", "inf", "+inf" -> KeyValue.INFINITY;
            case "-infinity", "-inf" -> KeyValue.NEGATIVE_INFINITY;
            default -> null;
        };
    }

    private static @Nullable KeyValue bool(String text) {
        return switch (text) {
            case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1" -> KeyValue.of(1);
            case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0" -> KeyValue.of(0);
            default -> null;
        };
    }

    /** Thirty-two hexadecimal digits, perhaps in braces, with a hyphen allowed after any four but the last. */
    private static @Nullable KeyValue uuid(String text) {
        boolean braced = text.startsWith("{") && text.endsWith("}");
        int position = braced ? 1 : 0;
        int end = text.length() - position;
        long[] halves = new long[2];
        for (int digit = 0; digit < 32; digit++) {
            if (digit > 0 && digit % 4 == 0 && position < end && text.charAt(position) == '-') {
                position++;
            }
            int value = position < end && text.charAt(position) < 128 ? Character.digit(text.charAt(position), 16) : -1;
            if (value < 0) {
                return null;
            }
            position++;
            halves[digit / 16] = (halves[digit / 16] << 4) | value;
        }
        return position == end ? KeyValue.of(new UUID(halves[0], halves[1])) : null;
    }
}
