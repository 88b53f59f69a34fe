package io.shardwright.router.backend;

import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.wire.SqlError;

/**
 * A session lock on a node that keeps moves from starting. While a connection holds it, the node's shards cannot change,
 * so statements on that connection need no ownership check of their own.
 */
public final class OwnershipLease {
    private OwnershipLease() {}

    /** Takes the lease on a connection that is at rest, unless its node says that moves are going on. */
    public static void acquire(NodeConnection connection) {
        if (!connection.state().isLeased()) {
            connection.query(OwnershipCheckSql.TAKE_LEASE);
            connection.rows().forEach(row -> connection.state().lease(OwnershipState.of(row)));
        }
    }

    /** Lets go of the lock, if need be by closing the connection. */
    public static void release(NodeConnection connection) {
        if (connection.state().isLeased() && connection.isAtRest()) {
            connection.state().lease(null);
            connection.listen(null);
            try {
                connection.query(OwnershipCheckSql.RELEASE_LEASE);
                connection.finishPromptly();
            } catch (SqlError | ShardwrightException e) {
                connection.close();
            }
        }
    }
}
