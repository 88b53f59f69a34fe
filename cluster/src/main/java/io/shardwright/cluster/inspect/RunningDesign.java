package io.shardwright.cluster.inspect;

import com.google.common.collect.Maps;
import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.schema.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The design that a cluster follows, without the boundaries that its shards have come to have. */
public final class RunningDesign {
    private RunningDesign() {}

    /** Without its caches. Empty while no table is sharded. */
    public static Optional<Design> read(Cluster cluster) {
        try (NodeSession home = cluster.homeSession()) {
            return Optional.of(of(ClusterSchema.read(home).layout(cluster.refresh())))
                    .filter(design -> !design.groups().isEmpty());
        }
    }

    /** With the caches that users have asked for. It fails unless every table has reached its place. */
    public static Design whole(Cluster cluster) {
        try (NodeSession home = cluster.homeSession()) {
            Layout layout = ClusterSchema.read(home).layout(cluster.refresh());
            if (layout.feedsAnyWrite()
                    || layout.groups().values().stream()
                            .anyMatch(group -> group.isPlaceholder() || TwinGroup.isTwin(group.name()))) {
                throw ShardwrightException.notReady(
                        "An apply has not finished, so some tables are not yet in their places.",
                        "Wait for it, or run it again.");
            }
            Design design = of(layout);
            List<CacheDesign> cache = CachedTables.read(home).stream()
                    .filter(entry -> !entry.adaptive())
                    .map(CachedTables.Entry::design)
                    .filter(entry -> design.placedTables().contains(entry.table()))
                    .toList();
            // The index that a unique key gets by itself is named after it.
            Set<String> automatic = layout.indexes().stream()
                    .map(index ->
                            new TableName(index.table().schema(), index.source().localIndex()).toString())
                    .collect(Collectors.toSet());
            List<IndexDesign> declared = design.indexes().stream()
                    .filter(index -> !(index.unique() && automatic.contains(index.name())))
                    .toList();
            return new Design(design.groups(), design.reference(), declared, design.functions(), cache);
        }
    }

    /** Without caches. */
    public static Design of(Layout layout) {
        List<GroupDesign> groups = layout.groups().values().stream()
                .filter(group -> !GlobalIndex.isIndexGroup(group.name())
                        && !layout.tablesOf(group.name()).isEmpty())
                .map(group -> describe(group, layout))
                .toList();
        List<IndexDesign> indexes = layout.indexes().stream()
                .filter(GlobalIndex::servesLookups)
                .map(index -> new IndexDesign(
                        index.name(),
                        index.table(),
                        index.columns(),
                        index.unique(),
                        index.sync() ? IndexDesign.Mode.SYNC : IndexDesign.Mode.ASYNC,
                        index.options().ranged()))
                .toList();
        return new Design(groups, List.copyOf(layout.referenceTables()), indexes, layout.localFunctions());
    }

    private static GroupDesign describe(Group group, Layout layout) {
        Map<TableName, ShardedTable> members =
                Maps.filterValues(layout.shardedTables(), table -> table.group().equals(group.name()));
        Map<TableName, ShardKey> keys = new LinkedHashMap<>();
        Map<TableName, ParentDesign> children = new LinkedHashMap<>();
        members.forEach((name, table) -> table.parent()
                .ifPresentOrElse(
                        link -> children.put(name, ParentDesign.of(link)),
                        () -> keys.put(name, group.keyIn(table.keyColumns()))));
        List<String> salt = members.values().stream()
                .map(ShardedTable::saltColumns)
                .filter(columns -> !columns.isEmpty())
                .findFirst()
                .orElse(List.of());
        return new GroupDesign(group.name(), group.placement(), keys, List.of(), salt, children);
    }
}
