package io.shardwright.advisor.simulation;

import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.core.schema.TableName;
import java.util.List;

/** One access of one pattern, with what is known of its values. It is compared by identity, to key caches. */
public final class Use {
    private static final double RANGE_SELECTIVITY = 0.05;
    private static final double GOLDEN_RATIO = 1.618033988749895;

    private final int position;
    private final double phase;
    private final Access access;
    private final Condition template;
    private final List<Seen> seen;
    private final int loggedRuns;
    private final double rows;
    private final List<String> fixedFields;

    /** A condition with real values, which stands for a share of the pattern's runs. */
    public record Seen(Condition condition, double share, int count) {}

    Use(QueryPattern pattern, int position, Profiler profiler) {
        this.position = position;
        this.phase = (pattern.id() + 2) * GOLDEN_RATIO % 1;
        this.access = pattern.accesses().get(position);
        List<QueryPattern.Sample> samples = pattern.samples();
        this.loggedRuns = pattern.tellingRuns();
        this.seen = pattern.realSamples().stream()
                .map(sample -> new Seen(sample.conditions().get(position), sample.share(), sample.count()))
                .toList();
        this.template = samples.isEmpty()
                ? access.condition()
                : samples.get(0).conditions().get(position);
        this.fixedFields = Conditions.fixedFields(access.condition());
        TableProfile table = profiler.table(access.table());
        this.rows = inserts() ? 1 : table.rows() * selectivity(access.condition(), table);
    }

    private static double selectivity(Condition condition, TableProfile table) {
        if (condition instanceof Condition.And and) {
            return and.parts().stream()
                    .mapToDouble(part -> selectivity(part, table))
                    .reduce(1, (left, right) -> left * right);
        }
        if (condition instanceof Condition.Or or) {
            double sum = or.parts().stream()
                    .mapToDouble(part -> selectivity(part, table))
                    .sum();
            return Math.min(1, sum);
        }
        if (condition instanceof Condition.Range range) {
            return range.low() != null && range.high() != null ? RANGE_SELECTIVITY : Math.sqrt(RANGE_SELECTIVITY);
        }
        return 1 / table.distinctValues(((Condition.Equal) condition).field());
    }

    /** Its place among its pattern's accesses. */
    public int position() {
        return position;
    }

    public Access access() {
        return access;
    }

    public TableName table() {
        return access.table();
    }

    public boolean inserts() {
        return access.operation() == Operation.INSERT;
    }

    public boolean writes() {
        return access.operation().writes();
    }

    /** The fields that it compares for equality. */
    public List<String> fixedFields() {
        return fixedFields;
    }

    /** Whether it is an update that may give one of these fields a new value. */
    public boolean changes(List<String> fields) {
        return access.operation() == Operation.UPDATE && fields.stream().anyMatch(access.changedFields()::contains);
    }

    /** The runs whose values are taken as real. The values of the others are drawn from the table's rows. */
    public List<Seen> seen() {
        return seen;
    }

    /** The size of the sample behind {@link #seen}; 0 if the user gave its shares. */
    public int loggedRuns() {
        return loggedRuns;
    }

    /** The shape of the runs whose values are drawn. Its own values are examples. */
    Condition template() {
        return template;
    }

    /** Where, from 0 to 1, its draws lie within their steps. It differs by pattern, so that their errors do not add up. */
    double phase() {
        return phase;
    }

    /** A guess at the rows that match. */
    double rows() {
        return rows;
    }
}
