package io.shardwright.core.layout;

import java.util.List;
import java.util.stream.Stream;

/**
 * A table's membership of a group.
 *
 * @param keyColumns the table's columns that hold the group's key fields, in the key's order
 * @param saltColumns those that hold its salt; none if the group has no salt, or the table lacks it
 */
public record ShardedTable(String group, List<String> keyColumns, List<String> saltColumns) {
    public ShardedTable {
        keyColumns = List.copyOf(keyColumns);
        saltColumns = List.copyOf(saltColumns);
    }

    public ShardedTable(String group, List<String> keyColumns) {
        this(group, keyColumns, List.of());
    }

    /** The key's columns, then the salt's. */
    public List<String> tokenColumns() {
        return Stream.concat(keyColumns.stream(), saltColumns.stream()).toList();
    }
}
