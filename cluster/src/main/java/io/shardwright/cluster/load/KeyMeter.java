package io.shardwright.cluster.load;

import io.shardwright.core.balance.FrequentItems;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.KeyPoints;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Counts one router's sampled statements by key, in one sketch for reads and one for writes. A statement counts for the
 * key that it names, for that key's first field, and for the empty key, which stands for the whole group.
 */
public final class KeyMeter {
    private static final int COUNTERS = 2048;
    private static final int REPORTED = 200;
    private static final int LONGEST_TEXT = 1024;
    private static final double HALF_LIFE_SECONDS = 3;
    private static final double LEAST_WEIGHT = 0.1;

    /** What a statement does with a key. The names are those of the stored JSON. */
    public enum Use {
        /** A read that no cache may answer. */
        READ,
        /** A read that a cache could answer, but a node did. */
        CACHEABLE_READ,
        CACHED_READ,
        INSERT,
        OTHER_WRITE;

        public boolean suitsCache() {
            return this == CACHEABLE_READ || this == CACHED_READ;
        }

        public boolean writes() {
            return this == INSERT || this == OTHER_WRITE;
        }
    }

    private record Item(String group, String fields, List<KeyValue> key, Use use, Set<TableName> tables) {
        LoadReport.KeyRate at(double rate) {
            List<String> names =
                    tables.stream().map(TableName::toString).sorted().toList();
            return new LoadReport.KeyRate(group, fields, Token.of(key).encode(), use, names, rate);
        }
    }

    private final FrequentItems<Item> reads = new FrequentItems<>(COUNTERS);
    private final FrequentItems<Item> writes = new FrequentItems<>(COUNTERS);

    /** The time that the sketches cover, faded like their weights. */
    private double seconds;

    KeyMeter() {}

    /** Tells apart two groups of one name whose keys are of different types. */
    public static String fields(Group group) {
        return group.fields().toString();
    }

    /**
     * A statement that names several keys counts for one of them, drawn at random.
     *
     * @param tables those that it reads or, if it writes, those that it writes
     */
    public void count(Group group, KeyCondition keys, Use use, Set<TableName> tables, int statements) {
        List<KeyValue> key = KeyPoints.draw(keys, group.fields().size(), ThreadLocalRandom.current()).stream()
                .takeWhile(value ->
                        !(value instanceof KeyValue.Text text && text.value().length() > LONGEST_TEXT))
                .toList();
        String fields = fields(group);
        FrequentItems<Item> sketch = use.writes() ? writes : reads;
        synchronized (this) {
            sketch.add(new Item(group.name(), fields, List.of(), use, Set.of()), statements);
            if (!key.isEmpty()) {
                sketch.add(new Item(group.name(), fields, key, use, tables), statements);
            }
            if (key.size() > 1) {
                sketch.add(new Item(group.name(), fields, List.of(key.get(0)), use, tables), statements);
            }
        }
    }

    /** Closes an interval of this many seconds, and gives the busiest keys. */
    synchronized List<LoadReport.KeyRate> report(double interval) {
        seconds += interval;
        double fading = Math.pow(0.5, interval / HALF_LIFE_SECONDS);
        List<LoadReport.KeyRate> rates = new ArrayList<>();
        for (FrequentItems<Item> sketch : List.of(reads, writes)) {
            sketch.weights().entrySet().stream()
                    .sorted(Map.Entry.<Item, Double>comparingByValue().reversed())
                    .limit(REPORTED)
                    .forEach(entry -> rates.add(entry.getKey().at(entry.getValue() / seconds)));
            sketch.fade(fading, LEAST_WEIGHT);
        }
        seconds *= fading;
        return rates;
    }
}
