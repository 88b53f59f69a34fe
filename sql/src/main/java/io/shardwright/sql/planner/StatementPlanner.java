package io.shardwright.sql.planner;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.RowAddresses;
import io.shardwright.sql.planner.read.MovedRowsCheck;
import io.shardwright.sql.planner.read.QueryPlanner;
import io.shardwright.sql.planner.rewrite.Preparation;
import io.shardwright.sql.planner.rewrite.Unfolding;
import io.shardwright.sql.planner.write.CarriedValues;
import io.shardwright.sql.planner.write.ReadAhead;
import io.shardwright.sql.planner.write.SplitWritingCommonTables;
import io.shardwright.sql.planner.write.WritePlanner;
import io.shardwright.sql.syntax.Statement;

/** Hands a statement, and each part that is cut out of it, to the planner for reads or to that for writes. */
record StatementPlanner(Planning planning) {
    static int planPart(Planning planning, String sql, boolean last) {
        return new StatementPlanner(planning).plan(Preparation.apply(planning, sql), last);
    }

    /** The plan that gives a prepared statement's answer. */
    Plan.Steps finish(Analysis analysis) {
        plan(analysis, true);
        return planning.builder.finish(this::schedule);
    }

    /** A query that reads tables gets the statement's snapshot, and one that locks runs on one node after another. */
    private PlanBuilder.Pending schedule(PlanBuilder.Pending step) {
        if (step.turns() == Step.Turns.BACK_OFF) {
            // It may have to run again, which a portal cannot.
            return step;
        }
        Analysis query = planning.analyse(step.anySql());
        boolean locks = query.bindings.blocks().stream()
                .anyMatch(block -> !block.locking().isEmpty());
        PlanBuilder.Pending result = step.access() == Step.Access.READ ? step : step.taking(Step.Turns.BY_NODE);
        // A function that writes takes snapshots of its own.
        boolean shares = step.access() == Step.Access.READ
                ? query.needs().readsTables()
                : locks || query.bindings.sources().stream().anyMatch(source -> source.kind() == Source.Kind.TABLE);
        if (shares || !(step.combine() instanceof Combine.Merge)) {
            result = result.inSnapshot();
        }
        return locks && step.movedRows().isEmpty() ? result.watching(MovedRowsCheck.of(query)) : result;
    }

    /** @param last whether its rows are the client's answer */
    private int plan(Analysis prepared, boolean last) {
        Analysis analysis = prepared;
        int size = planning.builder.size();
        for (int round = 0; ; round++) {
            try {
                return attempt(analysis, last);
            } catch (Unfolding.Restart restart) {
                Preparation.checkGrowth(round, prepared.text, restart.text());
                planning.builder.truncate(size);
                analysis = Preparation.apply(planning, restart.text());
            }
        }
    }

    private int attempt(Analysis analysis, boolean last) {
        int step = attemptInPlace(
                CarriedValues.spellOutStars(analysis).map(planning::analyse).orElse(analysis), last);
        PlanBuilder.Pending write = planning.builder.get(step);
        // Where a lookup has chosen the node, the rows must be those of the lookup's snapshot.
        boolean alone = last
                && planning.builder.size() == 1
                && write.nodes().size() == 1
                && !analysis.constants.arguments().restOnLookups();
        if (write.access() != Step.Access.WRITE || alone || writesInWith(analysis.root())) {
            return step;
        }
        return ReadAhead.add(planning, planning.builder.remove(step));
    }

    private static boolean writesInWith(Block root) {
        return root.commonTables().stream().anyMatch(table -> table.body().isWrite());
    }

    private int attemptInPlace(Analysis analysis, boolean last) {
        Block root = analysis.root();
        boolean writesInWith = writesInWith(root);
        boolean writes = root.isWrite() || writesInWith || root.core() instanceof Statement.CallProcedure;
        if (writes
                && !planning.builder.hasWrites()
                && analysis.withStepsEverywhere().onlyNode(analysis.needs()).isPresent()) {
            return planning.builder.add(analysis.write("the whole statement", analysis.needs(), root.sql()));
        }
        RowAddresses.check(analysis);
        if (writesInWith) {
            return SplitWritingCommonTables.apply(planning, analysis, last);
        } else if (root.isWrite()) {
            return new WritePlanner(planning, analysis, root).plan();
        } else if (writes) {
            throw ShardwrightException.refusal(
                    "No one node can run this CALL: " + analysis.reason(analysis.needs()) + ".",
                    "Give the key as a constant or a parameter.");
        }
        return new QueryPlanner(planning, analysis, last).plan();
    }
}
