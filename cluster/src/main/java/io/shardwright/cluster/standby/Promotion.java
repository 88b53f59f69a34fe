package io.shardwright.cluster.standby;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.PrimaryChoice;
import io.shardwright.cluster.topology.ProbeResult;
import io.shardwright.cluster.topology.ProbeResult.Primary;
import io.shardwright.cluster.topology.ProbeResult.Standby;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Makes a standby its node's primary. A commit is acknowledged once any synchronous standby has it, so all must be asked,
 * after the old primary has stopped, and the one with the longest log has every such commit. It needs no other node.
 *
 * @param acceptLoss whether to go on with a server that may lack commits
 * @param primaryIsStopped the operator's word for a primary that does not answer
 */
public record Promotion(Cluster cluster, boolean acceptLoss, boolean primaryIsStopped) {
    private static final int LOOKS_FOR_STREAMS_TO_END = 20;
    private static final Duration PAUSE = Duration.ofMillis(100);

    /** A way to stop the old primary and keep it from starting again. */
    @FunctionalInterface
    public interface Fence {
        void stop(NodeAddress primary) throws IOException;
    }

    /** @param fence used only once nothing else stands in the way; without one, the old primary must have stopped */
    public Node run(String name, Optional<Fence> fence) throws IOException {
        Node node = cluster.refresh().requireNode(name);
        if (node.standbys().isEmpty()) {
            throw refusal(
                    node, "it has no standby", "List them with \"node standbys\", or start \"up\" with --replicas 1.");
        }
        List<ProbeResult> probes = cluster.primaries().look(node);
        List<Primary> primaries = ProbeResult.only(Primary.class, probes);
        if (primaries.stream().anyMatch(primary -> !primary.server().equals(node.address()))) {
            // Another has promoted, or an earlier run of this that was cut short.
            return acceptLoss && primaries.size() == 1
                    ? record(node, primaries.get(0))
                    : record(PrimaryChoice.of(node, probes));
        }
        Node known = primaries.isEmpty() || acceptLoss ? node : PrimaryChoice.of(node, probes);
        requirePermission(known, choose(known, probes));
        requireKnownPositions(known, probes);
        if (fence.isPresent()) {
            fence.get().stop(node.address());
        }
        requireKnownPositions(known, requireStopped(node));
        Standby chosen = choose(known, requireStopped(node));
        try (NodeSession session = open(node, chosen)) {
            session.execute("SELECT pg_promote(true, 300)");
        }
        List<ProbeResult> after = cluster.primaries().look(node);
        for (Primary primary : ProbeResult.only(Primary.class, after)) {
            if (primary.server().equals(chosen.server())) {
                return record(node, primary);
            }
        }
        throw refusal(node, ProbeResult.describe(after), "See the standby's log, and run this command again.");
    }

    private Standby choose(Node node, List<ProbeResult> probes) {
        List<ProbeResult> listed = probes.subList(1, probes.size());
        List<Standby> standbys = ProbeResult.only(Standby.class, listed);
        if (standbys.isEmpty()) {
            throw refusal(node, ProbeResult.describe(listed), "Bring a standby back.");
        }
        if (!acceptLoss && !node.replication().synchronous()) {
            throw refusal(
                    node,
                    "its standbys were not synchronous, and may lack commits",
                    "Bring the primary back, or give those commits up with --accept-loss.");
        }
        if (!acceptLoss && standbys.size() < listed.size()) {
            throw refusal(
                    node,
                    "the standby with the latest commits may be missing: " + ProbeResult.describe(listed),
                    "Bring every standby back, or give those commits up with --accept-loss.");
        }
        return standbys.stream()
                .max(Comparator.comparingLong(Standby::position))
                .orElseThrow();
    }

    /** A standby that has restarted does not say how much of the log it has until it has replayed all of it. */
    private void requireKnownPositions(Node node, List<ProbeResult> probes) {
        List<Standby> standbys = ProbeResult.only(Standby.class, probes);
        if (acceptLoss || standbys.size() < 2) {
            return;
        }
        for (Standby standby : standbys) {
            try (NodeSession session = open(node, standby)) {
                if (session.test("SELECT pg_last_wal_receive_lsn() IS NULL")) {
                    throw refusal(
                            node,
                            standby.server().location()
                                    + " is still replaying its log, which may hold the latest commits",
                            "Run this command again when it has finished, or give those commits up with --accept-loss.");
                }
            }
        }
    }

    private void requirePermission(Node node, Standby standby) {
        try (NodeSession session = open(node, standby)) {
            if (!session.test("SELECT has_function_privilege('pg_promote(boolean, integer)', 'EXECUTE')")) {
                throw refusal(
                        node,
                        "the router's role may not call pg_promote",
                        "Stop the old primary and run \"pg_ctl promote\" for "
                                + standby.server().location()
                                + "; routers follow. For next time: GRANT EXECUTE ON FUNCTION pg_promote TO that role.");
            }
        }
    }

    /** A standby that still streams shows that the primary runs, whatever this machine can reach. */
    private List<ProbeResult> requireStopped(Node node) {
        Poll poll = Poll.every(PAUSE);
        for (int looks = 1; ; looks++) {
            List<ProbeResult> probes = cluster.primaries().look(node);
            ProbeResult old = probes.get(0);
            if (old instanceof ProbeResult.Silent && !primaryIsStopped) {
                throw refusal(
                        node,
                        "its primary " + ProbeResult.describe(List.of(old)) + ", and may still be running",
                        "Make sure that it is stopped and stays so, then add --primary-is-stopped.");
            }
            if (old instanceof Primary || old instanceof ProbeResult.Unclear) {
                throw refusal(
                        node, "its primary is running", "Stop " + old.server().location() + " first.");
            }
            if (old instanceof Standby) {
                throw refusal(
                        node,
                        "its last primary has become a standby: " + ProbeResult.describe(probes),
                        "Leave the promotion to the tool that did that.");
            }
            if (ProbeResult.only(Standby.class, probes).stream().noneMatch(Standby::streaming)) {
                return probes;
            }
            if (looks == LOOKS_FOR_STREAMS_TO_END) {
                throw refusal(
                        node,
                        "a standby is still connected to a primary",
                        "Stop that server. If its machine is dead, wait for wal_receiver_timeout to pass.");
            }
            poll.pause();
        }
    }

    private NodeSession open(Node node, Standby standby) {
        return NodeSession.open(new Node(node.name(), node.number(), standby.server()), cluster.passwords());
    }

    private Node record(Node node, Primary primary) {
        return record(node.ledBy(
                primary.server(),
                primary.timeline(),
                primary.waitsForStandbys() && node.replication().synchronous()));
    }

    private Node record(Node promoted) {
        cluster.updateNode(promoted.name(), stored -> stored.servers().equals(promoted.servers()) ? promoted : stored);
        return promoted;
    }

    private static ShardwrightException refusal(Node node, String cause, String remedy) {
        return ShardwrightException.notReady("Cannot promote a standby of " + node.name() + ": " + cause + ".", remedy);
    }
}
