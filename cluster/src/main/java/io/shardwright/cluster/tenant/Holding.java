package io.shardwright.cluster.tenant;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Tenant;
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
        RangeSet<Token> held = TreeRangeSet.create();
        holdings.forEach(holding ->
                holding.entries().forEach(entry -> held.add(Range.closedOpen(entry.lower(), entry.upper()))));
        return held.encloses(
                Range.closedOpen(tenant.range().lower(), tenant.range().upper()));
    }

    static List<NodeSession> nodes(List<Holding> holdings) {
        return holdings.stream().map(Holding::node).toList();
    }

    private static List<Shard> overlapping(List<Shard> shards, Tenant tenant) {
        TokenRange range = tenant.range();
        return shards.stream()
                .filter(shard -> range.overlaps(new TokenRange(shard.lower(), shard.upper())))
                .toList();
    }
}
