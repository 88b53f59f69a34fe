package io.shardwright.router.backend;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.Barrier;
import io.shardwright.router.wire.Value;
import java.util.function.Supplier;

/** A router's lease on one node. While it lasts nothing is prepared there, so no statement has a commit to wait for. */
public final class CommitLease {
    private static final long NANOS = Barrier.LEASE.toNanos();

    private volatile long end = System.nanoTime();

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
        connection.prefixPrepared(Barrier.AWAIT, Value.text(Barrier.toAwait(read.get())), granted -> {
            if (granted.isTrue(0) && asked + NANOS - end > 0) {
                end = asked + NANOS;
            }
        });
        return true;
    }
}
