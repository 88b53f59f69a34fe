package io.shardwright.cluster.standby;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.ProbeResult;
import io.shardwright.core.error.ShardwrightException;
import java.util.List;

/** Gives a node another URL: to turn TLS on, or because its server has another address. It moves no row. */
public final class Relocation {
    private Relocation() {}

    /** @param oldIsStopped the user's word for a former address that does not answer */
    public static Node run(Cluster cluster, String name, NodeAddress address, boolean oldIsStopped) {
        Node before = cluster.refresh().requireNode(name);
        ProbeResult found = look(cluster, before, address);
        if (!(found instanceof ProbeResult.Primary primary)) {
            // If it cannot be reached, this says why.
            NodeSession.open(before.at(address, List.of()), cluster.passwords()).close();
            throw refusal(name, ProbeResult.describe(List.of(found)), "Give the URL of that node's primary.");
        }
        if (primary.timeline() < before.replication().timeline()) {
            throw refusal(name, "that server was replaced by a promotion", "Give the URL of the promoted one.");
        }
        if (!address.location().equals(before.address().location())) {
            requireOneServer(cluster, before, address, oldIsStopped);
        }
        cluster.updateNode(
                name,
                node -> node.at(
                        address,
                        node.standbys().stream()
                                .filter(standby -> !standby.location().equals(address.location()))
                                .toList()));
        return cluster.state().node(name);
    }

    /** With two writable copies of a node, routers that have not heard yet would commit on the wrong one. */
    private static void requireOneServer(Cluster cluster, Node node, NodeAddress address, boolean oldIsStopped) {
        ProbeResult old = look(cluster, node, node.address());
        boolean gone = old instanceof ProbeResult.Stopped
                || old instanceof ProbeResult.Stranger
                || old instanceof ProbeResult.Standby
                || (old instanceof ProbeResult.Silent && oldIsStopped);
        boolean same = old instanceof ProbeResult.Primary
                && start(cluster, node).equals(start(cluster, node.at(address, List.of())));
        if (!gone && !same) {
            throw refusal(
                    node.name(),
                    "its former server " + ProbeResult.describe(List.of(old)),
                    "Stop that server first. If it is stopped and its machine does not answer, give --primary-is-stopped.");
        }
    }

    private static String start(Cluster cluster, Node node) {
        try (NodeSession session = NodeSession.open(node, cluster.passwords())) {
            return session.text("SELECT extract(epoch FROM pg_postmaster_start_time()) || current_database()");
        }
    }

    private static ProbeResult look(Cluster cluster, Node node, NodeAddress server) {
        return cluster.primaries().look(node.at(server, List.of())).get(0);
    }

    private static ShardwrightException refusal(String node, String cause, String remedy) {
        return ShardwrightException.notReady("Cannot give " + node + " this URL: " + cause + ".", remedy);
    }
}
