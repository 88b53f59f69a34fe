package io.shardwright.sql.plan;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Names one row of a sharded table, which need not exist. */
public record RowId(IdColumns columns, List<KeyValue> values) {
    public RowId {
        values = List.copyOf(values);
    }

    public static Set<TableName> tablesOf(Collection<RowId> ids) {
        return ids.stream().map(id -> id.columns.table()).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Whether it is a reference to no row. */
    public boolean hasNull() {
        return values.contains(KeyValue.NULL);
    }
}
