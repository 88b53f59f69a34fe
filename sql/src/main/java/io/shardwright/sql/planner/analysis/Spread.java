package io.shardwright.sql.planner.analysis;

import io.shardwright.core.layout.Group;
import io.shardwright.sql.bind.Field;
import java.util.Collection;
import java.util.List;

/**
 * How some rows are distributed: each node finds its share from its own data, and the shares together are all the rows.
 *
 * @param <T> what names a column: a field within a block, a position in its result
 * @param keys each is a list of columns that, unless it has a NULL, is a key of the group that the row's node owns
 */
public record Spread<T>(Group group, List<Key<T>> keys) {
    /** @param total whether that holds of NULLs too, as it does until an outer join makes some up */
    public record Key<T>(List<T> columns, boolean total) {}

    /** Whether rows that are equal in these columns are on one node. */
    boolean keepsTogether(Collection<T> columns) {
        return keys.stream().anyMatch(key -> key.total() && columns.containsAll(key.columns()));
    }

    public boolean isIn(Group other) {
        return group.name().equals(other.name());
    }

    Spread<T> nullable() {
        return new Spread<>(
                group, keys.stream().map(key -> new Key<>(key.columns(), false)).toList());
    }

    public static Spread<Field> of(Group group, List<Field> key) {
        return new Spread<>(group, key.isEmpty() ? List.of() : List.of(new Key<>(key, true)));
    }
}
