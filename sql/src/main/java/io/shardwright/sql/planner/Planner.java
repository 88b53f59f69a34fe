package io.shardwright.sql.planner;

import io.shardwright.core.schema.TableName;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.RowRights;
import io.shardwright.sql.planner.rewrite.Preparation;
import io.shardwright.sql.planner.write.LookUpValues;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides where and how queries, writes and calls run. It does no I/O. */
public final class Planner {
    private Planner() {}

    /**
     * Where statements of this one's shape go.
     *
     * @throws ShardwrightException with 0A000 if it uses a group that is still being spread
     */
    public static Routing route(Statement statement, PlanningContext context) {
        return Routing.of(statement, context);
    }

    /**
     * The steps that give one PostgreSQL's answer to a statement, which must be valid. Where the statement reads the
     * start of its transaction, they have a gap for it.
     *
     * @throws ShardwrightException with 0A000 if there are no such steps
     */
    public static Plan plan(String sql, PlanningContext context, Arguments arguments) {
        Planning planning = new Planning(context, arguments, Map.of(), StatementPlanner::planPart);
        Analysis analysis = Preparation.apply(planning, sql);
        return LookUpValues.of(analysis, part -> steps(part, context, arguments))
                .orElseGet(() -> givenRights(planning, analysis));
    }

    private static Plan.Steps steps(String sql, PlanningContext context, Arguments arguments) {
        Planning planning = new Planning(context, arguments, Map.of(), StatementPlanner::planPart);
        return new StatementPlanner(planning).finish(Preparation.apply(planning, sql));
    }

    /** Plans for a role that has every right, and has that checked if the plan relies on it. */
    private static Plan givenRights(Planning planning, Analysis analysis) {
        Plan.Steps usual = new StatementPlanner(planning).finish(analysis);
        List<RowRights.Question> questions = planning.questions();
        if (questions.isEmpty()) {
            return usual;
        }
        return new Plan.Deferred("the role's rights", RowRights.lookup(questions), Optional.of(usual), found -> {
            Map<TableName, RowRights> rights = RowRights.answers(questions, found.get(0));
            if (rights.values().stream().allMatch(RowRights.ALL::equals)) {
                return planning.confirm(usual);
            }
            Planning again =
                    new Planning(analysis.context, analysis.constants.arguments(), rights, StatementPlanner::planPart);
            return again.confirm(new StatementPlanner(again).finish(analysis));
        });
    }
}
