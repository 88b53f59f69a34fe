package io.shardwright.sql.plan;

import com.google.common.collect.Lists;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * All that gives a statement its meaning, apart from its arguments.
 *
 * @param searchPath schema names, with {@code $user} already replaced
 */
public record PlanningContext(Schema schema, Layout layout, List<String> searchPath, Privileges privileges) {
    public PlanningContext {
        searchPath = List.copyOf(searchPath);
    }

    public PlanningContext(Schema schema, Layout layout, List<String> searchPath) {
        this(schema, layout, searchPath, Privileges.ALL);
    }

    public Distribution distribution(Table table) {
        return layout.distribution(schema, table);
    }

    /** The table itself, and then its partitions at every level. */
    public List<Table> withPartitions(Table table) {
        return Lists.asList(table, schema.descendants(table.name()).toArray(Table[]::new));
    }

    /** The name by which the layout knows a table: for a partition, that of its root. */
    public TableName rootName(Table table) {
        return schema.root(table).name();
    }
}
