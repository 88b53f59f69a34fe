package io.shardwright.core.layout;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A table's membership of a group.
 *
 * @param keyColumns the table's columns that hold the group's key fields, in the key's order; none if it has a parent
 * @param saltColumns those that hold its salt; none if the group has no salt, or the table lacks it
 * @param parent for a child table, the link to the rows whose key its own rows have. A row without a parent has a NULL key
 */
public record ShardedTable(String group, List<String> keyColumns, List<String> saltColumns, Optional<Link> parent) {
    public ShardedTable {
        keyColumns = List.copyOf(keyColumns);
        saltColumns = List.copyOf(saltColumns);
    }

    public ShardedTable(String group, List<String> keyColumns, List<String> saltColumns) {
        this(group, keyColumns, saltColumns, Optional.empty());
    }

    public ShardedTable(String group, Link parent) {
        this(group, List.of(), List.of(), Optional.of(parent));
    }

    public ShardedTable(String group, List<String> keyColumns) {
        this(group, keyColumns, List.of());
    }

    /** The columns whose values decide a row's key: the key's own, or those that refer to its parent. */
    public List<String> decidingColumns() {
        return parent.map(Link::columns).orElse(keyColumns);
    }

    /** The key's columns, then the salt's. */
    public List<String> tokenColumns() {
        return Stream.concat(keyColumns.stream(), saltColumns.stream()).toList();
    }
}
