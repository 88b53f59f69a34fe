package io.shardwright.cluster.index;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.core.balance.Sites;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;

/** Tells where a global index carries values of pinned rows out of their zone: its entries lie by their own values. */
public final class ZoneLeaks {
    private ZoneLeaks() {}

    /** The warnings for all indexes on a group's tables. */
    public static List<String> of(ClusterState state, ClusterSchema current, Group group) {
        return current.indexes().stream()
                .filter(index -> isIn(current, index.table(), group))
                .flatMap(index -> warning(state, group, index.name(), index.table()).stream())
                .distinct()
                .toList();
    }

    /** The warning for one index, which need not exist yet. */
    static Optional<String> of(ClusterState state, ClusterSchema current, String index, TableName table) {
        return state.groups().values().stream()
                .filter(group -> isIn(current, table, group))
                .findFirst()
                .flatMap(group -> warning(state, group, index, table));
    }

    private static boolean isIn(ClusterSchema current, TableName table, Group group) {
        return current.members(group).stream().anyMatch(placed -> placed.table().equals(table));
    }

    private static Optional<String> warning(ClusterState state, Group group, String index, TableName table) {
        Sites sites = state.sites();
        List<String> zones = group.directives().stream()
                .filter(directive -> directive.kind() == Directive.Kind.PIN)
                .map(pin -> pin.place().orElseThrow())
                .distinct()
                .filter(zone -> !state.nodeNames().stream().allMatch(node -> sites.isIn(node, zone)))
                .toList();
        return zones.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        "Global index %s copies the indexed values and the shard key of rows of %s out of zone %s, where they are pinned. Drop it if they must not leave."
                                .formatted(index, table, String.join(" and ", zones)));
    }
}
