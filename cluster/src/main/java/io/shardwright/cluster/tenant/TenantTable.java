package io.shardwright.cluster.tenant;

import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * A table of a group, as the holder of tenants' rows.
 *
 * @param root the table that has its key: itself, unless it is a child table
 */
record TenantTable(Placed placed, Ancestry ancestry, Placed root) {
    /** A column that stores what it is given, and so is not generated. Its type is as {@code format_type} prints it. */
    record StoredColumn(String name, String type) {}

    /** The group's tables, parents before their children and otherwise in the order of their names. */
    static List<TenantTable> of(Group group, NodeSession home) {
        if (GlobalIndex.isIndexGroup(group.name())) {
            throw ShardwrightException.badInput(
                    "Group " + group.name() + " holds an index, which has no tenants.", "Name the group of its table.");
        }
        List<Placed> all = PlacedTables.read(home);
        if (TwinGroup.isTwin(group.name())) {
            throw unfinished("Some table", TwinGroup.original(group.name()));
        }
        for (Placed placed : all) {
            if (placed.isIn(TwinGroup.nameFor(group.name()))) {
                throw unfinished(placed.table().toString(), group.name());
            }
        }
        return all.stream()
                .filter(placed -> placed.isIn(group.name()))
                .sorted(PlacedTables.parentsFirst(all))
                .map(placed -> of(placed, all))
                .toList();
    }

    private static TenantTable of(Placed placed, List<Placed> all) {
        Ancestry ancestry = PlacedTables.ancestry(all, placed.table());
        return new TenantTable(
                placed, ancestry, PlacedTables.find(all, ancestry.root()).orElseThrow());
    }

    private static ShardwrightException unfinished(String table, String group) {
        return ShardwrightException.notReady(
                table + " has not finished joining group " + group + ".",
                "Let apply end, or run it again, and then run this command.");
    }

    TableName name() {
        return placed.table();
    }

    String sql() {
        return name().sql();
    }

    /** The first column of the key, or of a child's link. */
    String tenantColumn() {
        return placed.decidingColumns().get(0);
    }

    /** The column of the root that holds the tenant. */
    String rootColumn() {
        return root.keyColumns().get(0);
    }

    AsOwner rowsOf(Tenant tenant) {
        return AsOwner.over(ancestry.tablesSql(), sql(), belongsTo(tenant));
    }

    /** The condition for a tenant's rows. A child's holds only as long as its ancestors are there. */
    String belongsTo(Tenant tenant) {
        return ancestry.descendsFrom(tenant.predicate(rootColumn()));
    }

    /** The columns on some nodes, which must agree. The home node's may be others while a change is rolled out. */
    List<StoredColumn> columnsOn(List<NodeSession> nodes) {
        List<StoredColumn> columns = columnsOn(nodes.get(0));
        for (NodeSession node : nodes.subList(1, nodes.size())) {
            if (!columnsOn(node).equals(columns)) {
                throw ShardwrightException.notReady(
                        "%s has other columns on %s than on %s, and the tenant is on both."
                                .formatted(name(), node.name(), nodes.get(0).name()),
                        "If \"shardwright status\" shows a rollout, continue or cancel it first.");
            }
        }
        return columns;
    }

    private List<StoredColumn> columnsOn(NodeSession node) {
        return node.query("""
                SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
                ORDER BY attnum""", row -> new StoredColumn(row.getString(1), row.getString(2)), sql());
    }
}
