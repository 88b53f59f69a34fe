package io.shardwright.router.transaction;

import static java.util.Objects.requireNonNullElse;

import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.SqlError;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How other threads stop a client's statement: for a cancel request, a timeout, a deadlock or a schema change. */
public final class Cancellation {
    private final Supplier<Stream<NodeConnection>> inUse;
    private volatile @Nullable SqlError interruption;
    private boolean shielded;

    /** @param inUse gives the client's connections, which change only under this object's lock */
    Cancellation(Supplier<Stream<NodeConnection>> inUse) {
        this.inUse = inUse;
    }

    /** Stops the client's statement, if it has one running, with this error. Any thread may call this. */
    public synchronized void interrupt(SqlError reason) {
        if (!shielded) {
            interruption = reason;
            cancelBusy();
        }
    }

    /** As {@link #interrupt}, but another reason that has come stands. */
    public synchronized void interruptUnlessInterrupted(SqlError reason) {
        interrupt(requireNonNullElse(interruption, reason));
    }

    /** Takes back an interruption that has come too late, or has done its work, and says whether it was the latest. */
    public synchronized boolean withdraw(SqlError reason) {
        boolean latest = reason.equals(interruption);
        interruption = latest ? null : interruption;
        return latest;
    }

    /** Throws an interruption that has come, and ignores any later one until the transaction has ended. */
    synchronized void shield() {
        checkInterruption();
        shielded = true;
    }

    /** Breaks every connection, so that the client's thread stops waiting. Any thread may call this. */
    public synchronized void sever() {
        inUse.get().forEach(NodeConnection::close);
    }

    void cancelBusy() {
        inUse.get().filter(NodeConnection::isBusy).forEach(NodeConnection::cancel);
    }

    /** Forgets an interruption that came while nothing ran. */
    public void clearInterruption() {
        interruption = null;
    }

    /** Fails the statement if it was interrupted at a moment when no node could notice. */
    public void checkInterruption() {
        SqlError reason = interruption;
        if (reason != null) {
            throw reason;
        }
    }

    synchronized void unshield() {
        shielded = false;
    }

    /** The reason for an interruption, if this error is a node's answer to one; otherwise the error itself. */
    SqlError explain(SqlError error) {
        SqlError reason = interruption;
        return reason != null && error.is(SqlState.QUERY_CANCELED) ? reason : error;
    }
}
