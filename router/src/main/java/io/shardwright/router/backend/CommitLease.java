package io.shardwright.router.backend;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.Barrier;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A router's two leases on one node's {@link Barrier}. Under the first nothing is prepared there, so no statement has a
 * commit to wait for. Under the second no reader holds the barrier, so no commit has to pass it.
 */
public final class CommitLease {
    private static final long NANOS = Barrier.LEASE.toNanos();
    private static final long PASS_NANOS = Barrier.PASS_LEASE.toNanos();

    private volatile long end = System.nanoTime();
    private volatile long passEnd = end;
    private volatile long nextPassRequest = end;
    private volatile long lastCommit = end;

    CommitLease() {}

    public boolean isHeld() {
        return System.nanoTime() - end < 0;
    }

    /**
     * Makes a connection's next request wait for the prepared transactions that overlap what it reads, unless the lease
     * says that there are none. The node's answer renews the lease.
     *
     * @return whether it has queued anything
     */
    public boolean awaitCommits(NodeConnection connection, Supplier<AccessSet> read) {
        if (isHeld()) {
            return false;
        }
        long asked = System.nanoTime();
        Consumer<Row> renewal = granted -> {
            if (granted.isTrue(0) && asked + NANOS - end > 0) {
                end = asked + NANOS;
            }
        };
        connection.prefixPrepared(Barrier.AWAIT, renewal, Value.text(Barrier.toAwait(read.get())));
        return true;
    }

    /**
     * Whether a commit that is sent now need not pass the barrier. The lease makes the next reader wait, so it is asked for,
     * with the connection's next request, only while commits follow each other closely.
     */
    public boolean mayCommitAtOnce(NodeConnection connection) {
        long now = System.nanoTime();
        if (now - lastCommit < PASS_NANOS / 5 && now - nextPassRequest > 0) {
            nextPassRequest = now + PASS_NANOS / 2;
            connection.prefixPrepared(Barrier.LEASE_PASSING, granted -> {
                if (granted.isTrue(0)) {
                    passEnd = now + PASS_NANOS;
                } else {
                    nextPassRequest = now + 10 * PASS_NANOS;
                }
            });
        }
        lastCommit = now;
        return now - passEnd < 0;
    }
}
