package io.shardwright.cluster.load;

import static java.util.stream.Collectors.groupingBy;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** The running routers' counts by key, added up. Each router reports only its busiest keys. */
public final class KeyLoads {
    private record Source(String group, String fields) {}

    private final Map<Source, Map<List<KeyValue>, List<LoadReport.KeyRate>>> rates;

    public KeyLoads(MeasuredLoad load) {
        rates = load.reports().stream()
                .flatMap(report -> report.keys().stream())
                .collect(groupingBy(
                        rate -> new Source(rate.group(), rate.fields()),
                        groupingBy(rate -> Token.decode(rate.key()).values())));
    }

    /** @param key a first field alone, a longer key as statements name it, or nothing for the whole group */
    public KeyLoad of(Group group, List<KeyValue> key) {
        return new KeyLoad(key, rates(group).getOrDefault(key, List.of()));
    }

    /** The reported values of the first field, the busiest first. */
    public List<KeyLoad> firstFields(Group group) {
        return all(group).stream().filter(load -> load.key().size() == 1).toList();
    }

    /** The statements a second of the busiest key of any group. */
    public double busiest() {
        return rates.values().stream()
                .flatMap(group -> group.entrySet().stream())
                .filter(key -> !key.getKey().isEmpty())
                .mapToDouble(key -> new KeyLoad(key.getKey(), key.getValue()).statements())
                .max()
                .orElse(0);
    }

    /** The reported keys and first fields, the busiest first. */
    public List<KeyLoad> all(Group group) {
        return rates(group).keySet().stream()
                .filter(key -> !key.isEmpty())
                .map(key -> of(group, key))
                .sorted(Comparator.comparingDouble(KeyLoad::statements).reversed())
                .toList();
    }

    private Map<List<KeyValue>, List<LoadReport.KeyRate>> rates(Group group) {
        return rates.getOrDefault(new Source(group.name(), KeyMeter.fields(group)), Map.of());
    }
}
