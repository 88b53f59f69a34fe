package io.shardwright.router.transaction;

import io.shardwright.cluster.commit.Gate;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.node.NodePools;
import io.shardwright.router.node.Replies;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Holds the gates of some nodes, so that no commit is half done on them while snapshots are taken. */
public final class Gates {
    /** Longer than recovery needs to settle a commit whose router has died. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    private Gates() {}

    /**
     * @param nodes in the cluster's order
     * @param betweenTries may throw to give up
     */
    static void hold(NodePools pools, List<String> nodes, Runnable betweenTries, Runnable action) {
        long start = System.nanoTime();
        while (true) {
            List<NodeConnection> held = new ArrayList<>(nodes.size());
            try {
                if (tryHold(pools, nodes, held)) {
                    action.run();
                    release(held);
                    return;
                }
            } finally {
                Replies.runQuietly(
                        held.stream().filter(NodeConnection::inTransaction).toList(), Gate.RELEASE);
                held.forEach(pools::releaseOwn);
            }
            betweenTries.run();
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new ShardwrightException(
                        SqlState.LOCK_NOT_AVAILABLE,
                        "a commit on node " + nodes.get(held.size() - 1) + " has been in doubt for "
                                + PATIENCE.toSeconds() + " seconds, and a read of several nodes must wait for it",
                        "Bring back any node that is down; the commit is then settled by itself.");
            }
        }
    }

    /** Returns once every commit that was half done on a node has finished there. */
    public static void pass(NodePools pools, String node) {
        hold(pools, List.of(node), () -> {}, () -> {});
    }

    private static boolean tryHold(NodePools pools, List<String> nodes, List<NodeConnection> held) {
        try {
            for (String node : nodes) {
                NodeConnection connection = pools.acquireOwn(node);
                held.add(connection);
                connection.query(Gate.HOLD);
                // Readers that waited for ever on one node would use up the router's own connections to the others.
                connection.finishPromptly();
            }
            return true;
        } catch (SqlError e) {
            if (e.state().equals(Gate.BUSY)) {
                return false;
            }
            throw e;
        }
    }

    private static void release(List<NodeConnection> held) {
        try {
            Replies.run(held, Gate.RELEASE);
        } catch (SqlError | ShardwrightException e) {
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "the nodes could not all take their snapshots in time",
                    "Run the statement again.",
                    e);
        }
    }
}
