package io.shardwright.cluster.topology;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.BarrierHold;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.node.NodeSession;
import java.time.Duration;
import java.util.List;

/** Gives a command's sessions on several nodes snapshots that no commit or move divides. */
public final class CommonSnapshot {
    /** Opens a transaction and takes no snapshot yet. Not read-only: reading as a table's owner may need a view. */
    public static final String BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ";

    private CommonSnapshot() {}

    /**
     * @param nodes in the cluster's order, and in no transaction
     * @param opening what each runs first: {@link #BEGIN}, and anything else that takes no snapshot
     */
    public static void take(Cluster cluster, List<NodeSession> nodes, String opening) {
        try (NodeSessions holders = new NodeSessions(cluster)) {
            nodes.forEach(node -> node.execute(opening));
            new BarrierHold<NodeChannel>(node -> holders.on(node).channel(), holder -> {})
                    .take(
                            nodes.stream().map(NodeSession::name).toList(),
                            AccessSet.EVERYTHING,
                            AccessSet.EVERYTHING,
                            new BarrierHold.Reader() {
                                @Override
                                public void takeSnapshots() {
                                    nodes.forEach(node -> node.execute("SELECT 1"));
                                }

                                @Override
                                public void dropSnapshots() {
                                    nodes.forEach(node -> node.execute("ROLLBACK; " + opening));
                                }

                                @Override
                                public void betweenTries() {
                                    cluster.resolveDoubts(Duration.ofSeconds(2));
                                }
                            });
        }
    }
}
