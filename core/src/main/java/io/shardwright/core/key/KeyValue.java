package io.shardwright.core.key;

import java.math.BigDecimal;
import java.util.UUID;

/**
 * One field of a key or token. Values that PostgreSQL calls equal are equal here, and they sort as it sorts them: text
 * by its UTF-8 bytes, and {@link #NULL} after everything. A value does not know its {@link KeyType}.
 */
@SuppressWarnings("ClassInitializationDeadlock") // only this interface creates a Special
public sealed interface KeyValue extends Comparable<KeyValue> {
    KeyValue NEGATIVE_INFINITY = new Special(-1, "-Infinity");
    KeyValue INFINITY = new Special(1, "Infinity");
    KeyValue NAN = new Special(2, "NaN");
    KeyValue NULL = new Special(3, "NULL");

    /** Above every value, NULL too. It occurs only in bounds. */
    KeyValue MAX = new Special(4, "MAX");

    static KeyValue of(long value) {
        return new Int(value);
    }

    static KeyValue of(String value) {
        return new Text(value);
    }

    static KeyValue of(BigDecimal value) {
        return new Decimal(value);
    }

    static KeyValue of(UUID value) {
        return new Uuid(value);
    }

    /**
     * An integer of any width, a hash, a boolean as 0 or 1, a date in days since 2000-01-01, or a timestamp in
     * microseconds since then.
     */
    record Int(long value) implements KeyValue {}

    /** Text. That of a {@code char(n)} has no trailing spaces. */
    record Text(String value) implements KeyValue {}

    /** A UUID, which sorts by its unsigned bytes. */
    record Uuid(UUID value) implements KeyValue {}

    /** A finite {@code numeric}, without trailing zeros. */
    record Decimal(BigDecimal value) implements KeyValue {
        public Decimal {
            value = value.stripTrailingZeros();
        }
    }

    /**
     * One of the constants of this interface: NULL, MAX, or a {@code numeric} that is not finite.
     *
     * @param rank its place in the order, where all ordinary values have 0
     */
    record Special(int rank, String name) implements KeyValue {}

    /**
     * A value of another database, with that database's order and {@code equals}. All values of a field must then be of
     * this kind, its null too. Tokens that hold one can be routed and pruned, but not stored or written as SQL.
     */
    non-sealed interface Foreign extends KeyValue {
        int compareToForeign(Foreign other);
    }

    @Override
    default int compareTo(KeyValue other) {
        if (this instanceof Int left && other instanceof Int right) {
            return Long.compare(left.value(), right.value());
        }
        if (this instanceof Text left && other instanceof Text right) {
            return compareCodePoints(left.value(), right.value());
        }
        if (this instanceof Special || other instanceof Special) {
            return Integer.compare(rank(this), rank(other));
        }
        if (this instanceof Uuid left && other instanceof Uuid right) {
            int high = Long.compareUnsigned(
                    left.value().getMostSignificantBits(), right.value().getMostSignificantBits());
            return high != 0
                    ? high
                    : Long.compareUnsigned(
                            left.value().getLeastSignificantBits(),
                            right.value().getLeastSignificantBits());
        }
        if (this instanceof Decimal left && other instanceof Decimal right) {
            return left.value().compareTo(right.value());
        }
        if (this instanceof Foreign left && other instanceof Foreign right) {
            return left.compareToForeign(right);
        }
        throw new IllegalArgumentException("values of different types have no order: " + this + " and " + other);
    }

    private static int rank(KeyValue value) {
        return value instanceof Special special ? special.rank() : 0;
    }

    /** UTF-8 sorts as code points do. UTF-16 does not: its surrogates must go after all other units. */
    private static int compareCodePoints(String left, String right) {
        int shared = Math.min(left.length(), right.length());
        for (int index = 0; index < shared; index++) {
            char a = left.charAt(index);
            char b = right.charAt(index);
            if (a != b) {
                return Character.isSurrogate(a) == Character.isSurrogate(b) ? a - b : Character.isSurrogate(a) ? 1 : -1;
            }
        }
        return left.length() - right.length();
    }
}
