package io.shardwright.router.scatter;

import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.plan.Step;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Starts a step's statements in such an order that their waits for row locks form no cycle which one server would be
 * spared. Statements that lock on all nodes at once can each win on one node and wait on another.
 */
final class WriteTurns {
    /** Well under the time after which a wait is searched for deadlocks. */
    private static final String PATIENCE = "100ms";

    private static final String SAVEPOINT = "SAVEPOINT shardwright_turn";

    private WriteTurns() {}

    /**
     * @param nodes in the cluster's order
     * @param lender a node whose connection the others may need for sequence values, and whose rows are read first
     */
    static void start(List<NodeRows> nodes, Step.Turns turns, @Nullable String lender) {
        Consumer<NodeRows> free = node -> {
            if (nodes.size() > 1 && node.node().equals(lender)) {
                node.park();
            }
        };
        if (turns == Step.Turns.AT_ONCE || nodes.size() == 1) {
            nodes.forEach(NodeRows::execute);
            nodes.forEach(free);
        } else if (turns == Step.Turns.BY_NODE) {
            for (NodeRows node : nodes) {
                node.executeUntilFirstRow();
                free.accept(node);
            }
        } else {
            backOff(nodes);
        }
    }

    /**
     * Waits for long on one node only, and holds nothing on the others meanwhile. One server would hold all those locks
     * and more during that wait.
     */
    private static void backOff(List<NodeRows> nodes) {
        List<NodeConnection> connections =
                nodes.stream().map(NodeRows::connection).toList();
        connections.forEach(connection -> connection.prefix(SAVEPOINT));
        for (NodeRows busy = tryAll(nodes, nodes.get(0)); busy != null; busy = tryAll(nodes, busy)) {
            NodeChannel.run(connections, "ROLLBACK TO " + SAVEPOINT);
            nodes.forEach(NodeRows::reset);
        }
        NodeChannel.run(connections, "RELEASE " + SAVEPOINT);
    }

    /** Gives the node, other than the first, on which a lock was not to be had; null if all have run. */
    private static @Nullable NodeRows tryAll(List<NodeRows> nodes, NodeRows first) {
        List<NodeRows> others = nodes.stream().filter(node -> node != first).toList();
        first.execute();
        first.park();
        LocalSetting timeout =
                LocalSetting.set(others.stream().map(NodeRows::connection).toList(), "lock_timeout", PATIENCE);
        for (NodeRows node : others) {
            try {
                node.execute();
                node.park();
            } catch (SqlError e) {
                if (e.is(SqlState.LOCK_NOT_AVAILABLE)) {
                    return node;
                }
                throw e;
            }
        }
        timeout.restore();
        return null;
    }
}
