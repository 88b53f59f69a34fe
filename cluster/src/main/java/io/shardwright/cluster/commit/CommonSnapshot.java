package io.shardwright.cluster.commit;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Gives sessions on several nodes their snapshots behind the {@link Gate}, so that no commit or move divides them. */
public final class CommonSnapshot {
    /** Opens a transaction and takes no snapshot yet. */
    public static final String BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private CommonSnapshot() {}

    /** @param nodes in the cluster's order, each having run {@link #BEGIN} and no query since */
    public static void take(Cluster cluster, List<NodeSession> nodes) {
        List<NodeSession> gates = new ArrayList<>();
        try {
            nodes.forEach(node -> gates.add(cluster.session(node.name())));
            Stopwatch waited = Stopwatch.createStarted();
            while (!tryTake(gates, nodes)) {
                if (waited.elapsed().compareTo(PATIENCE) > 0) {
                    throw new ShardwrightException(
                            SqlState.LOCK_NOT_AVAILABLE,
                            "A commit that spans nodes is still in doubt.",
                            "Check that every node is up, and run this command again.");
                }
                cluster.resolveDoubts(Duration.ofSeconds(2));
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
            }
        } finally {
            gates.forEach(NodeSession::close);
        }
    }

    private static boolean tryTake(List<NodeSession> gates, List<NodeSession> nodes) {
        try {
            gates.forEach(gate -> gate.execute(Gate.HOLD));
            nodes.forEach(node -> node.execute("SELECT 1"));
            return true;
        } catch (ShardwrightException e) {
            if (e.state().code().equals(Gate.BUSY)) {
                return false;
            }
            throw e;
        } finally {
            gates.forEach(gate -> gate.execute(Gate.RELEASE));
        }
    }
}
