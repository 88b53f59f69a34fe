package io.shardwright.app.dashboard;

import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.inspect.Status.NodeStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Which nodes answer. All are asked at once, and at most every two seconds. */
final class Health {
    private static final Executor PROBES = Executors.newCachedThreadPool(
            new ThreadFactoryBuilder().setDaemon(true).setNameFormat("probe").build());

    private final Supplier<List<NodeStatus>> nodes;

    Health(Cluster cluster) {
        nodes = Suppliers.memoizeWithExpiration(() -> probe(cluster), Duration.ofSeconds(2));
    }

    private static List<NodeStatus> probe(Cluster cluster) {
        List<CompletableFuture<NodeStatus>> probes = cluster.state().nodes().stream()
                .map(node -> CompletableFuture.supplyAsync(() -> Status.probe(cluster, node), PROBES))
                .toList();
        return probes.stream().map(CompletableFuture::join).toList();
    }

    List<NodeStatus> nodes() {
        return nodes.get();
    }

    /** With a node down a router still serves the others, and so must not be taken out of its load balancer. */
    boolean isReady() {
        return nodes().stream().anyMatch(NodeStatus::up);
    }
}
