package io.shardwright.router.backend;

import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.wire.SqlError;

/** Quiet mode, in which a connection holds a lock that keeps moves from starting, and so needs no guard. */
public final class OwnershipLease {
    private OwnershipLease() {}

    /** Makes a connection that is at rest quiet, unless its node says that moves are going on. */
    public static void enter(NodeConnection connection) {
        if (connection.residue().quiet == null) {
            connection.query(OwnershipCheckSql.ENTER_QUIET);
            connection.rows().forEach(row -> connection.residue().quiet = OwnershipState.of(row));
        }
    }

    /** Lets go of the lock, if need be by closing the connection. */
    public static void leave(NodeConnection connection) {
        if (connection.residue().quiet != null && connection.isAtRest()) {
            connection.residue().quiet = null;
            connection.listen(null);
            try {
                connection.query(OwnershipCheckSql.LEAVE_QUIET);
                connection.finishPromptly();
            } catch (SqlError | ShardwrightException e) {
                connection.close();
            }
        }
    }
}
