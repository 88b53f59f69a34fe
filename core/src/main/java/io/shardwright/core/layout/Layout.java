package io.shardwright.core.layout;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * All that routing needs to know of a cluster.
 *
 * @param nodes their names in the order in which they joined, the home node first
 * @param groups by name
 * @param shardedTables a partitioned table is listed by its root alone, as in {@code referenceTables}
 * @param feedsAnyWrite whether tables are becoming reference tables: they count as unsharded until they are copied, but
 *     a write may leave changes in the feed before that is known
 * @param indexes the global ones, each with its group among {@code groups}
 * @param links all references that keep to one shard key without naming it, those that place child tables among them
 */
public record Layout(
        List<String> nodes,
        Map<String, Group> groups,
        Map<TableName, ShardedTable> shardedTables,
        Set<TableName> referenceTables,
        List<LocalFunction> localFunctions,
        boolean feedsAnyWrite,
        List<GlobalIndex> indexes,
        List<Link> links) {
    public Layout {
        links = Stream.concat(shardedTables.values().stream().flatMap(table -> table.parent().stream()), links.stream())
                .distinct()
                .toList();
        indexes = List.copyOf(indexes);
        nodes = List.copyOf(nodes);
        groups = ImmutableMap.copyOf(groups);
        shardedTables = ImmutableMap.copyOf(shardedTables);
        referenceTables = ImmutableSet.copyOf(referenceTables);
        localFunctions = List.copyOf(localFunctions);
        checkArgument(!nodes.isEmpty(), "a cluster has a home node");
        for (Map.Entry<TableName, ShardedTable> table : shardedTables.entrySet()) {
            Group group = groups.get(table.getValue().group());
            checkArgument(
                    group != null
                            && (table.getValue().parent().isPresent()
                                            ? 0
                                            : group.fields().size())
                                    == table.getValue().keyColumns().size(),
                    "%s does not fit a group: %s",
                    table.getKey(),
                    table.getValue());
        }
    }

    public Layout(
            List<String> nodes,
            Map<String, Group> groups,
            Map<TableName, ShardedTable> shardedTables,
            Set<TableName> referenceTables,
            List<LocalFunction> localFunctions) {
        this(nodes, groups, shardedTables, referenceTables, localFunctions, false, List.of(), List.of());
    }

    /** A cluster with nothing sharded yet. */
    public static Layout of(List<String> nodes) {
        return new Layout(nodes, Map.of(), Map.of(), Set.of(), List.of());
    }

    /** Refuses a name, given by a user, that is not among the nodes. */
    public static void requireNode(List<String> nodes, String name) {
        if (!nodes.contains(name)) {
            throw ShardwrightException.badInput(
                    "There is no node " + name + ".", "The nodes are " + String.join(", ", nodes) + ".");
        }
    }

    public String home() {
        return nodes.get(0);
    }

    /** The group of this name, which must exist. */
    public Group group(String name) {
        Group group = groups.get(name);
        if (group == null) {
            throw new IllegalArgumentException("there is no group " + name);
        }
        return group;
    }

    /** Where a table's rows are. A partition's are where its root's are. */
    public Distribution distribution(Schema schema, Table table) {
        return distribution(schema.root(table).name());
    }

    /** Where the rows are of a table that is no partition. */
    public Distribution distribution(TableName root) {
        ShardedTable sharded = shardedTables.get(root);
        if (sharded != null) {
            return new Distribution.Sharded(
                    group(sharded.group()), sharded.keyColumns(), sharded.saltColumns(), sharded.parent());
        }
        return referenceTables.contains(root) ? new Distribution.Reference() : new Distribution.Unsharded();
    }

    /** The way from a table that is no partition to the one that has its shard key. */
    public Ancestry ancestry(TableName root) {
        return Ancestry.of(
                root, table -> Optional.ofNullable(shardedTables.get(table)).flatMap(ShardedTable::parent));
    }

    public List<TableName> tablesOf(String group) {
        return shardedTables.entrySet().stream()
                .filter(table -> table.getValue().group().equals(group))
                .map(Map.Entry::getKey)
                .toList();
    }

    /** The global indexes of a table that is no partition. */
    public List<GlobalIndex> indexesOf(TableName root) {
        return indexes.stream().filter(index -> index.table().equals(root)).toList();
    }

    public Optional<LocalFunction> localFunction(TableName name) {
        return localFunctions.stream()
                .filter(function -> function.name().equals(name))
                .findFirst();
    }

    /** Some of the nodes, in the cluster's order, in which locks that span nodes are taken. */
    public List<String> inOrder(Collection<String> some) {
        return nodes.stream().filter(some::contains).toList();
    }
}
