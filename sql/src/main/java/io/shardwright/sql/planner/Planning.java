package io.shardwright.sql.planner;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.route.PlanningContext;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The making of one plan. Every rewrite splices text, and the parts that it cuts out are statements in their own right,
 * which come back here to be planned into the same {@link Draft}.
 */
final class Planning {
    /** Each round unfolds one level of views or functions. */
    private static final int MOST_ROUNDS = 40;

    private static final int MOST_UNFOLDED_CHARACTERS = 200_000;

    /** The rewrites that every statement gets, until none applies. */
    private static final List<Function<Analysis, Optional<String>>> PREPARATIONS = List.of(
            SpellOutTables::apply,
            SpellOutDefaults::apply,
            Unfolding::ofWhatNoNodeCanRun,
            PinClock::apply,
            JoinAddressesOnKeys::apply);

    final Draft draft = new Draft();
    private final PlanningContext context;
    private final Arguments arguments;

    Planning(PlanningContext context, Arguments arguments) {
        this.context = context;
        this.arguments = arguments;
    }

    Analysis analyse(String sql) {
        return Analysis.of(sql, context, arguments);
    }

    Analysis prepare(String sql) {
        Analysis analysis = analyse(sql);
        for (int round = 0; ; round++) {
            Analysis current = analysis;
            Optional<String> next = PREPARATIONS.stream()
                    .map(rewrite -> rewrite.apply(current))
                    .flatMap(Optional::stream)
                    .findFirst();
            if (next.isEmpty()) {
                break;
            }
            checkGrowth(round, sql, next.get());
            analysis = analyse(next.get());
        }
        Optional<ShardwrightException> obstacle = analysis.needs().obstacle();
        if (obstacle.isPresent()) {
            throw obstacle.get();
        }
        return analysis;
    }

    private static void checkGrowth(int round, String before, String after) {
        if (round > MOST_ROUNDS
                || (round > PREPARATIONS.size() && after.length() > 20L * before.length() + MOST_UNFOLDED_CHARACTERS)) {
            throw new ShardwrightException(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "The statement's views and functions use sharded tables, and are recursive or nested too deeply.",
                    "Write their queries in the statement itself.");
        }
    }

    /** The plan that gives a prepared statement's answer. */
    Plan.Steps finish(Analysis analysis) {
        plan(analysis, true);
        return draft.finish();
    }

    /** Plans a part of a statement, and gives the step that has its rows. */
    int part(String sql) {
        return plan(prepare(sql), false);
    }

    /** @param last whether its rows are the client's answer */
    int plan(Analysis prepared, boolean last) {
        Analysis analysis = prepared;
        int size = draft.size();
        for (int round = 0; ; round++) {
            try {
                return attempt(analysis, last);
            } catch (Unfolding.Restart restart) {
                checkGrowth(round, prepared.text, restart.text());
                draft.truncate(size);
                analysis = prepare(restart.text());
            }
        }
    }

    private int attempt(Analysis analysis, boolean last) {
        Block root = analysis.root();
        boolean writesInWith =
                root.commonTables().stream().anyMatch(table -> table.body().isWrite());
        boolean writes = root.isWrite() || writesInWith || root.core() instanceof Statement.CallProcedure;
        if (writes
                && !draft.hasWrites()
                && analysis.withStepsEverywhere().onlyNode(analysis.needs()).isPresent()) {
            return draft.add(analysis.write("the whole statement", analysis.needs(), root.sql()));
        }
        RowAddresses.check(analysis);
        if (writesInWith) {
            return SplitWritingCommonTables.apply(this, analysis, last);
        } else if (root.isWrite()) {
            return new WritePlanner(this, analysis).plan();
        } else if (writes) {
            throw ShardwrightException.refusal(
                    "No one node can run this CALL: " + analysis.reason(analysis.needs()) + ".",
                    "Give the key as a constant or a parameter.");
        }
        return new QueryPlanner(this, analysis, last).plan();
    }
}
