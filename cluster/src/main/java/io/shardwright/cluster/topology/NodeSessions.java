package io.shardwright.cluster.topology;

import io.shardwright.cluster.node.NodeSession;
import java.util.LinkedHashMap;
import java.util.Map;

/** A session on each node that has been needed so far. */
public final class NodeSessions implements AutoCloseable {
    private final Cluster cluster;
    private final Map<String, NodeSession> open = new LinkedHashMap<>();

    public NodeSessions(Cluster cluster) {
        this.cluster = cluster;
    }

    /** A new one if the last has broken. */
    public NodeSession on(String node) {
        open.computeIfPresent(node, (unused, session) -> session.isClosed() ? null : session);
        return open.computeIfAbsent(node, cluster::session);
    }

    @Override
    public void close() {
        open.values().forEach(NodeSession::close);
        open.clear();
    }
}
