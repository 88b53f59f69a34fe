package io.shardwright.advisor.judge;

import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.core.key.ShardKey;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Names the global indexes that might spare a table's statements from asking every node. */
public final class IndexChooser {
    private static final int MOST_INDEXES = 4;

    private IndexChooser() {}

    /** The columns of each, the most used first. Assumed statements earn no index. */
    public static List<List<String>> worthTrying(TableProfile table, ShardKey key, Demand demand) {
        Map<List<String>, Double> weights = new LinkedHashMap<>();
        for (Query query : demand.queries()) {
            for (Use use : query.usesOf(table.name())) {
                if (!query.assumed()) {
                    columns(table, key, use).ifPresent(columns -> weights.merge(columns, query.weight(), Double::sum));
                }
            }
        }
        return weights.entrySet().stream()
                .sorted(Comparator.comparingDouble(entry -> -entry.getValue()))
                .limit(MOST_INDEXES)
                .map(Map.Entry::getKey)
                .toList();
    }

    /** A unique key that the access fixes, or else its most selective field. */
    private static Optional<List<String>> columns(TableProfile table, ShardKey key, Use use) {
        if (use.inserts() || use.fixedFields().contains(key.names().get(0))) {
            return Optional.empty();
        }
        List<String> fixed = use.fixedFields().stream()
                .filter(name -> table.field(name).canBeKey())
                .toList();
        return table.table().uniqueKeys().stream()
                .map(DataTable.Index::fields)
                .filter(fields -> !fields.isEmpty() && fixed.containsAll(fields))
                .findFirst()
                .or(() -> fixed.stream()
                        .max(Comparator.comparingDouble(name -> table.distinctValues(name)))
                        .map(List::of));
    }
}
