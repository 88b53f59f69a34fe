package io.shardwright.sql.planner.analysis;

import io.shardwright.core.layout.Group;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.prune.Locator;
import java.util.Collection;
import java.util.List;

/**
 * How some rows are distributed: each node finds its share from its own data, and the shares together are all the rows.
 *
 * @param <T> what names a column: a field within a block, a position in its result
 * @param keys the lists of columns that decide a row's node
 */
public record Spread<T>(Group group, List<Locator<T>> keys) {
    /** Whether rows that are equal in these columns are on one node. */
    boolean keepsTogether(Collection<T> columns) {
        return keys.stream().anyMatch(key -> key.total() && columns.containsAll(key.columns()));
    }

    public boolean isIn(Group other) {
        return group.name().equals(other.name());
    }

    Spread<T> nullable() {
        return new Spread<>(group, keys.stream().map(Locator::nullable).toList());
    }

    /** @param key the fields that hold the shard key, if any do */
    public static Spread<Field> of(Group group, List<Field> key) {
        return new Spread<>(group, key.isEmpty() ? List.of() : List.of(Locator.shardKey(key)));
    }
}
