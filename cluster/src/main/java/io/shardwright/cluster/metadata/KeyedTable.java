package io.shardwright.cluster.metadata;

import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.TokenSql;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.List;

/** A table of a group, with the SQL for its rows' tokens. */
public record KeyedTable(Table table, TokenSql tokens) {
    public static KeyedTable of(Table table, List<KeyField> fields, List<String> keyColumns) {
        return new KeyedTable(table, TokenSql.ofColumns(fields, keyColumns));
    }

    /** The tokens have their salt only if it can matter. */
    static KeyedTable of(Table table, Group group, Placed placed) {
        return new KeyedTable(
                table,
                group.salted() ? group.sql(placed.keyColumns(), placed.saltColumns()) : group.sql(placed.keyColumns()));
    }

    public TableName name() {
        return table.name();
    }

    public String sql() {
        return table.name().sql();
    }
}
