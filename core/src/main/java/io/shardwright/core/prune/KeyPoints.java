package io.shardwright.core.prune;

import io.shardwright.core.key.KeyValue;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;

/** The single keys that a condition names. */
public final class KeyPoints {
    private KeyPoints() {}

    /** Values among which the first field of every matching row is; empty if they cannot be listed. */
    public static Optional<Set<KeyValue>> firstValues(KeyCondition condition) {
        if (condition instanceof KeyCondition.In in && in.field() == 0) {
            return Optional.of(Set.copyOf(in.values()));
        } else if (condition instanceof KeyCondition.And and) {
            return and.terms().stream()
                    .flatMap(term -> firstValues(term).stream())
                    .min(Comparator.comparingInt(Set::size));
        } else if (condition instanceof KeyCondition.Or or) {
            Set<KeyValue> all = new HashSet<>();
            for (KeyCondition term : or.terms()) {
                Optional<Set<KeyValue>> values = firstValues(term);
                if (values.isEmpty()) {
                    return values;
                }
                all.addAll(values.get());
            }
            return Optional.of(all);
        }
        return Optional.empty();
    }

    /** One of the keys, drawn at random, with as many leading fields as the condition gives values for. */
    public static List<KeyValue> draw(KeyCondition condition, int fields, RandomGenerator random) {
        Map<Integer, KeyValue> drawn = new HashMap<>();
        draw(condition, random, drawn);
        List<KeyValue> key = new ArrayList<>();
        while (key.size() < fields && drawn.containsKey(key.size())) {
            key.add(drawn.get(key.size()));
        }
        return key;
    }

    private static void draw(KeyCondition condition, RandomGenerator random, Map<Integer, KeyValue> drawn) {
        if (condition instanceof KeyCondition.In in && !in.values().isEmpty()) {
            drawn.put(in.field(), in.values().get(random.nextInt(in.values().size())));
        } else if (condition instanceof KeyCondition.And and) {
            and.terms().forEach(term -> draw(term, random, drawn));
        } else if (condition instanceof KeyCondition.Or or && !or.terms().isEmpty()) {
            draw(or.terms().get(random.nextInt(or.terms().size())), random, drawn);
        }
    }
}
