package io.shardwright.router.transaction;

import io.shardwright.cluster.commit.Recovery;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.node.Replies;
import io.shardwright.router.wire.SqlError;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Commits a transaction on all its nodes or on none.
 *
 * <p>One written node commits plainly. Of several, the first in the cluster's order decides and the others prepare, so
 * the home node, which alone can have used what PREPARE refuses, is never prepared. Nodes that were only read end last:
 * their locks and notifications then follow the outcome.
 */
public final class Commit {
    private static final String SETTLE_AND_ASK =
            TransactionId.SETTLE + "; SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL";

    /** No role is named, as none will prepare. */
    private static final String COMMIT_IN_GATE = TransactionId.SETTLE + "; SELECT shardwright.enter_gate(NULL); COMMIT";

    private final String cluster;
    private final Recovery recovery;

    public Commit(String cluster, Recovery recovery) {
        this.cluster = cluster;
        this.recovery = recovery;
    }

    /**
     * If this throws, the caller rolls back what is still open.
     *
     * @param participants in the cluster's order
     */
    void run(List<Participant> participants, Settings settings, Connections connections) {
        List<NodeConnection> readers = Participant.connections(participants);
        List<NodeConnection> writers = new ArrayList<>();
        participants.stream()
                .filter(participant -> participant.wrote)
                .forEach(participant -> writers.add(participant.connection));
        if (writers.size() > 1) {
            writers.removeAll(Replies.gather(
                    participants.stream()
                            .filter(participant -> participant.wrote && !participant.readyToPrepare)
                            .map(participant -> participant.connection)
                            .toList(),
                    node -> node.query(SETTLE_AND_ASK),
                    node -> node.rows().get(0).isTrue(0) ? null : node));
        }
        readers.removeAll(writers);

        if (writers.isEmpty()) {
            Replies.run(readers, "COMMIT");
            return;
        }
        NodeConnection decider = writers.get(0);
        // A read through an index relies on the gates of the index's nodes to keep their entries as it found them.
        boolean gated =
                participants.stream().anyMatch(participant -> participant.gated && participant.connection == decider);
        if (writers.size() == 1) {
            commitOne(decider, gated ? COMMIT_IN_GATE : "COMMIT");
        } else {
            if (gated) {
                decider.run("SELECT shardwright.enter_gate(session_user)");
            }
            commitSeveral(decider, writers.subList(1, writers.size()), settings, connections);
        }
        Replies.runQuietly(readers, "COMMIT");
    }

    private static void commitOne(NodeConnection node, String sql) {
        try {
            node.run(sql);
        } catch (SqlError | ShardwrightException e) {
            throw node.isBroken() ? unknown(node, e) : e;
        }
    }

    private void commitSeveral(
            NodeConnection decider, List<NodeConnection> others, Settings settings, Connections connections) {
        TransactionId id = TransactionId.create(cluster, decider.node());
        try {
            prepare(id, decider, others, settings);
            // A cancel ends a node's wait for its standby as if with success, and a failover could then undo its half.
            connections.shield();
        } catch (SqlError | ShardwrightException e) {
            Replies.runQuietly(List.of(decider), "ROLLBACK");
            finish(id, others, false);
            throw e;
        }
        try {
            decider.run("COMMIT");
        } catch (SqlError | ShardwrightException e) {
            Recovery.Outcome outcome = decider.isBroken() ? recovery.outcome(id) : Recovery.Outcome.ABORTED;
            if (outcome == Recovery.Outcome.UNKNOWN) {
                throw unknown(decider, e);
            }
            if (outcome == Recovery.Outcome.ABORTED) {
                finish(id, others, false);
                throw e;
            }
        }
        finish(id, others, true);
    }

    private static void prepare(
            TransactionId id, NodeConnection decider, List<NodeConnection> others, Settings settings) {
        List<NodeConnection> all = new ArrayList<>(others);
        all.add(0, decider);
        Replies.gather(
                all,
                node -> {
                    if (node == decider) {
                        node.query(id.decideSql());
                        return;
                    }
                    // Only the role that prepares can finish.
                    settings.restoreRole(node);
                    if (node != others.get(others.size() - 1)) {
                        // Gates are taken in the order in which readers take them.
                        node.run("SELECT shardwright.enter_gate(current_user)");
                    }
                    node.query(id.prepareSql(node.node()));
                },
                NodeConnection::finish);
    }

    /** Ends the prepared transactions. Recovery does what fails here, now or once the node is back. */
    private void finish(TransactionId id, List<NodeConnection> nodes, boolean commit) {
        List<NodeConnection> unfinished = new ArrayList<>(nodes);
        unfinished.removeIf(node -> node.inTransaction() && !node.isBroken());
        Function<String, String> sql = commit ? id::commitPreparedSql : id::rollbackPreparedSql;
        try {
            Replies.gather(List.copyOf(unfinished), node -> node.query(sql.apply(node.node())), node -> {
                node.finish();
                return unfinished.remove(node);
            });
        } catch (SqlError | ShardwrightException e) {
            unfinished.forEach(node -> recovery.finish(id, node.node(), commit));
        }
    }

    /** The error for a commit, or a write that commits by itself, whose reply was lost. */
    public static ShardwrightException unknown(NodeConnection node, RuntimeException cause) {
        return new ShardwrightException(
                SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                "the connection to node " + node.node() + " was lost during the commit, so its outcome is not known",
                "The transaction took effect whole or not at all. Check which once the node is back.",
                cause);
    }
}
