package io.shardwright.core.design;

import io.shardwright.core.schema.TableName;
import java.util.List;

/** A global index: a way to find a sharded table's rows by other columns than its key. */
public record IndexDesign(
        String name, TableName table, List<String> columns, boolean unique, Mode mode, boolean ranged) {
    public IndexDesign {
        columns = List.copyOf(columns);
    }

    /** A hashed one. */
    public IndexDesign(String name, TableName table, List<String> columns, boolean unique, Mode mode) {
        this(name, table, columns, unique, mode, false);
    }

    /** Whether an entry commits with its row, or follows it. */
    public enum Mode {
        SYNC,
        ASYNC
    }
}
