package io.shardwright.router.session;

import io.shardwright.router.command.Cursors;
import io.shardwright.router.command.Explain;
import io.shardwright.router.command.LargeObjects;
import io.shardwright.router.command.PgDump;
import io.shardwright.router.command.PreparedStatements;
import io.shardwright.router.command.StateCommands;
import io.shardwright.router.command.TransactionCommands;
import io.shardwright.router.command.UtilityStatements;
import io.shardwright.router.copy.CopyIn;
import io.shardwright.router.copy.CopyOut;
import io.shardwright.router.ddl.LockQueue;
import io.shardwright.router.execute.CachedReads;
import io.shardwright.router.execute.Metering;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.forward.Batch;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.tenant.TenantTurn;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.function.Supplier;

/** Hands each statement to the handler for its kind, and ends the implicit transaction after the last. */
final class Dispatcher {
    private final SessionParts parts;
    private final Transaction transaction;
    private final TransactionCommands transactions;
    private final Cursors cursors;
    private final PreparedStatements prepared;
    private final StateCommands state;
    private final Explain explain;
    private final Metering metering;
    private final TenantTurn turn;
    private final Timeouts timeouts;
    private final LockQueue lockQueue;
    private final UtilityStatements utilities;

    Dispatcher(SessionParts parts, CachedReads reads, TenantTurn turn, Timeouts timeouts) {
        this.timeouts = timeouts;
        this.turn = turn;
        this.parts = parts;
        transaction = parts.transaction();
        transactions = new TransactionCommands(parts);
        cursors = new Cursors(parts);
        prepared = new PreparedStatements(parts, cursors, this::beforeDescribing);
        state = new StateCommands(parts, prepared);
        explain = new Explain(parts.executor(), prepared, reads);
        metering = new Metering(parts.services().meter(), reads, parts.executor(), parts.schema());
        utilities = new UtilityStatements(parts);
        lockQueue = new LockQueue(
                parts.services().schema(), parts.schema(), parts.admission(), parts.connections(), parts.settings());
    }

    private void beforeDescribing(Sql sql) {
        timeouts.limit(() -> {
            lockQueue.awaitDescription(sql);
            return sql;
        });
    }

    PreparedStatements prepared() {
        return prepared;
    }

    Cursors cursors() {
        return cursors;
    }

    boolean isListening() {
        return state.isListening();
    }

    /** Runs a statement. If it is the last, the outcome is known only once its implicit transaction has committed. */
    Outcome run(Request request, Answer answer) {
        TransactionCommands.checkUsable(transaction, request.sql());
        Supplier<Outcome> statement =
                () -> parts.admission().run(request, parts.client()::answered, () -> dispatch(request, answer));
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
        return resuming(() -> rest.resume(maxRows, answer));
    }

    private Outcome resuming(Supplier<Outcome> work) {
        return timeouts.limit(() -> parts.sideEffects().settings().resuming(work));
    }

    Batch newBatch(Request first) {
        return new Batch(parts.connections(), first, parts.sideEffects()::afterHeldWrites);
    }

    /** Runs a batch, which a change of the schema treats as one statement. */
    void run(Batch batch) {
        OwnershipCheck admission = parts.admission();
        TransactionCommands.checkUsable(transaction, batch.first().sql());
        admission.run(batch.first(), parts.client()::answered, () -> {
            batch.run((request, answer) -> timeouts.limit(() -> admission.retrying(() -> dispatch(request, answer))));
            return new Outcome.Done("");
        });
    }

    void endImplicit() {
        if (transaction.status() == Transaction.Status.IDLE) {
            committing();
            transaction.commit();
        }
    }

    private void committing() {
        utilities.committing();
        timeouts.committing();
    }

    void ended(boolean committed) {
        lockQueue.ended();
        cursors.ended();
        utilities.ended(committed);
    }

    private Outcome dispatch(Request request, Answer answer) {
        turn.takeForRole(request.sql());
        if (request.sql().beginsAsQuery() || request.sql().statement() instanceof Statement.CallProcedure) {
            Route route = parts.executor().tryRoute(PgDump.hideInternals(request, parts.settings()));
            if (route != null && lockQueue.await(route)) {
                return dispatch(request, answer);
            }
            if (answer instanceof Batch.Place place) {
                answer = place.answerFor(route);
            }
            if (route != null) {
                parts.sideEffects().settings().prepare(route);
                return metering.run(route, answer);
            }
        }
        parts.sideEffects().settings().prepare(request);
        Statement statement = request.sql().statement();
        if (statement instanceof Statement.Copy
                || statement instanceof Statement.Explain
                || statement instanceof Statement.CreateTableAs
                || statement instanceof SessionCommand.Declare) {
            parts.schema().refresh();
            request = parts.schema().adapt(request);
            statement = request.sql().statement();
        }
        if (statement instanceof TransactionCommand.SetConstraints command) {
            return setConstraints(request, command);
        }
        if (statement instanceof TransactionCommand command) {
            if (command instanceof TransactionCommand.Commit && transaction.status() != Transaction.Status.FAILED) {
                committing();
            }
            return new Outcome.Done(transactions.run(request, command));
        }
        if (statement instanceof SessionCommand.Declare || !(statement instanceof SessionCommand)) {
            lockQueue.mayUseAnything();
        }
        if (statement instanceof SessionCommand command) {
            return dispatch(request, command, answer);
        }
        if (statement instanceof Statement.Explain command) {
            return explain.run(request, command, answer);
        }
        if (statement instanceof Statement.Copy copy) {
            return copy.from() ? new CopyIn(parts, request, copy).run() : new CopyOut(parts, request, copy).run();
        }
        parts.sideEffects().keys().beforeUtility(request.sql());
        return utilities.run(request, answer);
    }

    /** It may fire deferred triggers, which go by the settings of this moment. */
    private Outcome setConstraints(Request request, TransactionCommand.SetConstraints command) {
        return resuming(() -> new Outcome.Done(transactions.run(request, command)));
    }

    private Outcome dispatch(Request request, SessionCommand command, Answer answer) {
        if (command instanceof SessionCommand.Prepare prepare) {
            prepared.prepare(request.sql(), prepare);
            return new Outcome.Done("PREPARE");
        }
        if (command instanceof SessionCommand.Execute execute) {
            return dispatch(prepared.bind(request, execute), answer);
        }
        if (command instanceof SessionCommand.Deallocate deallocate) {
            prepared.deallocate(deallocate.name());
            return new Outcome.Done(deallocate.name() == null ? "DEALLOCATE ALL" : "DEALLOCATE");
        }
        if (command instanceof SessionCommand.Declare declare) {
            return cursors.declare(request, declare);
        }
        if (command instanceof SessionCommand.Fetch fetch) {
            return resuming(() -> cursors.fetch(request, fetch, answer));
        }
        if (command instanceof SessionCommand.Close close) {
            return cursors.close(request, close);
        }
        return state.run(request, command, answer);
    }

    void callFunction() {
        LargeObjects.call(parts);
        endImplicit();
    }
}
