package io.shardwright.router.transaction;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.SqlError;
import org.jspecify.annotations.Nullable;

/** Knows which connection has one client's {@code currval} and {@code lastval}, and why none has any more. */
final class CurrentValues {
    /** The client's latest connection to the home node. */
    private @Nullable NodeConnection holder;

    private boolean used;
    private @Nullable String loss;

    /** @param untouched whether the client is the last to have used the connection */
    void borrowed(NodeConnection connection, boolean home, boolean untouched) {
        boolean own = untouched && connection == holder;
        BackendState state = connection.state();
        if (!own && state.hasSequenceValues()) {
            connection.run("DISCARD SEQUENCES");
            state.sequencesDiscarded();
        }
        if (home) {
            if (!own && used) {
                lost("the session's connection to the home node has been closed or passed on");
            }
            holder = connection;
        }
    }

    void returned(NodeConnection connection) {
        used = connection == holder ? connection.state().hasSequenceValues() : used;
    }

    void lost(String cause) {
        loss = cause;
    }

    /** The client has discarded them itself. */
    void discarded() {
        used = false;
        loss = null;
    }

    /** Gives the cause of a {@code currval} or {@code lastval} that may have failed only here. */
    SqlError explain(SqlError error) {
        return loss != null
                        && error.is(SqlState.NOT_IN_PREREQUISITE_STATE)
                        && error.field(SqlError.ROUTINE).matches("currval_oid|lastval")
                ? SqlError.of(ShardwrightException.refusal(
                        "currval and lastval are not known after " + loss,
                        "Use RETURNING, or read the value from the rows."))
                : error;
    }
}
