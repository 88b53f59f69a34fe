package io.shardwright.app.dashboard;

import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.inspect.Status.NodeStatus;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Which nodes answer. All are asked at once, and at most every two seconds. */
final class Health {
    private static final Executor PROBES = Threads.pool("probe");

    private static final Duration FRESH = Duration.ofSeconds(2);

    /** A silent server takes seconds to give up on, and a health check that waited for it would fail. */
    private static final Duration PATIENCE = Duration.ofMillis(500);

    private final Cluster cluster;
    private volatile @Nullable List<NodeStatus> last;
    private CompletableFuture<List<NodeStatus>> latest;
    private long askedAt = System.nanoTime();

    Health(Cluster cluster) {
        this.cluster = cluster;
        latest = ask();
    }

    private CompletableFuture<List<NodeStatus>> ask() {
        return CompletableFuture.supplyAsync(() -> last = probe(cluster), PROBES);
    }

    private synchronized CompletableFuture<List<NodeStatus>> latest() {
        if (latest.isDone() && System.nanoTime() - askedAt > FRESH.toNanos()) {
            askedAt = System.nanoTime();
            latest = ask();
        }
        return latest.copy();
    }

    private static List<NodeStatus> probe(Cluster cluster) {
        List<CompletableFuture<NodeStatus>> probes = cluster.state().nodes().stream()
                .map(node -> CompletableFuture.supplyAsync(() -> Status.probe(cluster, node), PROBES))
                .toList();
        return probes.stream().map(CompletableFuture::join).toList();
    }

    List<NodeStatus> nodes() {
        List<NodeStatus> known = last;
        return (known == null
                        ? latest()
                        : latest().completeOnTimeout(known, PATIENCE.toMillis(), TimeUnit.MILLISECONDS))
                .join();
    }

    /** With a node down a router still serves the others, and so must not be taken out of its load balancer. */
    boolean isReady() {
        return nodes().stream().anyMatch(NodeStatus::up);
    }
}
