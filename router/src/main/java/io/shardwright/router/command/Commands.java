package io.shardwright.router.command;

import io.shardwright.router.copy.CopyIn;
import io.shardwright.router.copy.CopyOut;
import io.shardwright.router.ddl.IndexDdl;
import io.shardwright.router.ddl.LockQueue;
import io.shardwright.router.ddl.SchemaChange;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.function.Supplier;

/** Hands each statement that is not a query or a write to the handler for its kind. */
public record Commands(
        Transaction transaction,
        SchemaView schema,
        Timeouts timeouts,
        LockQueue lockQueue,
        SideEffects sideEffects,
        SchemaChange schemaChange,
        TransactionCommands transactions,
        Cursors cursors,
        PreparedStatements prepared,
        StateCommands state,
        Explain explain,
        CopyIn copyIn,
        CopyOut copyOut,
        UtilityStatements utilities) {
    public Outcome run(Request given, Answer answer) {
        Request request = adapt(given);
        Statement statement = request.sql().statement();
        if (statement instanceof TransactionCommand.SetConstraints command) {
            // It may fire deferred triggers, which go by the settings of this moment.
            return resuming(() -> {
                sideEffects.foreignKeys().before(command);
                return new Outcome.Done(transactions.run(request, command));
            });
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
            return run(request, command, answer);
        }
        if (statement instanceof Statement.Explain command) {
            return explain.run(request, command, answer);
        }
        if (statement instanceof Statement.Copy copy) {
            return copy.from() ? copyIn.run(request.sql(), copy) : copyOut.run(request, copy);
        }
        sideEffects.keys().beforeUtility(request.sql());
        return utilities.run(request, answer);
    }

    /** Rewrites a statement that holds a query, if a column is being rolled out. */
    private Request adapt(Request request) {
        Statement statement = request.sql().statement();
        if (statement instanceof Statement.Copy
                || statement instanceof Statement.Explain
                || statement instanceof Statement.CreateTableAs
                || statement instanceof SessionCommand.Declare) {
            schema.refresh();
            return schema.adapt(request);
        }
        return request;
    }

    private Outcome run(Request request, SessionCommand command, Answer answer) {
        if (command instanceof SessionCommand.Prepare prepare) {
            prepared.prepare(request.sql(), prepare);
            return new Outcome.Done("PREPARE");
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

    /** Runs work that goes on with an earlier statement, as a fetch does. */
    public Outcome resuming(Supplier<Outcome> work) {
        return timeouts.limit(() -> sideEffects.settings().resuming(work));
    }

    /** Precedes every commit. If it throws, the transaction has been rolled back. */
    public void committing() {
        try {
            if (sideEffects.foreignKeys().committing()) {
                schemaChange.note();
                IndexDdl.enforceUniqueKeys(sideEffects.indexes());
            }
        } catch (RuntimeException e) {
            transaction.rollBack();
            throw e;
        }
        schemaChange.committing();
        timeouts.committing();
    }
}
