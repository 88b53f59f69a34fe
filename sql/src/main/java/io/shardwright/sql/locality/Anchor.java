package io.shardwright.sql.locality;

import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Values that are known to belong to the key for which some code runs: a row, or a function's arguments.
 *
 * @param key the names of those that hold the key; none for a row of a child table
 * @param table the row's, or null for arguments
 * @param stored whether the row is known to be in its table, so that its primary key leads back to it
 * @param equal tells whether the first of two names, among the given values, always equals the second, among these
 */
record Anchor(
        String group,
        List<String> key,
        @Nullable TableName table,
        boolean stored,
        Function<BoundQuery.Values, BiPredicate<String, String>> equal) {

    /** Whether the values of some names are this anchor's key. */
    boolean givesKey(BoundQuery.Values values, List<String> names) {
        return gives(values, names, key);
    }

    /** Whether all rows that a use of a table can match have this anchor's key. */
    boolean holds(BoundQuery.Use use, Table root, ShardedTable placed, List<Link> links) {
        if (!placed.group().equals(group)) {
            return false;
        }
        TableName used = root.name();
        List<String> id = root.primaryKey().map(UniqueIndex::columns).orElse(List.of());
        if (givesKey(use, placed.keyColumns())
                || (used.equals(table) && stored && !use.inserts() && gives(use, id, id))) {
            return true;
        }
        for (Link link : links) {
            boolean fromChild = link.child().equals(table);
            boolean toParent = fromChild && link.parent().equals(used) && !use.inserts();
            boolean toChildren =
                    link.parent().equals(table) && link.child().equals(used) && placesRows(use, link, placed);
            // Rows whose parent is missing lie together only if the link places them.
            boolean toSiblings =
                    fromChild && link.child().equals(used) && placed.parent().equals(Optional.of(link));
            if ((toParent && gives(use, link.parentColumns(), link.columns()))
                    || (toChildren && gives(use, link.columns(), link.parentColumns()))
                    || ((toSiblings
                                    || (fromChild
                                            && link.child().equals(used)
                                            && !use.inserts()
                                            && isEnforced(link, root)))
                            && gives(use, link.columns(), link.columns()))) {
                return true;
            }
        }
        return false;
    }

    /** A new row goes where its key or its placing link says, whatever else it refers to. */
    private static boolean placesRows(BoundQuery.Use use, Link link, ShardedTable placed) {
        return !use.inserts() || placed.parent().equals(Optional.of(link));
    }

    private static boolean isEnforced(Link link, Table child) {
        return child.foreignKeys().stream().anyMatch(key -> key.columns().equals(link.columns()));
    }

    private boolean gives(BoundQuery.Values values, List<String> theirs, List<String> own) {
        BiPredicate<String, String> test = equal.apply(values);
        return !own.isEmpty()
                && theirs.size() == own.size()
                && IntStream.range(0, own.size()).allMatch(index -> test.test(theirs.get(index), own.get(index)));
    }
}
