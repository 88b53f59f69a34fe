package io.shardwright.sql.planner.read;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.route.Needs;
import java.util.Optional;

/** Plans a query by the first of the rewrites that applies, in order of how little they move. */
public record QueryPlanner(Planning planning, Analysis analysis, boolean last) {
    public int plan() {
        Optional<String> sharing = LockReferenceRows.apply(planning, analysis);
        if (sharing.isPresent()) {
            return planning.plan(sharing.get(), last);
        }
        Optional<Integer> step = onNodes(analysis);
        if (step.isPresent()) {
            return step.get();
        } else if (!analysis.root().locking().isEmpty()) {
            String shipped = LockRows.shipInputs(planning, analysis);
            return onNodes(planning.analyse(shipped).withStepsEverywhere()).orElseThrow(LockRows::refusal);
        }
        return PlaceCalls.apply(planning, analysis).orElseGet(() -> {
            Remainder remainder = new Remainder(analysis, planning.builder);
            GatherReads gather = new GatherReads(planning, remainder, Needs::readsTables, false);
            gather.inside(analysis.root());
            gather.finish();
            return onHome(remainder.sql(), analysis.needs().readAccess());
        });
    }

    /** Runs the whole query on the nodes, but perhaps for its DISTINCT, ORDER BY and LIMIT. */
    private Optional<Integer> onNodes(Analysis query) {
        Block root = query.root();
        Needs needs = query.needs();
        // The last step runs after the statement's writes, which it must not see.
        boolean mayEnd = !last || !planning.builder.hasWrites();
        if (query.onlyNode(needs).isPresent() || query.colocation.ofResult(root).isPresent()) {
            int step = planning.builder.add(query.read("the whole query", needs, query.nodes(needs), root.sql()));
            return Optional.of(mayEnd ? step : onHome("SELECT * FROM " + query.rowsOf(step), Step.Access.READ));
        }
        if (SplitOrdering.of(query, root).isEmpty()) {
            return Optional.empty();
        }
        int size = planning.builder.size();
        Optional<Integer> step = merged(
                LockInOrder.apply(planning, query)
                        .map(rest -> planning.analyse(rest).withStepsEverywhere())
                        .orElse(query),
                mayEnd);
        if (step.isEmpty()) {
            planning.builder.truncate(size);
        }
        return step;
    }

    private Optional<Integer> merged(Analysis query, boolean mayEnd) {
        Block root = query.root();
        Optional<SplitOrdering> split = SplitOrdering.of(query, root);
        return split.filter(any -> last && mayEnd)
                .flatMap(SplitOrdering::mergedByRouter)
                .map(planning.builder::add)
                .or(() -> split.filter(any -> Shipping.keepsTypes(query, root))
                        .flatMap(ordering -> ordering.finishedOnHome(planning.builder))
                        .map(sql -> onHome(sql, Step.Access.READ)));
    }

    private int onHome(String sql, Step.Access access) {
        return planning.builder.add(analysis.onHome("the rest", access, sql));
    }
}
