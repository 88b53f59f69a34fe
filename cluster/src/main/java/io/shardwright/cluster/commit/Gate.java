package io.shardwright.cluster.commit;

/**
 * The readers' side of the gate, which keeps a read of several nodes from seeing half a commit.
 *
 * <p>A reader sends {@link #HOLD} to each node in node order, on connections of the router's role that do nothing else;
 * takes its snapshot on each; and sends {@link #RELEASE}. If {@code HOLD} fails with {@link #BUSY}, it releases every
 * gate and tries again: while it waits, commits queue behind it, and one of those may be what it waits for.
 */
public final class Gate {
    public static final String HOLD = "BEGIN; SET LOCAL lock_timeout = '100ms';"
            + " SET LOCAL idle_in_transaction_session_timeout = '2s'; LOCK TABLE shardwright.gate IN SHARE MODE";

    /** If this fails, the gate may have been lost before the snapshots were taken, and they must not be used. */
    public static final String RELEASE = "ROLLBACK";

    /** The SQLSTATE with which {@link #HOLD} gives up. */
    public static final String BUSY = "55P03";

    private Gate() {}
}
