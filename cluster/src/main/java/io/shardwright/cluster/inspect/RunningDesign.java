package io.shardwright.cluster.inspect;

import com.google.common.collect.Maps;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The design that a cluster follows, without its caches and without the boundaries that its shards have come to have. */
public final class RunningDesign {
    private RunningDesign() {}

    /** Empty while no table is sharded. */
    public static Optional<Design> read(Cluster cluster) {
        Layout layout;
        try (NodeSession home = cluster.homeSession()) {
            layout = ClusterSchema.read(home).layout(cluster.refresh());
        }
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
        return groups.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        new Design(groups, List.copyOf(layout.referenceTables()), indexes, layout.localFunctions()));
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
