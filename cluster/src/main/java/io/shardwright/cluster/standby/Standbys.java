package io.shardwright.cluster.standby;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.ProbeResult;
import io.shardwright.core.error.ShardwrightException;
import java.util.List;

/** Tells a cluster which standbys PostgreSQL keeps for a node. */
public final class Standbys {
    private Standbys() {}

    /** Replaces the node's list, once it is clear that a listed standby has every commit that is acknowledged. */
    public static Node list(Cluster cluster, String name, List<NodeAddress> standbys) {
        cluster.refresh().requireNode(name);
        try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
            Node node = cluster.primaries().find(name);
            if (standbys.contains(node.address())) {
                throw refusal(node, node.address().location() + " is its primary", "List only its standbys.");
            }
            Node wanted = node.at(node.address(), standbys);
            Node listed = standbys.isEmpty()
                    ? wanted
                    : check(wanted, cluster.primaries().look(wanted));
            maintenance.publish(maintenance.state().withNode(listed));
            return listed;
        }
    }

    private static Node check(Node node, List<ProbeResult> probes) {
        List<ProbeResult.Standby> streaming = ProbeResult.only(ProbeResult.Standby.class, probes).stream()
                .filter(ProbeResult.Standby::streaming)
                .toList();
        if (!(probes.get(0) instanceof ProbeResult.Primary primary) || streaming.size() < probes.size() - 1) {
            throw refusal(
                    node,
                    ProbeResult.describe(probes),
                    "Each listed server must be a standby that is streaming from it.");
        }
        if (primary.synchronousNames().isEmpty()) {
            throw refusal(
                    node,
                    "no standby is synchronous, so a promotion could lose commits",
                    "Name the standbys in synchronous_standby_names, on the primary and on each of them.");
        }
        for (String synchronous : primary.synchronousNames()) {
            if (streaming.stream().noneMatch(standby -> standby.name().equals(synchronous))) {
                throw refusal(
                        node,
                        "its commits may be confirmed by \"" + synchronous + "\" alone, which is not in the list",
                        "List that standby too, or take it out of synchronous_standby_names.");
            }
        }
        return node.ledBy(node.address(), primary.timeline(), true);
    }

    private static ShardwrightException refusal(Node node, String cause, String remedy) {
        return ShardwrightException.notReady(
                "Cannot list these standbys for " + node.name() + ": " + cause + ".", remedy);
    }
}
