package io.shardwright.router.queries;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one generated statement draws its tables from. All of them have the columns id, k, n, t and d. */
interface Tables {
    /** A table for an alias. */
    String table(String alias);

    String view();

    /** A table with a primary key, and the column that is that key. */
    List<String> withPrimaryKey(String alias);

    /** An equality by which two relations are likely to be joined on the nodes, or else null. */
    @Nullable
    String join(String left, String right);

    /** A table that takes any row. */
    String toInsertInto();

    /** A table whose rows can be deleted, and given any n and d. */
    String toChange();

    /** Whether k, which decides the node of its rows, can be given any value. */
    boolean takesAnyKey(String table);

    /** A table into which rows can be merged by k. */
    String toMergeInto();

    /** What to run after a write to this table. It ends in queries whose answers a row on the wrong node would change. */
    List<String> checks(String table);
}
