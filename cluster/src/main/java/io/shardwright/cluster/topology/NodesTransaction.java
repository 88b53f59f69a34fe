package io.shardwright.cluster.topology;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.node.NodeSession;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A transaction of the router's role on the nodes that it has joined. Closing it rolls back what is not committed. */
public final class NodesTransaction implements AutoCloseable {
    private final Cluster cluster;
    private final String opening;
    private final Map<String, NodeSession> joined = new LinkedHashMap<>();

    /** @param opening what each node runs first */
    public NodesTransaction(Cluster cluster, String opening) {
        this.cluster = cluster;
        this.opening = opening;
    }

    public NodeSession join(String name) {
        NodeSession node = joined.get(name);
        if (node == null) {
            node = cluster.session(name);
            joined.put(name, node);
            node.begin();
            node.execute("SELECT shardwright.begin_commit(); SET LOCAL idle_in_transaction_session_timeout = '5min'; "
                    + opening);
        }
        return node;
    }

    /** The home node comes first. */
    public List<NodeSession> joinAll() {
        return cluster.refresh().nodeNames().stream().map(this::join).toList();
    }

    public void leaveAllBut(List<NodeSession> kept) {
        joined.values().stream().filter(node -> !kept.contains(node)).forEach(NodeSession::close);
        joined.values().retainAll(kept);
    }

    public void commit() {
        cluster.commit(joined.values(), AccessSet.EVERYTHING);
    }

    @Override
    public void close() {
        leaveAllBut(List.of());
    }
}
