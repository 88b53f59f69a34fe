package io.shardwright.cluster.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.Rollout;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.rollout.Rollouts;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.map.Shard;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A cluster at a glance; its shape is the JSON of {@code status}. It reads no large table, and tells what it can when
 * nodes are down. Without the home node it lists no tables.
 *
 * @param rollout null unless a schema change has reached only some nodes
 */
public record Status(
        List<NodeStatus> nodes,
        List<String> routers,
        List<GroupStatus> groups,
        List<TableStatus> tables,
        List<IndexStatus> indexes,
        Rollouts.@Nullable State rollout) {
    private static final long LARGEST_COUNTED_BYTES = 32 << 20;

    /** @param error why it is not up */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record NodeStatus(
            String name,
            String url,
            boolean up,
            @Nullable String error,
            List<StandbyStatus> standbys,
            List<String> zones) {}

    /** @param state what the server is now, in words */
    public record StandbyStatus(String url, String state) {}

    /** @param shards how many each node has in the catalog's map */
    public record GroupStatus(
            String name, String placement, Map<String, Integer> shards, List<DirectiveStatus> directives) {}

    /**
     * A pinned, isolated or spread key.
     *
     * @param kind pin, isolate, spread or salt
     * @param place the zone of a pin, or the node that the key has to itself
     * @param nodes those that have its rows in the catalog's map
     */
    public record DirectiveStatus(
            String kind, String key, @Nullable String place, List<String> nodes) {}

    /**
     * A sharded or reference table.
     *
     * @param group null for a reference table, as is its key
     * @param parent only a child table has one, and it has no key
     * @param ready false while it is being copied, or is joining a group that is already spread
     * @param rows by node, for those that answered
     * @param estimated whether some of the rows come from statistics
     */
    public record TableStatus(
            String name,
            @Nullable String group,
            @Nullable Map<String, Object> key,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String parent,

            boolean ready,
            Map<String, Long> rows,
            boolean estimated) {}

    /** @param urls gives the URL to show for a node */
    public static Status read(Cluster cluster, Function<NodeAddress, String> urls) {
        ClusterState state = cluster.refresh();
        List<NodeStatus> nodes = new ArrayList<>();
        List<Placed> placed = new ArrayList<>();
        Map<Placed, Map<String, Count>> counts = new HashMap<>();
        Optional<Rollout> rollout = Optional.empty();
        List<IndexStatus> indexes = List.of();
        for (Node node : state.nodes()) {
            try (NodeSession session = cluster.session(node.name())) {
                session.execute("SET lock_timeout = '200ms'");
                rollout = rollout.or(() -> Rollout.read(session));
                if (node.equals(state.home())) {
                    placed.addAll(PlacedTables.read(session));
                    placed.removeIf(Placed::isIndex);
                    indexes = IndexStatus.read(cluster);
                }
                placed.forEach(table -> counts.computeIfAbsent(table, unused -> new LinkedHashMap<>())
                        .put(node.name(), count(session, table)));
                nodes.add(describe(session.node(), null, cluster, urls));
            } catch (ShardwrightException e) {
                nodes.add(describe(node, e.withRemedy(), cluster, urls));
            }
        }
        return new Status(
                nodes,
                cluster.catalog().routers(),
                state.groups().values().stream()
                        .filter(group -> !GlobalIndex.isIndexGroup(group.name()))
                        .map(group -> describe(group, state))
                        .toList(),
                placed.stream()
                        .map(table -> describe(table, state, counts.getOrDefault(table, Map.of())))
                        .toList(),
                indexes,
                rollout.map(found -> Rollouts.State.of(found, state.nodeNames()))
                        .orElse(null));
    }

    /** One node's health alone. It needs no catalog. */
    public static NodeStatus probe(Cluster cluster, Node node) {
        try (NodeSession session = cluster.session(node.name())) {
            return describe(session.node(), null, cluster, NodeAddress::url);
        } catch (ShardwrightException e) {
            return describe(node, e.withRemedy(), cluster, NodeAddress::url);
        }
    }

    private static NodeStatus describe(
            Node node, @Nullable String error, Cluster cluster, Function<NodeAddress, String> urls) {
        List<StandbyStatus> standbys = new ArrayList<>();
        cluster.primaries()
                .describeStandbys(node)
                .forEach((server, state) -> standbys.add(new StandbyStatus(urls.apply(server), state)));
        return new NodeStatus(
                node.name(),
                urls.apply(node.address()),
                error == null,
                error,
                standbys,
                cluster.state().zones().getOrDefault(node.name(), List.of()));
    }

    private record Count(long rows, boolean estimated) {}

    private static Count count(NodeSession node, Placed table) {
        try {
            TableSize size = TableSize.of(node, table.table());
            return size.bytes() > LARGEST_COUNTED_BYTES
                    ? new Count(size.estimatedRows(), true)
                    : new Count(node.number(AsOwner.count(table.table().sql(), "true")), false);
        } catch (ShardwrightException lockedOrDropped) {
            return new Count(
                    node.number(
                            "SELECT coalesce(pg_stat_get_live_tuples(to_regclass(?)), 0)",
                            table.table().sql()),
                    true);
        }
    }

    private static DirectiveStatus describe(Directive directive, Group group) {
        String kind = group.salts(directive) ? "salt" : directive.kind().label();
        List<String> nodes = group.map().shardsOf(directive.tokens()).stream()
                .map(Shard::node)
                .distinct()
                .toList();
        return new DirectiveStatus(kind, directive.key(), directive.place().orElse(null), nodes);
    }

    private static GroupStatus describe(Group group, ClusterState state) {
        Map<String, Integer> shards = new LinkedHashMap<>();
        state.nodeNames().forEach(node -> shards.put(node, 0));
        group.map().shards().forEach(shard -> shards.merge(shard.node(), 1, Integer::sum));
        List<DirectiveStatus> directives = group.directives().stream()
                .map(directive -> describe(directive, group))
                .toList();
        return new GroupStatus(group.name(), group.placement().kind().label(), shards, directives);
    }

    private static TableStatus describe(Placed table, ClusterState state, Map<String, Count> counts) {
        Group group = table.group().map(state.groups()::get).orElse(null);
        Map<String, Long> rows = new LinkedHashMap<>();
        counts.forEach((node, count) -> rows.put(node, count.rows()));
        return new TableStatus(
                table.table().toString(),
                table.group().orElse(null),
                group == null || table.parent().isPresent()
                        ? null
                        : group.keyIn(table.keyColumns()).toMap(),
                table.parent().map(link -> link.parent().toString()).orElse(null),
                !table.pending() && table.group().filter(TwinGroup::isTwin).isEmpty(),
                rows,
                counts.values().stream().anyMatch(Count::estimated));
    }
}
