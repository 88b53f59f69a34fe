package io.shardwright.cluster.commit;

import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Commits the open transactions of several nodes on all or on none, for clients and for Shardwright's own work. One node,
 * the decider, is not prepared.
 *
 * <ol>
 *   <li>Each node runs its deferred constraints, so that none waits for a lock while readers wait for it.
 *   <li>The decider passes the {@link Barrier}, and the others enter it one after another.
 *   <li>The decider records the decision, and the others prepare.
 *   <li>The decider commits, and with it the whole transaction.
 *   <li>The others commit what they have prepared. {@link Recovery} does it where they cannot.
 * </ol>
 */
public record TwoPhaseCommit(String cluster, Recovery recovery) {
    /**
     * One node's part of a transaction.
     *
     * @param settled whether it is known to have no deferred constraint left to run
     * @param enters whether readers must wait for it even if it is not prepared
     */
    public record Branch(NodeChannel channel, AccessSet written, boolean settled, boolean enters) {
        public Branch(NodeChannel channel, AccessSet written) {
            this(channel, written, false, false);
        }
    }

    /**
     * No transaction is left open, whether this returns or throws. SQLSTATE 08007 says that only recovery can tell the
     * outcome; any other failure, that nothing was committed.
     *
     * @param branches the decider, and then the others in the cluster's order
     * @param lastChance runs when all have prepared, and may throw to roll back
     */
    public void commit(List<Branch> branches, Runnable lastChance) {
        Branch decider = branches.get(0);
        if (branches.size() == 1) {
            commitAlone(decider);
            return;
        }
        TransactionId id = TransactionId.create(cluster, decider.channel.node());
        List<NodeChannel> others =
                branches.stream().skip(1).map(Branch::channel).toList();
        try {
            prepare(id, branches);
            lastChance.run();
        } catch (RuntimeException e) {
            NodeChannel.runQuietly(List.of(decider.channel), "ROLLBACK");
            finish(id, others, false);
            throw e;
        }
        try {
            NodeChannel.run(List.of(decider.channel), "COMMIT");
        } catch (RuntimeException e) {
            Recovery.Outcome outcome = decider.channel.isBroken() ? recovery.outcome(id) : Recovery.Outcome.ABORTED;
            if (outcome == Recovery.Outcome.UNKNOWN) {
                throw unknown(decider.channel, e);
            } else if (outcome == Recovery.Outcome.ABORTED) {
                finish(id, others, false);
                throw e;
            }
        }
        finish(id, others, true);
    }

    private static void commitAlone(Branch branch) {

        try {
            if (branch.enters) {
                branch.channel.query(TransactionId.SETTLE + "; " + Barrier.enter(branch.written) + "; COMMIT");
            } else if (branch.written.isEmpty()) {
                branch.channel.query("COMMIT");
            } else {
                branch.channel.query(Barrier.PASS, Barrier.toPass(branch.written), "COMMIT");
            }
            branch.channel.lastValue();
        } catch (RuntimeException e) {
            if (branch.channel.isBroken()) {
                throw unknown(branch.channel, e);
            } else if (branch.channel.inTransaction()) {
                NodeChannel.runQuietly(List.of(branch.channel), "ROLLBACK");
            }
            throw e;
        }
    }

    private static void prepare(TransactionId id, List<Branch> branches) {
        Branch decider = branches.get(0);
        Branch last = branches.get(branches.size() - 1);
        NodeChannel.run(
                branches.stream()
                        .filter(branch -> !branch.settled)
                        .map(Branch::channel)
                        .toList(),
                TransactionId.SETTLE);
        for (Branch branch : branches.subList(0, branches.size() - 1)) {
            if (branch.enters || !branch.equals(decider)) {
                NodeChannel.run(List.of(branch.channel), Barrier.enter(branch.written));
            } else if (!branch.written.isEmpty()) {
                NodeChannel.run(List.of(branch.channel), Barrier.pass(branch.written));
            }
        }
        NodeChannel.gather(
                branches,
                branch -> branch.channel.query(
                        branch.equals(decider)
                                ? id.decideSql()
                                : id.prepareSql(branch.channel.node(), branch.written, !branch.equals(last))),
                branch -> branch.channel.lastValue());
    }

    /** Ends the others' transactions. Recovery does what fails here, now or once the node is back. */
    private void finish(TransactionId id, List<NodeChannel> nodes, boolean commit) {
        List<NodeChannel> unprepared = nodes.stream()
                .filter(node -> node.inTransaction() && !node.isBroken())
                .toList();
        NodeChannel.runQuietly(unprepared, "ROLLBACK");
        List<NodeChannel> unfinished = new ArrayList<>(nodes);
        unfinished.removeAll(unprepared);
        UnaryOperator<String> sql = commit ? id::commitPreparedSql : id::rollbackPreparedSql;
        try {
            NodeChannel.gather(List.copyOf(unfinished), node -> node.query(sql.apply(node.node())), node -> {
                node.lastValue();
                return unfinished.remove(node);
            });
        } catch (RuntimeException e) {
            unfinished.forEach(node -> recovery.finish(id, node.node(), commit));
        }
    }

    /** The error for a commit, or a write that commits by itself, whose reply was lost. */
    public static ShardwrightException unknown(NodeChannel node, RuntimeException cause) {
        return new ShardwrightException(
                SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                "the connection to node " + node.node() + " was lost during the commit, so its outcome is not known",
                "The transaction took effect whole or not at all. Check which once the node is back.",
                cause);
    }
}
