package io.shardwright.app.dashboard;

import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Lists;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Function;

/** The load on each group's key ranges over time. It is kept by tokens, and so outlasts splits and merges. */
final class HeatMap {
    static final Duration STEP = Duration.ofSeconds(5);
    private static final int STEPS_KEPT = 180;
    private static final int MOST_RANGES = 64;

    /**
     * Some neighbouring shards.
     *
     * @param load for each step, the oldest first: the statements a second on the busiest of them
     */
    record Range(String lower, String upper, List<String> nodes, double[] load) {}

    record Picture(String name, List<Range> ranges) {}

    private final Queue<Map<String, Map<TokenRange, Double>>> steps = EvictingQueue.create(STEPS_KEPT);

    /** @param rates gives a group's statements a second, by shard id */
    synchronized void add(Collection<Group> groups, Function<Group, Map<Integer, Double>> rates) {
        Map<String, Map<TokenRange, Double>> step = new HashMap<>();
        for (Group group : groups) {
            Map<Integer, Double> byId = rates.apply(group);
            Map<TokenRange, Double> byRange = new HashMap<>();
            for (Shard shard : group.map().shards()) {
                Double rate = byId.get(shard.id());
                if (rate != null) {
                    byRange.put(new TokenRange(shard.lower(), shard.upper()), rate);
                }
            }
            step.put(identity(group), byRange);
        }
        steps.add(step);
    }

    /** Under another key the same tokens mean other rows. */
    private static String identity(Group group) {
        return group.name() + group.fields();
    }

    synchronized Picture draw(Group group) {
        ShardMap map = group.map();
        int width = (map.shards().size() + MOST_RANGES - 1) / MOST_RANGES;
        List<Range> ranges = new ArrayList<>();
        for (List<Shard> shards : Lists.partition(map.shards(), width)) {
            ranges.add(new Range(
                    group.describe(shards.get(0).lower()),
                    group.describe(shards.get(shards.size() - 1).upper()),
                    shards.stream().map(Shard::node).distinct().toList(),
                    new double[steps.size()]));
        }
        int column = 0;
        for (Map<String, Map<TokenRange, Double>> step : steps) {
            for (Map.Entry<Integer, Double> shard : byPosition(step.getOrDefault(identity(group), Map.of()), map)
                    .entrySet()) {
                double[] load = ranges.get(shard.getKey() / width).load();
                load[column] = Math.max(load[column], Math.rint(10 * shard.getValue()) / 10);
            }
            column++;
        }
        return new Picture(group.name(), ranges);
    }

    /** The load of a shard that has been split since is shared evenly among its pieces. */
    private static Map<Integer, Double> byPosition(Map<TokenRange, Double> rates, ShardMap map) {
        Map<Integer, Double> positions = new HashMap<>();
        rates.forEach((range, rate) -> {
            List<Shard> pieces = map.shardsOf(range);
            pieces.forEach(piece -> positions.merge(map.indexOf(piece.lower()), rate / pieces.size(), Double::sum));
        });
        return positions;
    }
}
