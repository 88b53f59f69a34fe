package io.shardwright.cluster.inspect;

import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.CommonSnapshot;
import io.shardwright.core.concurrent.Threads;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;

/** An open snapshot on every node, taken as one {@link CommonSnapshot}. If no command is running, none can start. */
final class VerificationSnapshots implements AutoCloseable {
    private final List<NodeSession> nodes = new ArrayList<>();
    private final ExecutorService readers = Threads.pool("verification");

    private boolean atRest;

    private VerificationSnapshots() {}

    static VerificationSnapshots take(Cluster cluster) {
        VerificationSnapshots snapshots = new VerificationSnapshots();
        try {
            snapshots.nodes.add(cluster.homeSession());
            snapshots.atRest =
                    snapshots.home().test("SELECT pg_try_advisory_lock_shared(" + AdvisoryLocks.COMMAND + ")");
            List<String> names = cluster.refresh().nodeNames();
            names.stream().skip(1).forEach(name -> snapshots.nodes.add(cluster.session(name)));
            CommonSnapshot.take(cluster, snapshots.nodes, CommonSnapshot.BEGIN);
            if (!cluster.refresh().nodeNames().equals(names)) {
                snapshots.close();
                return take(cluster);
            }
            return snapshots;
        } catch (RuntimeException e) {
            snapshots.close();
            throw e;
        }
    }

    /** False if a command is changing the layout, so that the catalog may lag and work may be unfinished. */
    boolean atRest() {
        return atRest;
    }

    /** The home node first. */
    List<NodeSession> nodes() {
        return nodes;
    }

    NodeSession home() {
        return nodes.get(0);
    }

    List<NodeSession> others() {
        return nodes.subList(1, nodes.size());
    }

    /** Reads all nodes at the same time. The results are by node name, the home node's first. */
    <T> Map<String, T> onEachNode(Function<NodeSession, T> read) {
        Map<String, CompletableFuture<T>> running = new LinkedHashMap<>();
        nodes.forEach(node -> running.put(node.name(), CompletableFuture.supplyAsync(() -> read.apply(node), readers)));
        Map<String, T> results = new LinkedHashMap<>();
        running.forEach((node, result) -> results.put(node, Threads.resultOf(result)));
        return results;
    }

    @Override
    public void close() {
        nodes.forEach(NodeSession::close);
        readers.shutdown();
    }
}
