package io.shardwright.cluster.tenant;

import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.map.Claims;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.TokenRange;
import java.util.Collection;
import java.util.List;

/** The entries of one node's ownership list that hold some of a tenant's tokens. */
record Holding(NodeSession node, List<Shard> entries) {
    /** Those of the nodes that have any. */
    static List<Holding> read(Collection<NodeSession> nodes, Tenant tenant) {
        return nodes.stream()
                .map(node -> new Holding(
                        node, overlapping(new OwnershipList(node, tenant.group().name()).read(), tenant)))
                .filter(holding -> !holding.entries().isEmpty())
                .toList();
    }

    /** The tenant's nodes by its group's map, which lags while rows move. */
    static List<String> expectedNodes(Tenant tenant) {
        return overlapping(tenant.group().map().shards(), tenant).stream()
                .map(Shard::node)
                .distinct()
                .toList();
    }

    /** Whether none of the tenant's rows can be anywhere else. */
    static boolean cover(List<Holding> holdings, Tenant tenant) {
        return Claims.cover(
                holdings.stream().flatMap(holding -> holding.entries().stream()).toList(), List.of(tenant.range()));
    }

    static List<NodeSession> nodes(List<Holding> holdings) {
        return holdings.stream().map(Holding::node).toList();
    }

    private static List<Shard> overlapping(List<Shard> shards, Tenant tenant) {
        TokenRange range = tenant.range();
        return shards.stream().filter(shard -> range.overlaps(shard.range())).toList();
    }
}
