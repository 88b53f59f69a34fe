package io.shardwright.sql.prune;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * A value of a key type, with PostgreSQL's conversions among those types. A conversion gives null where it would fail,
 * or where only PostgreSQL can tell the result.
 *
 * @param type null for a string or a NULL that has no type yet
 */
record Constant(@Nullable KeyType type, KeyValue value) {
    static final Constant NULL = new Constant(null, KeyValue.NULL);

    /** More digits before the point than any integer has. */
    private static final int INTEGER_DIGITS = 19;

    static Constant untyped(String text) {
        return new Constant(null, KeyValue.of(text));
    }

    static @Nullable Constant parse(KeyType type, String text, @Nullable ZoneId zone) {
        return type.parse(text, zone).map(value -> new Constant(type, value)).orElse(null);
    }

    static @Nullable Constant integer(KeyType type, long value) {
        boolean fits = type == KeyType.INT8 || (type == KeyType.INT4 ? value == (int) value : value == (short) value);
        return fits ? new Constant(type, KeyValue.of(value)) : null;
    }

    boolean isNull() {
        return value.equals(KeyValue.NULL);
    }

    /** The result of a cast or an assignment. */
    @Nullable
    Constant castTo(KeyType target, @Nullable ZoneId zone) {
        if (isNull() || type == target) {
            return new Constant(target, value);
        } else if (value instanceof KeyValue.Text text) {
            return parse(target, text.value(), zone);
        } else if (type == null) {
            return null;
        } else if (type.isInteger() && value instanceof KeyValue.Int number) {
            if (target.isInteger()) {
                return integer(target, number.value());
            }
            return target == KeyType.NUMERIC || target.isText() ? parse(target, type.format(value), zone) : null;
        } else if (value instanceof KeyValue.Decimal decimal && target.isInteger()) {
            BigDecimal number = decimal.value();
            return number.precision() - number.scale() > INTEGER_DIGITS
                    ? null
                    : parse(target, number.setScale(0, RoundingMode.HALF_UP).toPlainString(), zone);
        }
        return widensTo(target) ? parse(target, type.format(value), zone) : null;
    }

    /** The value of a column's type that is equal to this one, and sorts as it does against that column. */
    @Nullable
    Constant comparedWith(KeyType column, @Nullable ZoneId zone) {
        if (type == null || isNull()) {
            return castTo(column, zone);
        } else if (type.agreesWith(column)) {
            return this;
        }
        boolean whole =
                value instanceof KeyValue.Decimal decimal && decimal.value().scale() <= 0;
        if (whole && column.isInteger()) {
            return castTo(KeyType.INT8, zone);
        }
        boolean exact = (type.isInteger() && column == KeyType.NUMERIC)
                || (type == KeyType.VARCHAR && column == KeyType.BPCHAR)
                || widensTo(column);
        return exact ? castTo(column, zone) : null;
    }

    private boolean widensTo(KeyType target) {
        return (type == KeyType.DATE && target == KeyType.TIMESTAMP)
                || ((type == KeyType.DATE || type == KeyType.TIMESTAMP) && target == KeyType.TIMESTAMPTZ);
    }
}
