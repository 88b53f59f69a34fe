package io.shardwright.core.prune;

import io.shardwright.core.key.KeyValue;
import java.util.List;
import java.util.Optional;

/**
 * What a statement's filter says of a table's shard key. It may let more rows through than the filter does, but never
 * fewer: write {@link #ANY} for whatever is in doubt.
 *
 * <p>Fields go by their zero-based position in the key, and values are the column's own, not hashed. Text compares by
 * bytes here, so give a range on text only under a byte-ordered collation, and equality only under a deterministic one.
 */
@SuppressWarnings("ClassInitializationDeadlock") // the records have no static state
public sealed interface KeyCondition {
    /** True of every row. */
    KeyCondition ANY = new And(List.of());

    /** True of no row. */
    KeyCondition NONE = new Or(List.of());

    /** The field is one of the values. Here {@link KeyValue#NULL} matches a NULL, as {@code IS NULL} does. */
    record In(int field, List<KeyValue> values) implements KeyCondition {
        public In {
            values = List.copyOf(values);
        }
    }

    /** The field lies between the bounds, and is not NULL. On a hashed field it prunes nothing. */
    record Range(int field, Optional<Bound> lower, Optional<Bound> upper) implements KeyCondition {}

    /** One end of a range. */
    record Bound(KeyValue value, boolean inclusive) {}

    /** All of the terms hold. */
    record And(List<KeyCondition> terms) implements KeyCondition {
        public And {
            terms = List.copyOf(terms);
        }
    }

    /** At least one of the terms holds. */
    record Or(List<KeyCondition> terms) implements KeyCondition {
        public Or {
            terms = List.copyOf(terms);
        }
    }

    static KeyCondition equal(int field, KeyValue value) {
        return new In(field, List.of(value));
    }

    static KeyCondition in(int field, List<KeyValue> values) {
        return new In(field, values);
    }

    static KeyCondition isNull(int field) {
        return equal(field, KeyValue.NULL);
    }

    static KeyCondition above(int field, KeyValue value, boolean inclusive) {
        return new Range(field, Optional.of(new Bound(value, inclusive)), Optional.empty());
    }

    static KeyCondition below(int field, KeyValue value, boolean inclusive) {
        return new Range(field, Optional.empty(), Optional.of(new Bound(value, inclusive)));
    }

    static KeyCondition and(List<KeyCondition> terms) {
        List<KeyCondition> telling =
                terms.stream().filter(term -> !term.equals(ANY)).toList();
        return telling.size() == 1 ? telling.get(0) : new And(telling);
    }

    static KeyCondition and(KeyCondition... terms) {
        return and(List.of(terms));
    }

    static KeyCondition or(List<KeyCondition> terms) {
        return terms.contains(ANY) ? ANY : terms.size() == 1 ? terms.get(0) : new Or(terms);
    }

    static KeyCondition or(KeyCondition... terms) {
        return or(List.of(terms));
    }
}
