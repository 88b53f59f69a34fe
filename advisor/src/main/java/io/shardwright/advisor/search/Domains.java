package io.shardwright.advisor.search;

import com.google.common.collect.Multimaps;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Transaction;
import io.shardwright.core.collect.DisjointSets;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the columns of different tables that hold the same things, such as customers. The evidence is foreign keys,
 * joins, values shared within a statement or a transaction, and like-named columns that statements filter by.
 */
final class Domains {
    private static final int TOO_FEW_TO_COMPARE = 200;

    private final Profiler profiler;
    private final DisjointSets<Column> domains = new DisjointSets<>();
    private final Map<Column, Double> filterWeights = new LinkedHashMap<>();
    private final Map<Column, List<Column>> members = new HashMap<>();

    private record Column(TableName table, String name) {}

    Domains(Profiler profiler, Demand demand) {
        this.profiler = profiler;
        for (TableProfile table : profiler.tables()) {
            for (ForeignKey key : table.table().foreignKeys()) {
                for (int index = 0; index < key.columns().size(); index++) {
                    link(
                            new Column(table.name(), key.columns().get(index)),
                            new Column(key.target(), key.targetColumns().get(index)));
                }
            }
        }
        demand.queries().forEach(this::follow);
        demand.transactions().forEach(this::follow);
        linkNamesakes();
        for (TableProfile table : profiler.tables()) {
            for (Field field : table.table().fields()) {
                Column column = new Column(table.name(), field.name());
                members.computeIfAbsent(domains.find(column), root -> new ArrayList<>())
                        .add(column);
            }
        }
    }

    private void follow(Query query) {
        for (QueryPattern.Join join : query.pattern().joins()) {
            link(
                    column(query, join.leftAccess(), join.leftField()),
                    column(query, join.rightAccess(), join.rightField()));
        }
        for (Use use : query.uses()) {
            if (!use.inserts()) {
                use.fixedFields()
                        .forEach(field ->
                                filterWeights.merge(new Column(use.table(), field), query.weight(), Double::sum));
            }
        }
    }

    /** Placeholders are numbered anew in each statement, so a shared one counts only if the columns' values agree. */
    private void follow(Demand.Batch batch) {
        for (Set<Transaction.Use> same : batch.transaction().sameValues()) {
            List<Column> columns = new ArrayList<>();
            for (Transaction.Use use : same) {
                batch.step(use.pattern()).ifPresent(step -> columns.add(column(step, use.access(), use.field())));
            }
            columns.sort(Comparator.comparing(Column::table).thenComparing(Column::name));
            linkAlike(columns);
        }
    }

    /** A table's own identifier is no namesake of another's. */
    private void linkNamesakes() {
        for (List<Column> columns : Multimaps.asMap(Multimaps.index(filterWeights.keySet(), Column::name))
                .values()) {
            if (columns.size() > 1 && columns.stream().filter(this::isUnique).count() <= 1) {
                linkAlike(columns);
            }
        }
    }

    private void linkAlike(List<Column> columns) {
        for (int index = 1; index < columns.size(); index++) {
            Column column = columns.get(index);
            columns.subList(0, index).stream()
                    .filter(other -> !other.table().equals(column.table()) && looksAlike(other, column))
                    .findFirst()
                    .ifPresent(other -> link(other, column));
        }
    }

    private boolean looksAlike(Column one, Column other) {
        long fewerRows = Math.min(
                profiler.table(one.table()).rows(),
                profiler.table(other.table()).rows());
        if (fewerRows < TOO_FEW_TO_COMPARE && one.name().equals(other.name())) {
            return true;
        }
        double ratio = distinctValues(one) / distinctValues(other);
        return (ratio > 0.5 && ratio < 2) || (one.name().equals(other.name()) && ratio > 0.05 && ratio < 20);
    }

    private boolean isUnique(Column column) {
        TableProfile table = profiler.table(column.table());
        return table.isDeclaredUnique(List.of(column.name()))
                || (table.rows() > 1 && distinctValues(column) > 0.7 * table.rows());
    }

    private double distinctValues(Column column) {
        return profiler.table(column.table()).distinctValues(column.name());
    }

    private static Column column(Query query, int access, String field) {
        return new Column(query.uses().get(access).table(), field);
    }

    private void link(Column one, Column other) {
        if (type(one).flatMap(first -> type(other).map(first::agreesWith)).orElse(false)) {
            domains.join(one, other);
        }
    }

    private Optional<KeyType> type(Column column) {
        return profiler.table(column.table()).table().keyField(column.name()).flatMap(Field::keyType);
    }

    /** Every table that has this field's domain. One with several such columns uses the one most filtered by. */
    Axis around(TableName table, ShardKey.Field field) {
        Column start = new Column(table, field.name());
        Map<TableName, Column> chosen = new LinkedHashMap<>();
        for (Column column : members.getOrDefault(domains.find(start), List.of(start))) {
            chosen.merge(
                    column.table(),
                    column,
                    (first, second) -> rank(second, start) > rank(first, start) ? second : first);
        }
        Map<TableName, ShardKey> keys = new LinkedHashMap<>();
        chosen.forEach(
                (name, column) -> keys.put(name, ShardKey.of(new ShardKey.Field(column.name(), field.hashed()))));
        return new Axis(keys);
    }

    private double rank(Column column, Column start) {
        boolean inUniqueKey = profiler.table(column.table()).table().uniqueKeys().stream()
                .anyMatch(index -> index.fields().contains(column.name()));
        return column.equals(start)
                ? Double.MAX_VALUE
                : filterWeights.getOrDefault(column, 0.0) + (inUniqueKey ? Double.MIN_NORMAL : 0);
    }

    /** The weight of the accesses that would find the axis's first field in their conditions. */
    double served(Axis axis) {
        return axis.keys().entrySet().stream()
                .mapToDouble(entry -> filterWeights.getOrDefault(
                        new Column(entry.getKey(), entry.getValue().names().get(0)), 0.0))
                .sum();
    }
}
