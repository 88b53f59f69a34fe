package io.shardwright.advisor;

import com.google.common.base.Ascii;
import com.google.common.collect.Sets;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Matches the keys that a user names with the tables that have their fields. */
final class GivenKeys {
    private GivenKeys() {}

    static List<ShardKey> of(DataTable table, List<ShardKey> keys) {
        return keys.stream().filter(key -> fits(table, key)).toList();
    }

    /** Refuses a key that fits no table. */
    static void check(List<DataTable> tables, List<ShardKey> keys) {
        List<String> known = tables.stream()
                .flatMap(table -> table.fields().stream())
                .map(Field::name)
                .distinct()
                .toList();
        for (ShardKey key : keys) {
            for (String name : key.names()) {
                if (!known.contains(name)) {
                    List<String> nearest = known.stream()
                            .sorted(Comparator.comparingDouble(other -> -likeness(name, other)))
                            .toList();
                    throw ShardwrightException.badInput(
                            "the key " + key + " names the field " + name + ", which no table has",
                            !nearest.isEmpty() && likeness(name, nearest.get(0)) >= 0.4
                                    ? "Did you mean " + nearest.get(0) + "?"
                                    : "The fields are " + Words.list(nearest) + ".");
                }
            }
            if (tables.stream().noneMatch(table -> fits(table, key))) {
                throw ShardwrightException.badInput(
                        "no one table has all the fields of the key " + key, "Take a key's fields from one table.");
            }
        }
    }

    private static boolean fits(DataTable table, ShardKey key) {
        return key.names().stream().allMatch(name -> table.field(name).isPresent());
    }

    /** The share of their pairs of neighbouring letters that two names have in common. */
    private static double likeness(String one, String other) {
        Set<String> first = letterPairs(one);
        Set<String> second = letterPairs(other);
        return (double) Sets.intersection(first, second).size()
                / Sets.union(first, second).size();
    }

    private static Set<String> letterPairs(String name) {
        String padded = " " + Ascii.toLowerCase(name) + " ";
        return IntStream.range(1, padded.length())
                .mapToObj(end -> padded.substring(end - 1, end + 1))
                .collect(Collectors.toSet());
    }
}
