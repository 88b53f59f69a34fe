package io.shardwright.router.transaction;

import com.google.common.base.Suppliers;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.BarrierHold;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePools;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A client's side of the commit barrier. It knows which rows the running statement may use, and sees to it that every
 * commit of those rows is whole in the statement's snapshots.
 */
public final class Snapshots {
    /** The rows that a statement may use. They are worked out only when a node has to be told. */
    private record Access(Supplier<AccessSet> read, Supplier<AccessSet> written) {}

    private static final Access UNKNOWN = new Access(() -> AccessSet.EVERYTHING, () -> AccessSet.EVERYTHING);

    private record Check(Set<String> nodes, Runnable action) {}

    private final Connections connections;
    private final NodePools pools;
    private final BarrierHold<NodeConnection> barrier;
    private final Supplier<List<String>> nodes;
    private @Nullable Access access;
    private @Nullable Check check;

    /** By node, the items of the commits that were in doubt when the transaction took its lasting snapshots. */
    private final Map<String, Set<Integer>> inDoubt = new HashMap<>();

    Snapshots(Connections connections, Supplier<List<String>> nodes) {
        this.connections = connections;
        this.pools = connections.pools();
        this.barrier = new BarrierHold<>(pools::acquireOwn, pools::releaseOwn);
        this.nodes = nodes;
    }

    /**
     * Runs a statement that uses only these rows, and those of any statement that it is a part of. Outside such a call, a
     * statement counts as using every row.
     *
     * @param read includes what is written
     */
    public <T> T accessing(Supplier<AccessSet> read, Supplier<AccessSet> written, Supplier<T> statement) {
        Access outer = access;
        Supplier<AccessSet> allRead =
                outer == null ? read : () -> outer.read.get().union(read.get());
        Supplier<AccessSet> allWritten =
                outer == null ? written : () -> outer.written.get().union(written.get());
        access = new Access(Suppliers.memoize(allRead::get), Suppliers.memoize(allWritten::get));
        try {
            return statement.get();
        } finally {
            access = outer;
        }
    }

    private Access access() {
        return access == null ? UNKNOWN : access;
    }

    /** What the running statement may write. */
    public AccessSet written() {
        return access().written.get();
    }

    /** Has the connection's next request wait for the half-done commits of the statement's rows, if there may be any. */
    boolean awaitCommits(NodeConnection connection) {
        return pools.lease(connection.node()).awaitCommits(connection, access().read);
    }

    /** Runs a read. Whenever it takes snapshots, the barrier is held on some more nodes, and a check runs that may throw. */
    public <T> T checking(Set<String> more, Runnable action, Supplier<T> read) {
        check = new Check(more, action);
        try {
            return read.get();
        } finally {
            check = null;
        }
    }

    boolean areNeeded(int count) {
        return count > 1 || check != null;
    }

    /** For one statement. */
    void take(List<String> some, Runnable action) {
        Check first = check;
        List<String> held = nodes.get().stream()
                .filter(node -> some.contains(node) || (first != null && first.nodes.contains(node)))
                .toList();
        AccessSet read = access().read.get();
        barrier.take(held, read, read, reader(() -> {}, () -> {
            if (first != null) {
                first.action.run();
            }
            action.run();
        }));
    }

    /**
     * For a whole transaction, whose later statements may read anything.
     *
     * @param mayFailLater whether it may go past a commit in doubt that the running statement has nothing to do with
     * @param drop gives up snapshots that were taken too late
     */
    void takeLasting(List<String> some, boolean mayFailLater, Runnable action, Runnable drop) {
        if (some.size() == 1 && pools.lease(some.get(0)).isHeld()) {
            return;
        }
        AccessSet needed =
                !mayFailLater ? AccessSet.EVERYTHING : access == null ? AccessSet.NOTHING : access.read.get();
        inDoubt.putAll(barrier.take(some, AccessSet.EVERYTHING, needed, reader(drop, action)));
    }

    private BarrierHold.Reader reader(Runnable drop, Runnable action) {
        return new BarrierHold.Reader() {
            @Override
            public void takeSnapshots() {
                action.run();
            }

            @Override
            public void dropSnapshots() {
                drop.run();
            }

            @Override
            public void betweenTries() {
                connections.checkInterruption();
            }
        };
    }

    /** Fails a statement that would find only a part of a commit in the transaction's lasting snapshot of a node. */
    void requireWhole(String node) {
        Set<Integer> items = inDoubt.getOrDefault(node, Set.of());
        if (!items.isEmpty() && access().read.get().overlaps(items)) {
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "a commit of these rows was in doubt on node " + node + " when the transaction took its snapshot",
                    "Run the transaction again.");
        }
    }

    void forget() {
        inDoubt.clear();
    }
}
