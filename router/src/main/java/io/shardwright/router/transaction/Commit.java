package io.shardwright.router.transaction;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.cluster.commit.TwoPhaseCommit;
import io.shardwright.cluster.commit.TwoPhaseCommit.Branch;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.setting.Settings;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the nodes that a client's transaction has written to, and commits those as one.
 *
 * <p>The first in the cluster's order decides, so the home node, which alone can have used what PREPARE refuses, is never
 * prepared. Nodes that were only read end last: their locks and notifications then follow the outcome.
 */
public record Commit(TwoPhaseCommit protocol) {
    private static final String SETTLE_AND_ASK =
            TransactionId.SETTLE + "; SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL";

    /**
     * If this throws, the caller rolls back what is still open.
     *
     * @param participants in the cluster's order
     */
    void run(List<Participant> participants, Settings settings, Connections connections, Snapshots snapshots) {
        List<Participant> writers = writers(participants);
        List<NodeConnection> readers = Participant.connections(participants);
        if (writers.isEmpty()) {
            NodeChannel.run(readers, "COMMIT");
            return;
        }
        List<Branch> branches = new ArrayList<>(writers.size());
        for (Participant writer : writers) {
            if (!branches.isEmpty()) {
                // Only the role that prepares can finish.
                settings.sync().restoreRole(writer.connection);
            }
            readers.remove(writer.connection);
            boolean hasPassed =
                    branches.isEmpty() && !writer.wroteEntries && snapshots.mayCommitAtOnce(writer.connection);
            // A read through an index relies on its entries to stay as it found them until it has its snapshots.
            branches.add(new Branch(
                    writer.connection, hasPassed ? AccessSet.NOTHING : writer.written, true, writer.wroteEntries));
        }
        // A cancel ends a node's wait for its standby as if with success, and a failover could then undo its half.
        protocol.commit(branches, connections.cancellation()::shield);
        NodeChannel.runQuietly(readers, "COMMIT");
    }

    /** If there are several, none has a deferred constraint left to run. */
    private static List<Participant> writers(List<Participant> participants) {
        List<Participant> writers = new ArrayList<>(participants);
        writers.removeIf(participant -> !participant.wrote);
        if (writers.size() > 1) {
            writers.removeAll(NodeChannel.gather(
                    writers.stream().filter(writer -> !writer.readyToPrepare).toList(),
                    writer -> writer.connection.query(SETTLE_AND_ASK),
                    writer -> writer.connection.lastValue().equals("t") ? null : writer));
        }
        return writers;
    }
}
