package io.shardwright.sql.plan;

import io.shardwright.core.key.KeyValue;
import java.util.List;

/** Names one row of a sharded table, which need not exist. */
public record RowId(IdColumns columns, List<KeyValue> values) {
    public RowId {
        values = List.copyOf(values);
    }

    /** Whether it is a reference to no row. */
    public boolean hasNull() {
        return values.contains(KeyValue.NULL);
    }
}
