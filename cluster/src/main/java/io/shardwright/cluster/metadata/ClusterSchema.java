package io.shardwright.cluster.metadata;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.planner.rewrite.PartialColumn;
import io.shardwright.sql.schema.SchemaReader;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the home node says of the tables at one moment. With the catalog's state it gives the layout.
 *
 * @param version grows with each schema change through a router, and with each change of the layout
 * @param catalogRevision the oldest {@link ClusterState#revision} that goes with it
 * @param links the foreign keys that are links
 * @param partialColumn one that is being rolled out; it is not in the schema, even if the home node has it
 */
public record ClusterSchema(
        long version,
        long catalogRevision,
        Schema schema,
        List<Placed> placed,
        List<GlobalIndex> indexes,
        List<Link> links,
        Optional<PartialColumn> partialColumn) {
    /** One row of seven texts, for {@link #parse}. Any role can run it on the home node, in any transaction. */
    public static final String QUERY = "SELECT v.number::text, v.catalog_revision::text, (" + SchemaReader.QUERY
            + "), (" + PlacedTables.QUERY + "), (" + IndexCatalog.QUERY + "), (" + Rollout.COLUMN_QUERY + "), ("
            + LinkCatalog.QUERY
            + ") FROM (SELECT * FROM shardwright.version WHERE shardwright.require_home() LIMIT 1) v";

    /** The current {@link #version}; cheap, and for any role. Like {@link #QUERY} it fails with 40001 on a former home. */
    public static final String VERSION = "SELECT number FROM shardwright.version WHERE shardwright.require_home()";

    /**
     * To be run on the home node, by any role, before the first DDL of a transaction. It gives the new version, makes
     * other such transactions wait, and fails with 55006 while rows are being moved.
     */
    public static final String CHANGE = "SELECT shardwright.change_schema()";

    public ClusterSchema {
        placed = List.copyOf(placed);
        indexes = List.copyOf(indexes);
        links = List.copyOf(links);
    }

    /** Without global indexes or links. */
    public ClusterSchema(long version, long catalogRevision, Schema schema, List<Placed> placed) {
        this(version, catalogRevision, schema, placed, List.of(), List.of(), Optional.empty());
    }

    public static ClusterSchema parse(List<String> row) {
        Schema onHome = SchemaReader.parse(row.get(2));
        Optional<PartialColumn> partial = Rollout.parseColumn(row.get(5));
        return new ClusterSchema(
                Long.parseLong(row.get(0)),
                Long.parseLong(row.get(1)),
                partial.map(column -> column.removeFrom(onHome)).orElse(onHome),
                PlacedTables.parse(row.get(3)),
                IndexCatalog.parse(row.get(4)),
                LinkCatalog.parse(row.get(6)),
                partial);
    }

    public static ClusterSchema read(NodeSession home) {
        return parse(home.row(QUERY, NodeSession::columns));
    }

    /**
     * Where each table's rows are. A table of which that is not certain, as while the catalog lags behind the nodes,
     * is put in a group that is spreading, so that statements on it are refused.
     */
    public Layout layout(ClusterState state) {
        Map<String, Group> groups = new LinkedHashMap<>(state.groups());
        Map<TableName, ShardedTable> sharded = new LinkedHashMap<>();
        Set<TableName> reference = new LinkedHashSet<>();
        boolean copying = false;
        groups.keySet().removeIf(GlobalIndex::isIndexGroup);
        indexes.forEach(index -> groups.put(index.groupName(), state.groupOf(index)));
        for (Placed entry : placed) {
            if (entry.isIndex()) {
                continue;
            }
            Table table = table(entry.table());
            Group group = entry.group().map(state.groups()::get).orElse(null);
            boolean certain = state.revision() >= catalogRevision;
            if (entry.pending()) {
                copying = true;
            } else if (certain && entry.isReference()) {
                reference.add(table.name());
            } else if (group != null && hasKey(entry, group) && certain) {
                // An apply that changes the salt stores it in two steps, and no key is salted meanwhile.
                List<String> salt =
                        fits(table, entry.saltColumns(), group.saltFields()) ? entry.saltColumns() : List.of();
                sharded.put(table.name(), new ShardedTable(group.name(), entry.keyColumns(), salt, entry.parent()));
            } else {
                Group unfinished = Group.placeholder(state.home().name());
                groups.put(unfinished.name(), unfinished);
                String anyColumn = Stream.concat(table.columnNames().stream(), Stream.of("ctid"))
                        .findFirst()
                        .orElseThrow();
                sharded.put(table.name(), new ShardedTable(unfinished.name(), List.of(anyColumn)));
            }
        }
        return new Layout(
                state.nodeNames(),
                groups,
                sharded,
                reference,
                state.functions(),
                copying,
                indexes,
                links.stream()
                        .filter(link -> LinkCatalog.holds(link, sharded, groups))
                        .toList());
    }

    /** A table that is known to exist, which may hold an index's entries. */
    public Table table(TableName name) {
        return schema.table(name)
                .or(() -> indexes.stream()
                        .filter(index -> index.entryTable().equals(name))
                        .findFirst()
                        .map(GlobalIndex::describeEntries))
                .orElseThrow();
    }

    /** The tables of one group. */
    public List<Placed> members(Group group) {
        return placed.stream().filter(entry -> entry.isIn(group.name())).toList();
    }

    /** The same, each with the SQL for its tokens. Children come before their parents, through which they are found. */
    public List<KeyedTable> keyedTables(Group group) {
        return members(group).stream()
                .map(entry -> keyedTable(group, entry.table()))
                .sorted(Comparator.comparing(table -> -table.ancestry().links().size()))
                .toList();
    }

    /** The tokens have their salt only if it can matter. */
    public KeyedTable keyedTable(Group group, TableName member) {
        return keyedTable(group, member, group.salted());
    }

    public KeyedTable keyedTable(Group group, TableName member, boolean withSalt) {
        Ancestry ancestry = ancestry(member);
        Placed root = placed(ancestry.root()).orElseThrow();
        return withSalt
                ? new KeyedTable(
                        table(member), group.sql(root.keyColumns(), root.saltColumns()), root.tokenColumns(), ancestry)
                : new KeyedTable(table(member), group.sql(root.keyColumns()), root.keyColumns(), ancestry);
    }

    public Ancestry ancestry(TableName member) {
        return PlacedTables.ancestry(placed, member);
    }

    /** The links that place child tables. */
    public List<Link> placingLinks() {
        return placed.stream().flatMap(entry -> entry.parent().stream()).toList();
    }

    private Optional<Placed> placed(TableName table) {
        return PlacedTables.find(placed, table);
    }

    /** Whether the columns that lead to a table's key are still there. DDL that bypassed the routers may have dropped some. */
    private boolean hasKey(Placed entry, Group group) {
        if (entry.parent().isEmpty()) {
            return fits(table(entry.table()), entry.keyColumns(), group.fields());
        }
        Ancestry ancestry = ancestry(entry.table());
        return ancestry.links().stream()
                        .allMatch(link -> table(link.child()).columnNames().containsAll(link.columns())
                                && table(link.parent()).columnNames().containsAll(link.parentColumns()))
                && placed(ancestry.root())
                        .filter(root ->
                                root.isIn(group.name()) && fits(table(root.table()), root.keyColumns(), group.fields()))
                        .isPresent();
    }

    private static boolean fits(Table table, List<String> keyColumns, List<KeyField> fields) {
        return keyColumns.size() == fields.size()
                && IntStream.range(0, keyColumns.size())
                        .allMatch(field -> table.column(keyColumns.get(field))
                                .flatMap(Column::keyType)
                                .filter(fields.get(field).type()::agreesWith)
                                .isPresent());
    }
}
