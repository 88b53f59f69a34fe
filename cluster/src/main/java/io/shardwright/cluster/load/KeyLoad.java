package io.shardwright.cluster.load;

import io.shardwright.cluster.load.KeyMeter.Use;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** The statements a second on one key, or on all keys with one prefix, through all routers. */
public record KeyLoad(List<KeyValue> key, List<LoadReport.KeyRate> rates) {
    /** A table that has less of the statements is too incidental to be named. */
    private static final double TELLING_SHARE = 0.1;

    /** Those that a cache answers among them. */
    public double reads() {
        return rate(use -> !use.writes());
    }

    public double writes() {
        return rate(Use::writes);
    }

    public double statements() {
        return rate(use -> true);
    }

    /** The statements that no cache answers. */
    public double onNodes() {
        return rate(use -> use != Use.CACHED_READ);
    }

    public double rate(Use use) {
        return rate(use::equals);
    }

    private double rate(Predicate<Use> uses) {
        return rates.stream()
                .filter(rate -> uses.test(rate.use()))
                .mapToDouble(LoadReport.KeyRate::rate)
                .sum();
    }

    /** The tables that such statements mostly use. */
    public Set<TableName> tables(Predicate<Use> uses) {
        Map<TableName, Double> byTable = new HashMap<>();
        rates.stream()
                .filter(rate -> uses.test(rate.use()))
                .forEach(rate -> rate.tables()
                        .forEach(table -> byTable.merge(TableName.parse(table), rate.rate(), Double::sum)));
        double least = TELLING_SHARE * rate(uses);
        byTable.values().removeIf(rate -> rate < least);
        return new TreeSet<>(byTable.keySet());
    }
}
