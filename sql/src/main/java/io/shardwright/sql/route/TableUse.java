package io.shardwright.sql.route;

import io.shardwright.core.schema.TableName;
import java.util.Set;

/**
 * The tables that a statement may use, itself or through views, cascades, triggers, policies and functions. A partition
 * is given as its root.
 *
 * @param opaque whether it may also write any other table
 * @param keyed whether all its sharded tables are of one group, and every row of them that it depends on or changes has,
 *     before and after, a first key field that {@link Routing#keys} allows
 * @param repeatable whether it changes nothing, and its answer follows from its text and arguments, the session's role
 *     and settings, and the rows of sharded and reference tables
 * @param onlyInserts whether it writes, and only by adding rows
 */
public record TableUse(
        Set<TableName> reads,
        Set<TableName> writes,
        boolean opaque,
        boolean keyed,
        boolean repeatable,
        boolean onlyInserts) {
    static final TableUse ANYTHING = new TableUse(Set.of(), Set.of(), true, false, false, false);

    public TableUse {
        reads = Set.copyOf(reads);
        writes = Set.copyOf(writes);
    }
}
