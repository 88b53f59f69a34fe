package io.shardwright.sql.prune;

import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;

/**
 * Some columns whose values, unless one is NULL, decide their row's token within its group. They hold the shard key, or a
 * key that is unique across nodes, or a reference to one through a link.
 *
 * @param <T> what names a column: a field within a block, a position in its result
 * @param total whether NULLs decide it too, as they do for the shard key until an outer join makes some up
 */
public record Locator<T>(Domain domain, List<T> columns, Kind kind, boolean total) {
    /** What the values are values of: a table's unique columns in alphabetical order, or else the group's key. */
    public record Domain(Optional<TableName> table, List<String> columns) {
        static final Domain SHARD_KEY = new Domain(Optional.empty(), List.of());
    }

    /** From the most that can be known to the least. */
    public enum Kind {
        /** The values are the row's own. */
        OWN,
        /** They are those of a parent, or else of no row, and then the row has the NULL key. */
        REFERENCE,
        /** They are those of a parent, or else of a row that is yet to come, and then the row may be anywhere. */
        DEFERRED_REFERENCE
    }

    public static <T> Locator<T> shardKey(List<T> columns) {
        return new Locator<>(Domain.SHARD_KEY, columns, Kind.OWN, true);
    }

    public boolean isShardKey() {
        return domain.equals(Domain.SHARD_KEY);
    }

    /** Whether two rows of one group that have equal values in the two have one token. */
    public boolean meets(Locator<?> other) {
        return domain.equals(other.domain)
                && columns.size() == other.columns.size()
                && (kind == Kind.OWN
                        || other.kind == Kind.OWN
                        || (kind == Kind.REFERENCE && other.kind == Kind.REFERENCE));
    }

    /** The same values in other columns. */
    public <U> Locator<U> in(List<U> others) {
        return new Locator<>(domain, others, kind, total);
    }

    public Locator<T> nullable() {
        return new Locator<>(domain, columns, kind, false);
    }

    /** What holds of the rows of both, if they have the same values in the same columns. */
    public Optional<Locator<T>> union(Locator<T> other) {
        Kind weaker = kind.compareTo(other.kind) > 0 ? kind : other.kind;
        return domain.equals(other.domain) && columns.equals(other.columns)
                ? Optional.of(new Locator<>(domain, columns, weaker, total && other.total))
                : Optional.empty();
    }
}
