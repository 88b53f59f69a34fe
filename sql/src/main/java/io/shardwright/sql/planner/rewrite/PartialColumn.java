package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The last column of a sharded table, while only some nodes have it.
 *
 * @param nodes those that are known to have it; others may too
 */
public record PartialColumn(TableName table, String name, String type, Set<String> nodes) {
    public PartialColumn {
        nodes = Set.copyOf(nodes);
    }

    /** The schema with the column, whether or not the node that was read has it. Its default is left to the nodes. */
    public Schema addTo(Schema schema) {
        return with(schema, List.of(Column.of(name, type)));
    }

    public Schema removeFrom(Schema schema) {
        return with(schema, List.of());
    }

    /** Whether a table is the one, or a partition of it. */
    boolean isIn(Table other, Schema schema) {
        return schema.root(other).name().equals(table);
    }

    private Schema with(Schema schema, List<Column> last) {
        List<Table> tables = new ArrayList<>();
        for (Table each : schema.tables()) {
            if (isIn(each, schema)) {
                List<Column> columns = new ArrayList<>(each.columns());
                columns.removeIf(column -> column.name().equals(name));
                columns.addAll(last);
                tables.add(each.withColumns(columns));
            } else {
                tables.add(each);
            }
        }
        return schema.withTables(tables);
    }
}
