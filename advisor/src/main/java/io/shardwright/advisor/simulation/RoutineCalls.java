package io.shardwright.advisor.simulation;

import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.locality.RoutineKeys;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Gives the accesses that a pattern makes through routines the conditions that those routines always have. */
final class RoutineCalls {
    /** Above the slots of any statement's own values. */
    private static final int FIRST_SLOT = 1 << 24;

    private final Schema schema;
    private final Map<String, Optional<RoutineKeys>> routines = new HashMap<>();

    RoutineCalls(Schema schema) {
        this.schema = schema;
    }

    /** A pattern lists the tables of its routines last, once each, with no condition. */
    QueryPattern narrow(QueryPattern pattern) {
        List<RoutineKeys> called = pattern.routines().stream()
                .flatMap(name -> routines.computeIfAbsent(name, unknown -> RoutineKeys.of(name, schema)).stream())
                .toList();
        if (called.isEmpty() || called.size() < pattern.routines().size()) {
            return pattern;
        }
        List<Access> accesses = new ArrayList<>(pattern.accesses());
        Map<Integer, Condition> narrowed = new HashMap<>();
        Map<List<Object>, Integer> slots = new HashMap<>();
        Set<TableName> seen = new HashSet<>();
        for (int position = accesses.size() - 1; position >= 0; position--) {
            Access access = accesses.get(position);
            List<RoutineKeys> users = called.stream()
                    .filter(routine -> routine.effects().tables().contains(access.table()))
                    .toList();
            if (seen.add(access.table())
                    && users.size() == 1
                    && access.condition().equals(Condition.ALWAYS)) {
                List<Condition> parts = new ArrayList<>();
                users.get(0).pinnedColumns(access.table()).forEach((column, argument) -> {
                    int slot = slots.computeIfAbsent(
                            List.of(users.get(0), argument), unknown -> FIRST_SLOT + slots.size());
                    parts.add(new Condition.Equal(column, new Operand.Unknown(slot)));
                });
                Condition condition = Condition.and(parts);
                narrowed.put(position, condition);
                accesses.set(position, new Access(access.table(), access.operation(), condition));
            }
        }
        List<QueryPattern.Sample> samples = new ArrayList<>();
        for (QueryPattern.Sample sample : pattern.samples()) {
            List<Condition> conditions = new ArrayList<>(sample.conditions());
            narrowed.forEach(conditions::set);
            samples.add(new QueryPattern.Sample(sample.count(), sample.share(), conditions));
        }
        return new QueryPattern(
                pattern.id(),
                pattern.text(),
                pattern.weight(),
                pattern.meanMillis(),
                pattern.limit(),
                accesses,
                pattern.joins(),
                pattern.routines(),
                samples);
    }
}
