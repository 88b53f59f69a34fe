package io.shardwright.router.transaction;

import com.google.common.base.Suppliers;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.BarrierHold;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePools;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import java.util.ArrayList;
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

    private record Check(Set<String> nodes, Runnable before, Runnable after) {}

    private final Transaction transaction;
    private final Connections connections;
    private final NodePools pools;
    private final BarrierHold<NodeConnection> barrier;
    private @Nullable Access access;
    private @Nullable Check check;
    private boolean pinned;
    private boolean agree;

    /** By node, the items of the commits that were in doubt when the transaction took its lasting snapshots. */
    private final Map<String, Set<Integer>> inDoubt = new HashMap<>();

    Snapshots(Transaction transaction, Connections connections) {
        this.transaction = transaction;
        this.connections = connections;
        this.pools = connections.pools();
        this.barrier = new BarrierHold<>(pools::acquireOwn, pools::releaseOwn);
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

    /** Whether a commit that is sent on this connection now need not pass the barrier. */
    public boolean mayCommitAtOnce(NodeConnection connection) {
        return pools.lease(connection.node()).mayCommitAtOnce(connection);
    }

    /** Has the connection's next request wait for the half-done commits of the statement's rows, if there may be any. */
    boolean awaitCommits(NodeConnection connection) {
        return pools.lease(connection.node()).awaitCommits(connection, access().read);
    }

    /**
     * Runs a read. Whenever it takes snapshots, the barrier is held on some more nodes, and checks run that may throw.
     *
     * @param after follows the snapshots. A commit that had passed the barrier already can fall between them and {@code before}
     */
    public <T> T checking(Set<String> more, Runnable before, Runnable after, Supplier<T> read) {
        check = new Check(more, before, after);
        try {
            return read.get();
        } finally {
            check = null;
        }
    }

    /** Whether a read that takes this many snapshots needs {@link #take} to see each commit whole. */
    public boolean areNeeded(int count) {
        return (count > 1 || check != null) && !pinned;
    }

    /**
     * Gives these nodes snapshots for one statement that are as good as one.
     *
     * @param action takes them. It is run again if it was slow, so it must have no other effect and wait for no lock
     */
    public void take(List<String> some, Runnable action) {
        Check first = check;
        List<String> held = connections.nodes().stream()
                .filter(node -> some.contains(node) || (first != null && first.nodes.contains(node)))
                .toList();
        AccessSet read = access().read.get();
        barrier.take(held, read, read, reader(() -> {}, () -> {
            if (first != null) {
                first.before.run();
            }
            action.run();
            if (first != null) {
                first.after.run();
            }
        }));
    }

    /** Whether the nodes have been asked for the transaction's REPEATABLE READ snapshots. No other node can join then. */
    boolean arePinned() {
        return pinned;
    }

    /** Whether the transaction may have taken snapshots that its later statements will use. */
    public boolean areLasting() {
        return pinned || (transaction.isSerializable() && !transaction.joined().isEmpty());
    }

    /** Precedes a query on a node. At SERIALIZABLE the first one takes that node's snapshot for the whole transaction. */
    void pin(String node) {
        pin();
        if (transaction.isolation() == Isolation.SERIALIZABLE && !transaction.participant(node).hasSnapshot) {
            takeLasting(List.of(node), () -> {}, () -> {});
            transaction.participant(node).hasSnapshot = true;
        }
    }

    /** At REPEATABLE READ, gives every node its snapshot at once: one taken later would see later commits. */
    void pin() {
        if (pinned && !agree) {
            // A savepoint has outlived the failure, but a snapshot cannot be taken twice.
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "the nodes could not all take their snapshots for this transaction",
                    "Run the whole transaction again.");
        }
        if (pinned || transaction.isolation() != Isolation.REPEATABLE_READ) {
            return;
        }
        List<String> reachable = new ArrayList<>();
        for (String node : connections.nodes()) {
            try {
                reachable.add(transaction.participant(node).node());
            } catch (ShardwrightException e) {
                if (e.state() != SqlState.CONNECTION_FAILURE) {
                    throw e;
                }
            }
        }
        awaitLocks();
        takeLasting(
                reachable,
                () -> {
                    pinned = true;
                    NodeChannel.run(transaction.joined(), "SELECT");
                },
                this::beginAgain);
        pinned = true;
        agree = true;
    }

    /** No wait for a move may happen while the barrier is held. */
    private void awaitLocks() {
        NodeChannel.gather(
                transaction.joined().stream()
                        .filter(node -> !node.state().isLeased())
                        .toList(),
                NodeConnection::sync,
                NodeConnection::finish);
    }

    /** A snapshot can be given up only with its transaction. */
    private void beginAgain() {
        if (!transaction.restart()) {
            throw Transaction.serializationFailure("the nodes could not all take their snapshots in time");
        }
        pinned = false;
        awaitLocks();
    }

    /**
     * Takes snapshots for a whole transaction, whose later statements may read anything.
     *
     * @param drop gives up snapshots that were taken too late
     */
    private void takeLasting(List<String> some, Runnable action, Runnable drop) {
        if (some.size() == 1 && pools.lease(some.get(0)).isHeld()) {
            return;
        }
        // A commit in doubt that the running statement has nothing to do with may fail a later one. A dump must rather
        // wait.
        boolean mayFailLater = !Boolean.TRUE.equals(transaction.modes().readOnly());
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
            throw Transaction.serializationFailure(
                    "a commit of these rows was in doubt on node " + node + " when the transaction took its snapshot");
        }
    }

    void forget() {
        inDoubt.clear();
        pinned = false;
        agree = false;
    }
}
