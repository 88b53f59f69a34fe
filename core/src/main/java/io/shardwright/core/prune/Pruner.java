package io.shardwright.core.prune;

import com.google.common.collect.BoundType;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Range;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds the shards that can hold rows which meet a condition. It may name too many, but never too few.
 *
 * <p>A condition becomes a union of boxes, each with a set of values for every field. A box is then walked field by
 * field, and a prefix is extended only while a boundary lies inside it. There are no more such prefixes than shards, so
 * a product of long IN lists is never spelled out. Where an AND of ORs would make more than {@value #MOST_BOXES} boxes,
 * its terms are pruned apart and the results intersected.
 */
public record Pruner(Tokenizer tokenizer, ShardMap map) {
    private static final int MOST_BOXES = 1024;

    /** In token order. */
    public List<Shard> shards(KeyCondition condition) {
        if (condition instanceof KeyCondition.In in
                && in.field() == 0
                && in.values().size() == 1) {
            Token prefix = tokenizer.token(in.values());
            Shard shard = map.shardFor(prefix);
            if (!shard.upper().startsWith(prefix)) {
                return List.of(shard);
            }
        }
        return mark(condition).stream().mapToObj(map.shards()::get).toList();
    }

    /** The owners of {@link #shards}, in the order of their first. */
    public Set<String> nodes(KeyCondition condition) {
        if (condition.equals(KeyCondition.ANY)) {
            return map.nodes();
        }
        List<Shard> shards = shards(condition);
        return shards.size() == 1
                ? Set.of(shards.get(0).node())
                : shards.stream().map(Shard::node).collect(ImmutableSet.toImmutableSet());
    }

    private BitSet mark(KeyCondition condition) {
        BitSet marked = new BitSet();
        if (condition instanceof KeyCondition.Or or) {
            or.terms().forEach(term -> marked.or(mark(term)));
            return marked;
        }
        List<KeyCondition> leftOut = new ArrayList<>();
        List<KeyCondition> terms = condition instanceof KeyCondition.And and ? and.terms() : List.of(condition);
        for (List<ValueSet> box : product(terms, leftOut)) {
            walk(box, Token.MIN, marked);
        }
        leftOut.forEach(term -> marked.and(mark(term)));
        return marked;
    }

    private List<List<ValueSet>> boxes(KeyCondition condition) {
        if (condition instanceof KeyCondition.In in) {
            Set<KeyValue> values = in.values().stream()
                    .map(value -> tokenizer.tokenValue(in.field(), value))
                    .collect(Collectors.toSet());
            return box(in.field(), new ValueSet.Points(values));
        }
        if (condition instanceof KeyCondition.Range range) {
            return box(range.field(), tokenizer.hashed().get(range.field()) ? ValueSet.all() : interval(range));
        }
        if (condition instanceof KeyCondition.Or or) {
            return or.terms().stream().flatMap(term -> boxes(term).stream()).toList();
        }
        return product(((KeyCondition.And) condition).terms(), new ArrayList<>());
    }

    /** The boxes of all terms at once, but for those that would make too many, which are added to {@code leftOut}. */
    private List<List<ValueSet>> product(List<KeyCondition> terms, List<KeyCondition> leftOut) {
        List<List<ValueSet>> result = box(0, ValueSet.all());
        for (KeyCondition term : terms) {
            List<List<ValueSet>> factor = boxes(term);
            if (result.size() > 1 && factor.size() > 1 && (long) result.size() * factor.size() > MOST_BOXES) {
                leftOut.add(term);
                continue;
            }
            result = result.stream()
                    .flatMap(left -> factor.stream().map(right -> intersect(left, right)))
                    .filter(box -> box.stream().noneMatch(ValueSet::isEmpty))
                    .toList();
        }
        return result;
    }

    private List<List<ValueSet>> box(int field, ValueSet values) {
        List<ValueSet> box = new ArrayList<>(Collections.nCopies(tokenizer.size(), ValueSet.all()));
        box.set(field, values);
        return List.of(box);
    }

    private static List<ValueSet> intersect(List<ValueSet> left, List<ValueSet> right) {
        List<ValueSet> shared = new ArrayList<>(left.size());
        for (int field = 0; field < left.size(); field++) {
            shared.add(left.get(field).intersect(right.get(field)));
        }
        return shared;
    }

    private static ValueSet interval(KeyCondition.Range range) {
        Range<KeyValue> from = range.lower()
                .map(bound -> Range.downTo(bound.value(), type(bound)))
                .orElse(Range.all());
        Range<KeyValue> to = range.upper()
                .map(bound -> Range.upTo(bound.value(), type(bound)))
                .orElse(Range.lessThan(KeyValue.NULL));
        return new ValueSet.Interval(from).intersect(new ValueSet.Interval(to));
    }

    private static BoundType type(KeyCondition.Bound bound) {
        return bound.inclusive() ? BoundType.CLOSED : BoundType.OPEN;
    }

    /** Marks the shards of those tokens in the box that start with the prefix. */
    private void walk(List<ValueSet> box, Token prefix, BitSet marked) {
        int first = map.indexOf(prefix);
        if (prefix.size() == box.size() || !map.shards().get(first).upper().startsWith(prefix)) {
            mark(prefix, prefix.prefixEnd(), marked);
        } else if (box.get(prefix.size()) instanceof ValueSet.Points points) {
            points.values().forEach(value -> walk(box, prefix.append(value), marked));
        } else {
            walkInterval(box, prefix, ((ValueSet.Interval) box.get(prefix.size())).range(), marked);
        }
    }

    /** Later fields narrow an interval only at an end that it includes. */
    private void walkInterval(List<ValueSet> box, Token prefix, Range<KeyValue> range, BitSet marked) {
        Token lower =
                range.hasLowerBound() ? prefix.append(range.lowerEndpoint()).prefixEnd() : prefix;
        Token upper = range.hasUpperBound() ? prefix.append(range.upperEndpoint()) : prefix.prefixEnd();
        mark(lower, upper, marked);
        if (range.hasLowerBound() && range.lowerBoundType() == BoundType.CLOSED) {
            walk(box, prefix.append(range.lowerEndpoint()), marked);
        }
        if (range.hasUpperBound() && range.upperBoundType() == BoundType.CLOSED) {
            walk(box, upper, marked);
        }
    }

    private void mark(Token lower, Token upper, BitSet marked) {
        if (lower.compareTo(upper) < 0) {
            int last = map.indexOf(upper);
            marked.set(map.indexOf(lower), map.shards().get(last).lower().equals(upper) ? last : last + 1);
        }
    }
}
