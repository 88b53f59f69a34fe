package io.shardwright.advisor.mongo;

import com.google.common.collect.BoundType;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.Pruner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * Chooses shards as mongos does, by loosening a condition to what mongos makes of it before it is pruned.
 *
 * <p>Mongos keeps one set of values for each field, so it forgets which branch of an OR paired which values. After the
 * first field with more than one value it keeps only each field's least and greatest. It includes both ends of every
 * range, and sends a filter that nothing can match to the first chunk's shard.
 */
public final class MongoTargeting {
    private MongoTargeting() {}

    public static Set<String> nodes(Pruner pruner, KeyCondition condition) {
        Tokenizer tokenizer = pruner.tokenizer();
        if (condition.equals(KeyCondition.ANY)
                || (condition instanceof KeyCondition.In in && in.values().size() == 1)) {
            return pruner.nodes(condition);
        }
        List<RangeSet<KeyValue>> fields = new ArrayList<>();
        for (int field = 0; field < tokenizer.size(); field++) {
            fields.add(values(condition, field, tokenizer));
            if (fields.get(field).isEmpty()) {
                return Set.of(pruner.map().nodeFor(Token.MIN));
            }
        }
        Tokenizer alreadyHashed = new Tokenizer(Collections.nCopies(tokenizer.size(), false), tokenizer.hash());
        return new Pruner(alreadyHashed, pruner.map()).nodes(flattened(fields, 0));
    }

    private static KeyCondition flattened(List<RangeSet<KeyValue>> fields, int field) {
        Set<Range<KeyValue>> ranges = fields.get(field).asRanges();
        Range<KeyValue> span = fields.get(field).span();
        boolean point = span.hasLowerBound() && span.equals(Range.singleton(span.lowerEndpoint()));
        if (point && field + 1 < fields.size()) {
            return KeyCondition.and(KeyCondition.equal(field, span.lowerEndpoint()), flattened(fields, field + 1));
        }
        return KeyCondition.or(ranges.stream()
                .map(range -> KeyCondition.and(within(range, fields, field, true), within(range, fields, field, false)))
                .toList());
    }

    /** That a token does not pass one end of a range, continued by the same end of each later field's values. */
    private static KeyCondition within(
            Range<KeyValue> range, List<RangeSet<KeyValue>> fields, int field, boolean lower) {
        if (lower ? !range.hasLowerBound() : !range.hasUpperBound()) {
            return KeyCondition.ANY;
        }
        KeyValue end = lower ? range.lowerEndpoint() : range.upperEndpoint();
        boolean last = field + 1 == fields.size();
        KeyCondition inside = lower ? KeyCondition.above(field, end, last) : KeyCondition.below(field, end, last);
        return last
                ? inside
                : KeyCondition.or(
                        inside,
                        KeyCondition.and(
                                KeyCondition.equal(field, end),
                                within(fields.get(field + 1).span(), fields, field + 1, lower)));
    }

    /** What the condition allows for one field of the token, whatever the other fields hold. */
    private static RangeSet<KeyValue> values(KeyCondition condition, int field, Tokenizer tokenizer) {
        RangeSet<KeyValue> values = TreeRangeSet.create();
        if (condition instanceof KeyCondition.Or or) {
            or.terms().forEach(term -> values.addAll(values(term, field, tokenizer)));
            return values;
        }
        if (condition instanceof KeyCondition.In in && in.field() == field) {
            in.values().forEach(value -> values.add(Range.singleton(tokenizer.tokenValue(field, value))));
            return values;
        }
        values.add(Range.all());
        if (condition instanceof KeyCondition.And and) {
            and.terms()
                    .forEach(term ->
                            values.removeAll(values(term, field, tokenizer).complement()));
        } else if (condition instanceof KeyCondition.Range range
                && range.field() == field
                && !tokenizer.hashed().get(field)) {
            range.lower().ifPresent(bound -> values.remove(Range.upTo(bound.value(), outside(bound))));
            range.upper().ifPresent(bound -> values.remove(Range.downTo(bound.value(), outside(bound))));
        }
        return values;
    }

    private static BoundType outside(KeyCondition.Bound bound) {
        return bound.inclusive() ? BoundType.OPEN : BoundType.CLOSED;
    }
}
