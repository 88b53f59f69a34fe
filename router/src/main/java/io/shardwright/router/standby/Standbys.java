package io.shardwright.router.standby;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.router.backend.NodePools;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiFunction;

/** The standbys that a router's clients have asked for. Each is measured from then on, for as long as it is listed. */
public final class Standbys implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(100);

    /** Positions in the log of one primary say nothing of the next's. */
    private record Key(String node, NodeAddress primary, NodeAddress standby) {}

    private final Cluster cluster;
    private final NodePools pools;
    private final BiFunction<String, NodeAddress, NodePools.Access> directory;
    private final int connections;
    private final Map<Key, Standby> measured = new ConcurrentHashMap<>();
    private final CountDownLatch closed = new CountDownLatch(1);

    /** @param connections how many to each standby the clients share */
    public Standbys(
            Cluster cluster,
            NodePools pools,
            BiFunction<String, NodeAddress, NodePools.Access> directory,
            int connections) {
        this.cluster = cluster;
        this.pools = pools;
        this.directory = directory;
        this.connections = connections;
    }

    List<Standby> of(String node) {
        return listed(node).stream()
                .map(key -> measured.computeIfAbsent(key, this::start))
                .toList();
    }

    private List<Key> listed(String name) {
        return cluster.state().nodes().stream()
                .filter(node -> node.name().equals(name))
                .flatMap(node -> node.standbys().stream().map(standby -> new Key(name, node.address(), standby)))
                .toList();
    }

    private Standby start(Key key) {
        Standby standby = new Standby(cluster.state().id(), pools, directory.apply(key.node, key.standby), connections);
        Threads.start("standby of " + key.node, () -> measure(key, standby));
        return standby;
    }

    private void measure(Key key, Standby standby) {
        try (standby) {
            do {
                standby.measure();
            } while (!Uninterruptibles.awaitUninterruptibly(closed, PAUSE)
                    && listed(key.node).contains(key));
        } finally {
            measured.remove(key);
        }
    }

    @Override
    public void close() {
        closed.countDown();
    }
}
