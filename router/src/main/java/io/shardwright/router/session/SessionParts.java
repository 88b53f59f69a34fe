package io.shardwright.router.session;

import io.shardwright.router.execute.Admission;
import io.shardwright.router.execute.Answer;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.execute.Outcome;
import io.shardwright.router.execute.Request;
import io.shardwright.router.execute.SchemaView;
import io.shardwright.router.execute.SideEffects;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Settings;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;

/** What the handlers of one session's statements work with. */
record SessionParts(
        Services services,
        Client client,
        Settings settings,
        Connections connections,
        Transaction transaction,
        SchemaView schema,
        Executor executor,
        SideEffects sideEffects,
        Admission admission) {
    /** Whether a statement is a whole transaction by itself. */
    boolean isAlone(Request request) {
        return request.last() && transaction.isAbsent();
    }

    /** Runs a query of the router's making as part of a client's statement, with that statement's parameters. */
    Outcome select(Request request, String query, Formats formats, Answer answer) {
        try {
            return admission.retrying(
                    () -> executor.run(executor.route(executor.inner(request, query, formats)), answer));
        } catch (SqlError e) {
            throw e.withoutPosition();
        }
    }

    /** The home node, in the client's transaction, for a command that takes no snapshot. */
    NodeConnection joinHome() {
        return transaction.join(transaction.currentHome());
    }
}
