package io.shardwright.advisor.simulation;

import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The workload, with assumptions where it is silent. A table got its rows somehow, so one with no inserts is given some.
 * One with no statements at all is read by its unique keys, its indexes and its foreign keys.
 */
public final class Demands {
    /** Of all statements, where the workload has no inserts. */
    public static final double ASSUMED_INSERT_SHARE = 0.1;

    /** Applications list the children of a parent more often than they look a row up by its own key. */
    private static final double CHILDREN_WEIGHT = 2;

    private final Profiler profiler;
    private final Demand real;
    private final Map<TableName, Demand> tables = new HashMap<>();

    public Demands(Workload workload, Profiler profiler) {
        this.profiler = profiler;
        RoutineCalls calls = new RoutineCalls(profiler.dataset().schema());
        List<Query> queries = workload.patterns().stream()
                .map(pattern -> new Query(calls.narrow(pattern), false, profiler))
                .toList();
        this.real = new Demand(
                queries.stream().filter(query -> query.weight() > 0).toList(),
                workload.transactions().stream()
                        .map(transaction -> new Demand.Batch(
                                transaction,
                                transaction.steps().stream().map(queries::get).toList()))
                        .toList());
    }

    /** Whether the real workload does. */
    public boolean insertsInto(TableName table) {
        return real.on(table).queries().stream()
                .anyMatch(query -> query.usesOf(table).stream().anyMatch(Use::inserts));
    }

    /** What one table's keys are judged by. */
    public Demand ofTable(TableProfile table) {
        return tables.computeIfAbsent(table.name(), name -> {
            Demand own = real.on(name);
            List<Query> queries = new ArrayList<>(own.queries().isEmpty() ? reads(table, 1, false) : own.queries());
            if (!insertsInto(name)) {
                queries.add(insert(table, insertWeight(queries)));
            }
            return new Demand(queries, own.transactions());
        });
    }

    /**
     * What a whole design is judged by.
     *
     * @param large the tables that assumed inserts go to
     */
    public Demand ofSchema(List<TableProfile> large) {
        List<Query> queries = new ArrayList<>(real.queries());
        if (queries.isEmpty()) {
            profiler.tables().forEach(table -> queries.addAll(reads(table, size(table), true)));
        }
        if (queries.stream().flatMap(query -> query.uses().stream()).noneMatch(Use::inserts)) {
            double perRow = insertWeight(queries)
                    / large.stream().mapToDouble(Demands::size).sum();
            large.forEach(table -> queries.add(insert(table, perRow * size(table))));
        }
        return new Demand(queries, real.transactions());
    }

    private static double size(TableProfile table) {
        return table.rows() + 1.0;
    }

    private static double insertWeight(List<Query> others) {
        double weight = Query.totalWeight(others);
        return weight == 0 ? 1 : weight * ASSUMED_INSERT_SHARE / (1 - ASSUMED_INSERT_SHARE);
    }

    private Query insert(TableProfile table, double weight) {
        Access access = new Access(table.name(), Operation.INSERT, Condition.ALWAYS);
        return assume("insert into " + table.name(), weight, List.of(access));
    }

    /** Lookups that together have this weight. */
    private List<Query> reads(TableProfile table, double weight, boolean withJoins) {
        DataTable data = table.table();
        List<List<String>> parents =
                data.foreignKeys().stream().map(ForeignKey::columns).toList();
        List<List<String>> lookups = Stream.concat(
                        parents.stream(),
                        data.indexes().stream()
                                .filter(index -> !index.fields().isEmpty())
                                .map(index -> index.unique()
                                        ? index.fields()
                                        : index.fields().subList(0, 1)))
                .distinct()
                .toList();
        double total = lookups.stream()
                .mapToDouble(fields -> parents.contains(fields) ? CHILDREN_WEIGHT : 1)
                .sum();
        List<Query> reads = new ArrayList<>();
        for (List<String> fields : lookups) {
            int parent = parents.indexOf(fields);
            reads.add(
                    parent >= 0
                            ? children(
                                    data, data.foreignKeys().get(parent), weight * CHILDREN_WEIGHT / total, withJoins)
                            : assume(describe(data, fields), weight / total, List.of(read(data.name(), fields))));
        }
        return reads;
    }

    /** A read of one parent's children. Where both refer to a third table, as to a tenant, the reader knows its row. */
    private Query children(DataTable table, ForeignKey key, double weight, boolean withParent) {
        List<String> fields = new ArrayList<>(key.columns());
        List<String> parentFields = new ArrayList<>(key.targetColumns());
        for (ForeignKey own : table.foreignKeys()) {
            profiler.table(key.target()).table().foreignKeys().stream()
                    .filter(above -> above.target().equals(own.target())
                            && above.targetColumns().equals(own.targetColumns()))
                    .filter(above -> Collections.disjoint(fields, own.columns())
                            && Collections.disjoint(parentFields, above.columns()))
                    .findFirst()
                    .ifPresent(above -> {
                        fields.addAll(own.columns());
                        parentFields.addAll(above.columns());
                    });
        }
        Access children = read(table.name(), fields);
        List<Access> accesses = withParent ? List.of(children, read(key.target(), parentFields)) : List.of(children);
        return assume(describe(table, fields) + (withParent ? ", with its " + key.target() : ""), weight, accesses);
    }

    private static String describe(DataTable table, List<String> fields) {
        return "read " + table.name() + " by " + String.join(", ", fields);
    }

    private static Access read(TableName table, List<String> fields) {
        List<Condition.Equal> equalities = IntStream.range(0, fields.size())
                .mapToObj(slot -> new Condition.Equal(fields.get(slot), new Operand.Unknown(slot)))
                .toList();
        return new Access(table, Operation.READ, Condition.and(equalities));
    }

    private Query assume(String text, double weight, List<Access> accesses) {
        return new Query(
                new QueryPattern(-1, text, weight, null, 1L, accesses, List.of(), List.of(), List.of()),
                true,
                profiler);
    }
}
