package io.shardwright.router.execute;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.HomeTrial;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Effect;
import java.util.List;

/** Runs a statement whose code cannot be analysed in a {@link HomeTrial}, and answers only once it has passed. */
record CodeOnHome(
        Executor executor,
        Transaction transaction,
        SchemaView schema,
        OwnershipCheck ownership,
        SideEffects sideEffects,
        GatherBudget budget) {

    static boolean suits(Route route, PlanningContext context) {
        return route.node() == null
                && route.has(Effect.RUNS_ON_TRIAL)
                && !CodeAnalysis.of(context.schema()).mayOpenSessions();
    }

    Outcome run(Route planned, Answer answer) {
        String node = transaction.home();
        Route route = new Route(planned.request(), planned.routing(), planned.arguments(), node);
        try (GatherBudget.Account account = budget.open()) {
            HeldAnswer held = new HeldAnswer(answer, account);
            Outcome outcome = executor.accessing(route, () -> send(route, node, held));
            return held.release((Outcome.Done) outcome, route.request().maxRows());
        }
    }

    private Outcome send(Route route, String node, Answer answer) {
        transaction.tracer().sent(node, null);
        sideEffects.verifyOwnership(route, node);
        ownership.verify(List.of(node));
        NodeConnection home = transaction.joinForRows(node, route.writes());
        sideEffects.before(route, home);
        Outcome outcome = new HomeTrial(schema.context(), home)
                .run(() -> executor.forward(route.request().withAllRows(), home, answer));
        sideEffects.after(route);
        return outcome;
    }
}
