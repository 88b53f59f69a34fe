package io.shardwright.router.execute;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;

/** What the handlers of one session's statements work with. */
public record SessionParts(
        Services services,
        Client client,
        Settings settings,
        Connections connections,
        Transaction transaction,
        SchemaView schema,
        Executor executor,
        SideEffects sideEffects,
        OwnershipCheck admission) {
    /** Whether a statement is a whole transaction by itself. */
    public boolean isAlone(Request request) {
        return request.last() && transaction.isAbsent();
    }

    /** Runs a query of the router's making as part of a client's statement, with that statement's parameters. */
    public Outcome select(Request request, String query, Formats formats, Answer answer) {
        try {
            return admission.retrying(
                    () -> executor.run(executor.route(executor.inner(request, query, formats)), answer));
        } catch (SqlError e) {
            throw e.withoutPosition();
        }
    }

    /** The home node, in the client's transaction, for a command that takes no snapshot. */
    public NodeConnection joinHome() {
        return transaction.join(transaction.currentHome());
    }
}
