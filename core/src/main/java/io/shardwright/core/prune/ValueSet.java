package io.shardwright.core.prune;

import com.google.common.collect.Range;
import io.shardwright.core.key.KeyValue;
import java.util.Set;
import java.util.stream.Collectors;

/** The values that one field of a token may have: either a list of them, or an interval. */
sealed interface ValueSet {
    /** These values and no others. */
    record Points(Set<KeyValue> values) implements ValueSet {}

    /** Every value in a range. */
    record Interval(Range<KeyValue> range) implements ValueSet {}

    static ValueSet all() {
        return new Interval(Range.all());
    }

    default boolean contains(KeyValue value) {
        return this instanceof Points points
                ? points.values().contains(value)
                : ((Interval) this).range().contains(value);
    }

    default boolean isEmpty() {
        return this instanceof Points points
                ? points.values().isEmpty()
                : ((Interval) this).range().isEmpty();
    }

    default ValueSet intersect(ValueSet other) {
        if (this instanceof Interval left && other instanceof Interval right) {
            if (!left.range().isConnected(right.range())) {
                return new Points(Set.of());
            }
            Range<KeyValue> shared = left.range().intersection(right.range());
            boolean single = shared.hasLowerBound() && shared.equals(Range.singleton(shared.lowerEndpoint()));
            return single ? new Points(Set.of(shared.lowerEndpoint())) : new Interval(shared);
        }
        if (!(this instanceof Points points)
                || (other instanceof Points fewer
                        && fewer.values().size() < points.values().size())) {
            return other.intersect(this);
        }
        if (other instanceof Interval interval && interval.range().equals(Range.all())) {
            return this;
        }
        return new Points(points.values().stream().filter(other::contains).collect(Collectors.toSet()));
    }
}
