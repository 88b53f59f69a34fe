package io.shardwright.advisor.judge;

import io.shardwright.advisor.advice.Candidate.HotKey;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Conditions;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.core.key.KeyValue;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Finds the values of a key's first field that the workload's real runs keep asking for. */
final class HotKeys {
    private static final double HOT_SHARE = 0.02;
    private static final double TIMES_THE_MEAN = 4;
    private static final int FEWEST_LOGGED_RUNS = 5;
    private static final int MOST_LISTED = 5;

    private static final class Traffic {
        double reads;
        double writes;
        int runs;
    }

    private HotKeys() {}

    static List<HotKey> find(TableProfile table, Field field, List<Query> queries) {
        double total = Query.totalWeight(queries);
        Map<KeyValue, Traffic> values = new LinkedHashMap<>();
        for (Query query : queries) {
            query.usesOf(table.name()).stream()
                    .findFirst()
                    .ifPresent(use -> count(use, field, query.weight() / total, values));
        }
        if (values.isEmpty()) {
            return List.of();
        }
        double hot = Math.max(HOT_SHARE, TIMES_THE_MEAN / table.distinctValues(field.name()));
        return values.entrySet().stream()
                .filter(entry -> entry.getValue().reads + entry.getValue().writes >= hot
                        && entry.getValue().runs >= FEWEST_LOGGED_RUNS)
                .map(entry -> new HotKey(
                        TableProfile.value(List.of(field), List.of(entry.getKey())),
                        entry.getValue().reads,
                        entry.getValue().writes))
                .sorted(Comparator.comparingDouble(key -> -key.readShare() - key.writeShare()))
                .limit(MOST_LISTED)
                .toList();
    }

    private static void count(Use use, Field field, double share, Map<KeyValue, Traffic> values) {
        for (Use.Seen seen : use.seen()) {
            if (Conditions.onlyValue(seen.condition(), field.name()).orElse(null) instanceof Operand.Value known) {
                Traffic traffic = values.computeIfAbsent(known.value(), value -> new Traffic());
                traffic.reads += use.writes() ? 0 : share * seen.share();
                traffic.writes += use.writes() ? share * seen.share() : 0;
                traffic.runs += use.loggedRuns() == 0 ? FEWEST_LOGGED_RUNS : seen.count();
            }
        }
    }
}
