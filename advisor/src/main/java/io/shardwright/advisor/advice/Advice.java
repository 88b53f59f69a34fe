package io.shardwright.advisor.advice;

import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.core.design.Design;
import java.util.List;
import java.util.Optional;

/**
 * All that the advisor found. Every output is a rendering of this and computes nothing more. Shares run from 0 to 1.
 *
 * @param source where the data came from, with no password
 * @param recommended the best design
 * @param interim the best design that {@code apply} accepts, if the recommended one needs changes to the schema first
 * @param current present for a running cluster that has sharded tables
 * @param alternatives other designs that were simulated, best first
 * @param tables largest first
 * @param workload as it was read; it has no patterns if the advice rests on an assumed one
 * @param notes sentences on what was assumed, estimated or unknown
 */
public record Advice(
        String source,
        Target target,
        int nodes,
        Proposal recommended,
        Optional<Proposal> interim,
        Optional<CurrentDesign> current,
        List<Proposal> alternatives,
        List<TableAdvice> tables,
        List<PlacementComparison> placements,
        List<Script> scripts,
        Workload workload,
        List<String> notes) {
    public static final long FEW_ROWS = 1_000;

    /** The design to write to a file: one that {@code apply} accepts, if there is any worth applying. */
    public Design applicableDesign() {
        return interim.orElse(recommended).design();
    }

    /** The tables for which keys were judged. */
    public List<TableAdvice> judgedTables() {
        return tables.stream().filter(table -> !table.candidates().isEmpty()).toList();
    }

    /** Whether no table has enough rows to need sharding, or to say much of its keys. */
    public boolean isTiny() {
        return tables.stream().allMatch(table -> table.rows() < FEW_ROWS);
    }

    /** The commands that carry out the recommendation on another system, such as "MongoDB" or "Citus". */
    public record Script(String system, List<String> lines) {}
}
