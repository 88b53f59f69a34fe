package io.shardwright.router.session;

import io.shardwright.router.command.Commands;
import io.shardwright.router.command.PgDump;
import io.shardwright.router.command.PreparedStatements;
import io.shardwright.router.command.TransactionCommands;
import io.shardwright.router.ddl.LockQueue;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.execute.CachedReads;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.execute.Metering;
import io.shardwright.router.forward.Batch;
import io.shardwright.router.ownership.StatementRetry;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.tenant.TenantTurn;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.ddl.PlacementCalls;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.function.Supplier;

/**
 * Runs a statement under its timeout and retries, and ends the implicit transaction after the last. A query or write is
 * routed and sent by the {@link Executor}, unless the result cache has its answer. Any other statement goes to
 * {@link Commands}.
 */
record Dispatcher(
        Transaction transaction,
        Connections connections,
        Settings settings,
        Timeouts timeouts,
        StatementRetry retry,
        TenantTurn turn,
        LockQueue lockQueue,
        SideEffects sideEffects,
        Executor executor,
        Metering metering,
        CachedReads cache,
        PreparedStatements prepared,
        Commands commands) {
    /** Runs a statement. If it is the last, the outcome is known only once its implicit transaction has committed. */
    Outcome run(Request request, Answer answer) {
        TransactionCommands.checkUsable(transaction, request.sql());
        Supplier<Outcome> statement = () -> retry.run(request, () -> dispatch(request, answer));
        Outcome outcome = isTransactionCommand(request) ? statement.get() : timeouts.limit(statement);
        if (request.last()) {
            endImplicit();
        }
        return outcome;
    }

    private static boolean isTransactionCommand(Request request) {
        return !request.sql().beginsAsQuery() && request.sql().statement() instanceof TransactionCommand;
    }

    /** Goes on with a portal, which to PostgreSQL is one more statement. */
    Outcome resume(Outcome.Suspended rest, int maxRows, Answer answer) {
        return commands.resuming(() -> rest.resume(maxRows, answer));
    }

    Batch newBatch(Request first) {
        return new Batch(connections, first, sideEffects::afterWrites);
    }

    /** Runs a batch, which a change of the schema treats as one statement. */
    void run(Batch batch) {
        TransactionCommands.checkUsable(transaction, batch.first().sql());
        retry.run(batch.first(), () -> {
            batch.run((request, answer) ->
                    timeouts.limit(() -> StatementRetry.retrying(() -> dispatch(request, answer))));
            return new Outcome.Done("");
        });
    }

    void endImplicit() {
        if (transaction.status() == Transaction.Status.IDLE) {
            commands.committing();
            transaction.commit();
        }
    }

    private Outcome dispatch(Request request, Answer answer) {
        turn.takeForRole(request.sql());
        if (request.sql().beginsAsQuery()
                || (request.sql().statement() instanceof Statement.CallProcedure call && !PlacementCalls.is(call))) {
            Route route = executor.tryRoute(PgDump.hideInternals(request, settings));
            if (route != null && lockQueue.await(route)) {
                return dispatch(request, answer);
            }
            if (answer instanceof Batch.Place place) {
                answer = place.answerFor(route);
            }
            if (route != null) {
                return execute(route, answer);
            }
        }
        sideEffects.settings().prepare(request);
        return request.sql().statement() instanceof SessionCommand.Execute execute
                ? dispatch(prepared.bind(request, execute), answer)
                : commands.run(request, answer);
    }

    private Outcome execute(Route route, Answer answer) {
        sideEffects.settings().prepare(route);
        Metering.Sample sample = metering.begin(route);
        Outcome outcome = null;
        try {
            Outcome cached = cache.tryRun(route, answer);
            outcome = cached != null ? cached : executor.run(route, answer);
            return outcome;
        } finally {
            if (sample != null) {
                metering.end(route, sample, outcome != null);
            }
        }
    }
}
