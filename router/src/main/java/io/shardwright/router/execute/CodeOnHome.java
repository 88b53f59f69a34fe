package io.shardwright.router.execute;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.BorrowedRows;
import io.shardwright.router.effects.HomeTrial;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.HeldRows;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Effect;
import java.util.List;
import java.util.function.Supplier;

/**
 * Runs a statement on the home node although its code may use sharded tables: in a {@link HomeTrial} if the code cannot
 * be analysed, and with {@link BorrowedRows} if it only reads. The client gets its answer once that has ended.
 */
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

    /** Whether it can run so, if it has no plan. The rollback of the rows would also release an advisory lock. */
    static boolean canBorrow(Route route, PlanningContext context) {
        return route.onlyReads()
                && !route.has(Effect.READS_NOW)
                && !BorrowedRows.among(route.routing().code().reads(), context.layout())
                        .isEmpty()
                && !CodeAnalysis.of(context.schema())
                        .text(route.request().sql().text(), context.searchPath())
                        .has(Trait.ADVISORY_LOCKS);
    }

    Outcome run(Route planned, Answer answer) {
        String node = transaction.home();
        Route route = new Route(planned.request(), planned.routing(), planned.arguments(), node);
        try (GatherBudget.Account account = budget.open()) {
            HeldRows held = new HeldRows(answer, account::spend);
            Outcome outcome = executor.accessing(route, () -> send(route, node, held));
            return held.release((Outcome.Done) outcome, route.request().maxRows());
        }
    }

    private Outcome send(Route route, String node, Answer answer) {
        List<String> reached = route.has(Effect.RUNS_ON_TRIAL)
                ? List.of(node)
                : schema.context().layout().nodes();
        reached.forEach(each -> transaction.tracer().sent(each, null));
        sideEffects.verifyOwnership(route, node);
        ownership.verify(List.of(node));
        NodeConnection home = transaction.joinForRows(node, route.writes());
        sideEffects.before(route, home);
        Supplier<Outcome> statement = () -> executor.forward(route.request().withAllRows(), home, answer);
        Outcome outcome = route.has(Effect.RUNS_ON_TRIAL)
                ? new HomeTrial(schema.context(), home).run(statement)
                : new BorrowedRows(sideEffects.indexes())
                        .during(
                                BorrowedRows.among(
                                        route.routing().tables().reads(),
                                        schema.context().layout()),
                                statement);
        sideEffects.after(route);
        return outcome;
    }
}
