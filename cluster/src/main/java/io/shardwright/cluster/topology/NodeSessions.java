package io.shardwright.cluster.topology;

import io.shardwright.cluster.node.NodeSession;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A session on each node that has been needed so far. */
public final class NodeSessions implements AutoCloseable {
    private final Function<String, NodeSession> connect;
    private final Map<String, NodeSession> open = new LinkedHashMap<>();

    public NodeSessions(Cluster cluster) {
        this(cluster::session);
    }

    public NodeSessions(Function<String, NodeSession> connect) {
        this.connect = connect;
    }

    /** A new one if the last has broken. */
    public NodeSession on(String node) {
        open.computeIfPresent(node, (unused, session) -> session.isClosed() ? null : session);
        return open.computeIfAbsent(node, connect);
    }

    public List<NodeSession> on(List<String> nodes) {
        return nodes.stream().map(this::on).toList();
    }

    @Override
    public void close() {
        open.values().forEach(NodeSession::close);
        open.clear();
    }
}
