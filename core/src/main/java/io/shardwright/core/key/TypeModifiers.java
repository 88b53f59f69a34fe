package io.shardwright.core.key;

import com.google.common.math.LongMath;
import java.math.RoundingMode;

/** What assignment to a column with a type modifier does to a value that it accepts. */
final class TypeModifiers {
    /** The modifiers of {@code numeric} and {@code varchar} are offset by the size of a length word. */
    private static final int HEADER = 4;

    private static final int MICROSECOND_DIGITS = 6;

    private TypeModifiers() {}

    static KeyValue apply(KeyType type, KeyValue value, int modifier) {
        if (modifier < 0) {
            return value;
        }
        if (value instanceof KeyValue.Decimal decimal) {
            int scale = (((modifier - HEADER) & 0x7ff) ^ 1024) - 1024; // eleven bits, signed
            return decimal.value().scale() <= scale
                    ? value
                    : KeyValue.of(decimal.value().setScale(scale, RoundingMode.HALF_UP));
        }
        if (value instanceof KeyValue.Text text && type == KeyType.VARCHAR) {
            return trim(text, modifier - HEADER);
        }
        if (value instanceof KeyValue.Int time && (type == KeyType.TIMESTAMP || type == KeyType.TIMESTAMPTZ)) {
            if (modifier >= MICROSECOND_DIGITS || time.value() == Long.MIN_VALUE || time.value() == Long.MAX_VALUE) {
                return value;
            }
            long unit = LongMath.pow(10, MICROSECOND_DIGITS - modifier);
            return KeyValue.of(LongMath.divide(time.value(), unit, RoundingMode.HALF_UP) * unit);
        }
        return value;
    }

    /** Anything but spaces past the limit makes the node refuse the row, so it matters not where that goes. */
    private static KeyValue trim(KeyValue.Text text, int limit) {
        String value = text.value();
        if (value.length() <= limit || value.codePointCount(0, value.length()) <= limit) {
            return text;
        }
        return KeyValue.of(value.substring(0, value.offsetByCodePoints(0, limit)));
    }
}
