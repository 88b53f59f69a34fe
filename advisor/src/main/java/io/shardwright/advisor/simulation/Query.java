package io.shardwright.advisor.simulation;

import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.core.collect.DisjointSets;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** A pattern made ready for simulation. */
public final class Query {
    private final QueryPattern pattern;
    private final boolean assumed;
    private final List<Use> uses = new ArrayList<>();
    private final DisjointSets<Object> equalValues = new DisjointSets<>();

    private record Cell(int access, String field) {}

    Query(QueryPattern pattern, boolean assumed, Profiler profiler) {
        this.pattern = pattern;
        this.assumed = assumed;
        for (int position = 0; position < pattern.accesses().size(); position++) {
            Use use = new Use(pattern, position, profiler);
            uses.add(use);
            for (String field : use.fixedFields()) {
                Conditions.onlyValue(use.access().condition(), field)
                        .filter(Operand.Unknown.class::isInstance)
                        .ifPresent(slot -> equalValues.join(slot, new Cell(use.position(), field)));
            }
        }
        for (QueryPattern.Join join : pattern.joins()) {
            equalValues.join(
                    new Cell(join.leftAccess(), join.leftField()), new Cell(join.rightAccess(), join.rightField()));
        }
    }

    public QueryPattern pattern() {
        return pattern;
    }

    public double weight() {
        return pattern.weight();
    }

    /** Whether the advisor made it up. */
    public boolean assumed() {
        return assumed;
    }

    public List<Use> uses() {
        return uses;
    }

    public List<Use> usesOf(TableName table) {
        return uses.stream().filter(use -> use.table().equals(table)).toList();
    }

    public static double totalWeight(Collection<Query> queries) {
        return queries.stream().mapToDouble(Query::weight).sum();
    }

    /** Whether joins or shared values make the fields of two accesses equal, pair by pair. */
    boolean equates(Use one, List<String> fields, Use other, List<String> otherFields) {
        if (fields.size() != otherFields.size()) {
            return false;
        }
        for (int index = 0; index < fields.size(); index++) {
            if (!equalValues
                    .find(new Cell(one.position(), fields.get(index)))
                    .equals(equalValues.find(new Cell(other.position(), otherFields.get(index))))) {
                return false;
            }
        }
        return true;
    }
}
