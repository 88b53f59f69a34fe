package io.shardwright.sql.ddl;

import io.shardwright.core.schema.StandIns;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The calls by which a migration places a table. They only note a request on the home node, for the router to take. */
public final class PlacementCalls {
    private static final Pattern PROCEDURE = Pattern.compile(
            "shard_by_key|shard_with_parent|make_reference|make_unsharded|renew_copies", Pattern.CASE_INSENSITIVE);

    private PlacementCalls() {}

    public static boolean is(Statement.CallProcedure statement) {
        Name name = statement.call().name();
        return name.schema().equals(Optional.of(StandIns.SCHEMA))
                && PROCEDURE.matcher(name.simple()).matches();
    }

    /** Whether a statement may make one. A function's definition that mentions one does not. */
    public static boolean mayBeIn(Statement statement, DdlPlan plan) {
        boolean runs = statement instanceof Statement.Do || statement instanceof Statement.CallProcedure;
        return Stream.concat(plan.after().stream(), Stream.of(runs ? plan.home() : ""))
                .anyMatch(PROCEDURE.asPredicate());
    }

    static DdlPlan plan(String sql, DdlContext context) {
        Effects effects = context.effects(sql);
        ConstraintRules.refusePartialView("This call", context.reachesShards(effects), "Give it constants.");
        return new DdlPlan(List.of(), sql, Optional.empty(), List.of(), Optional.empty(), false, false, effects);
    }
}
