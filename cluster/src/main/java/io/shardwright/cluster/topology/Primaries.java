package io.shardwright.cluster.topology;

import com.google.common.collect.MapMaker;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds each node's primary by asking its servers. A promotion is therefore followed whoever made it, even with the
 * catalog down.
 *
 * <p>A command asks only when it connects. A router polls all the time. It so also learns that a node has stopped
 * answering, closes the connections that would wait for it, and records promotions in the catalog.
 */
public final class Primaries implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Primaries.class);
    private static final Duration PAUSE = Duration.ofMillis(500);

    /** @param node as it was last seen with a primary */
    private record Verdict(Node node, @Nullable ShardwrightException refusal) {}

    private final Cluster cluster;
    private final ServerProbe probe;
    private final ScheduledExecutorService timer = Threads.scheduler("primaries");
    private final ExecutorService workers = Threads.pool("primaries");
    private final Map<String, Verdict> verdicts = new ConcurrentHashMap<>();
    private final Set<String> beingAsked = ConcurrentHashMap.newKeySet();
    private final Set<String> silentOnce = ConcurrentHashMap.newKeySet();
    private final List<Consumer<String>> watchers = new CopyOnWriteArrayList<>();
    private final Map<Connection, String> tracked = new MapMaker().weakKeys().makeMap();

    Primaries(Cluster cluster, String clusterId, Passwords passwords) {
        this.cluster = cluster;
        this.probe = new ServerProbe(clusterId, passwords);
    }

    /**
     * A node, with its present primary as its address.
     *
     * @throws ShardwrightException if it has none that can be trusted
     */
    public Node find(String name) {
        ClusterState state = cluster.state();
        if (!state.nodeNames().contains(name)) {
            // A statement may have been routed just before.
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE, "node " + name + " has left the cluster", "Try again.");
        }
        Node listed = state.node(name);
        Verdict verdict = verdicts.get(name);
        if (watchers.isEmpty() || verdict == null || !verdict.node.servers().equals(listed.servers())) {
            Node known = known(listed);
            return listed.standbys().isEmpty() ? listed : PrimaryChoice.of(known, look(known));
        }
        ShardwrightException refusal = verdict.refusal;
        if (refusal != null) {
            throw new ShardwrightException(
                    refusal.state(), refusal.getMessage(), refusal.remedy().orElse(null), null);
        }
        return verdict.node;
    }

    /** What each of a node's standbys is now, in words. */
    public Map<NodeAddress, String> describeStandbys(Node node) {
        Map<NodeAddress, String> states = new LinkedHashMap<>();
        if (!node.standbys().isEmpty()) {
            probe.of(node).stream().skip(1).forEach(seen -> states.put(seen.server(), seen.describe()));
        }
        return states;
    }

    public List<ProbeResult> look(Node node) {
        return probe.of(node);
    }

    /** Has a connection cut when its server may no longer be used. */
    void track(String node, Connection connection) {
        tracked.put(connection, node);
    }

    /**
     * Watches every node until the result is run.
     *
     * @param cut is told of a node whose open connections must not be used any more
     */
    public Runnable watch(Consumer<String> cut) {
        watchers.add(cut);
        Future<?> rounds = timer.scheduleWithFixedDelay(this::round, 0, PAUSE.toMillis(), TimeUnit.MILLISECONDS);
        return () -> {
            rounds.cancel(false);
            watchers.remove(cut);
        };
    }

    private void round() {
        List<Node> nodes = cluster.state().nodes();
        probe.keepOnly(nodes.stream().flatMap(node -> node.servers().stream()).collect(Collectors.toSet()));
        for (Node listed : nodes) {
            if (beingAsked.add(listed.name())) {
                workers.execute(() -> {
                    try {
                        judge(listed);
                    } catch (RuntimeException e) {
                        LOG.debug("The next round asks about {} again", listed.name(), e);
                    } finally {
                        beingAsked.remove(listed.name());
                    }
                });
            }
        }
    }

    private void judge(Node listed) {
        String name = listed.name();
        Node known = known(listed);
        List<ProbeResult> probes = probe.of(known);
        // One silence may be this process's own pause, or a moment's overload.
        if (!(probes.get(0) instanceof ProbeResult.Silent)) {
            silentOnce.remove(name);
        } else if (silentOnce.add(name)
                && ProbeResult.only(ProbeResult.Primary.class, probes).isEmpty()) {
            return;
        }
        Verdict verdict;
        try {
            verdict = new Verdict(PrimaryChoice.of(known, probes), null);
        } catch (ShardwrightException e) {
            verdict = new Verdict(known, e);
        }
        Verdict before = verdicts.put(name, verdict);
        NodeAddress used = before == null ? listed.address() : before.node.address();
        if (verdict.refusal != null) {
            if (before == null || before.refusal == null) {
                LOG.warn("{}", verdict.refusal.getMessage());
            }
            cut(name);
            return;
        }
        Node found = verdict.node;
        if (!found.address().equals(used)) {
            LOG.warn("The primary of {} is now {}", name, found.address().location());
            cut(name);
        }
        if (!found.equals(listed) && cluster.catalog().isConnected()) {
            cluster.updateNode(name, stored -> stored.equals(listed) ? found : stored);
        }
    }

    /** The newer of the catalog's entry and what this process has seen. */
    private Node known(Node listed) {
        Verdict verdict = verdicts.get(listed.name());
        if (verdict == null || !verdict.node.servers().equals(listed.servers())) {
            return listed;
        }
        Node.Replication seen = verdict.node.replication();
        long timeline = listed.replication().timeline();
        boolean newer = seen.timeline() > timeline
                || (seen.timeline() == timeline
                        && verdict.node.address().equals(listed.address())
                        && !seen.synchronous());
        return newer ? verdict.node : listed;
    }

    private void cut(String node) {
        watchers.forEach(watcher -> watcher.accept(node));
        tracked.forEach((connection, itsNode) -> {
            if (itsNode.equals(node) && tracked.remove(connection) != null) {
                try {
                    connection.abort(Runnable::run);
                } catch (SQLException e) {
                    LOG.debug("A connection to {} was closed already", node, e);
                }
            }
        });
    }

    @Override
    public void close() {
        timer.shutdownNow();
        workers.shutdownNow();
        probe.close();
    }
}
