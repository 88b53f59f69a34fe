package io.shardwright.sql.effects;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;

/** How far from a row the parent that its foreign key names may be. The nodes decide alike, in links.sql. */
public enum ForeignKeyReach {
    /** On the row's node: the key pairs the shard keys, joins unsharded tables or points at a reference table. */
    NODE,
    /** There too, but a write can make it otherwise. The row then follows its parent, or the link ends. */
    LINK,
    CLUSTER;

    /** A foreign key with its two tables, by their roots. */
    public record Reference(TableName child, ForeignKey key, TableName parent, ForeignKeyReach reach) {
        public boolean crossesNodes() {
            return reach == CLUSTER;
        }
    }

    public static List<Reference> all(Schema schema, Layout layout) {
        List<Reference> references = new ArrayList<>();
        for (Table table : schema.tables()) {
            TableName child = schema.root(table).name();
            for (ForeignKey key : table.foreignKeys()) {
                TableName parent = schema.table(key.target())
                        .map(schema::root)
                        .map(Table::name)
                        .orElse(key.target());
                references.add(new Reference(
                        child, key, parent, of(new Link(child, key.columns(), parent, key.targetColumns()), layout)));
            }
        }
        return references;
    }

    /** Those that a node cannot enforce alone. */
    public static List<Reference> beyondNode(Schema schema, Layout layout) {
        return all(schema, layout).stream().filter(each -> each.reach != NODE).toList();
    }

    /** @param reference a foreign key, which need not be a link */
    public static ForeignKeyReach of(Link reference, Layout layout) {
        Distribution child = layout.distribution(reference.child());
        Distribution parent = layout.distribution(reference.parent());
        if (parent instanceof Distribution.Reference) {
            return NODE;
        } else if (parent instanceof Distribution.Unsharded && child instanceof Distribution.Unsharded) {
            // A table that is becoming a reference table counts as unsharded for a while.
            return layout.feedsAnyWrite() ? CLUSTER : NODE;
        } else if (layout.links().contains(reference)) {
            return LINK;
        }
        return child instanceof Distribution.Sharded from
                        && parent instanceof Distribution.Sharded to
                        && from.group().name().equals(to.group().name())
                        && from.parent().isEmpty()
                        && to.parent().isEmpty()
                        && pairs(reference, from.keyColumns(), to.keyColumns())
                        && (!from.group().salted() || pairs(reference, from.saltColumns(), to.saltColumns()))
                ? NODE
                : CLUSTER;
    }

    /** Whether a reference makes some columns of the child equal to as many of the parent. */
    public static boolean pairs(Link reference, List<String> columns, List<String> parentColumns) {
        if (columns.size() != parentColumns.size()) {
            return false;
        }
        for (int field = 0; field < columns.size(); field++) {
            int place = reference.parentColumns().indexOf(parentColumns.get(field));
            if (place < 0 || !reference.columns().get(place).equals(columns.get(field))) {
                return false;
            }
        }
        return true;
    }
}
