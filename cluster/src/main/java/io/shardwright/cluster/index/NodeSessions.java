package io.shardwright.cluster.index;

import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.commit.TwoPhaseCommit;
import io.shardwright.cluster.node.NodeSession;
import java.sql.Connection;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/** A session on each node that has been needed so far. */
final class NodeSessions implements AutoCloseable {
    private final Cluster cluster;
    private final Map<String, NodeSession> open = new LinkedHashMap<>();

    NodeSessions(Cluster cluster) {
        this.cluster = cluster;
    }

    /** A new one if the last has broken. */
    NodeSession on(String node) {
        open.computeIfPresent(node, (unused, session) -> session.isClosed() ? null : session);
        return open.computeIfAbsent(node, cluster::session);
    }

    /** Commits the open transactions of some sessions as one. */
    static void commit(Cluster cluster, Collection<NodeSession> sessions) {
        Map<String, Connection> transactions = new LinkedHashMap<>();
        // Gates are taken in the order in which readers take them.
        for (String node : cluster.state().nodeNames()) {
            sessions.stream()
                    .filter(session -> session.name().equals(node))
                    .forEach(session -> transactions.put(node, session.connection()));
        }
        if (transactions.size() != sessions.size()) {
            throw new IllegalStateException("a node has left the cluster during a transaction");
        }
        sessions.iterator()
                .next()
                .run(unused -> TwoPhaseCommit.commit(cluster.state().id(), transactions));
    }

    @Override
    public void close() {
        open.values().forEach(NodeSession::close);
        open.clear();
    }
}
