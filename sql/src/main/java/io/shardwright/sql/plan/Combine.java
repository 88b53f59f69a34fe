package io.shardwright.sql.plan;

import java.util.List;

/** How the rows of a step's nodes become one list. Row counts are always added up. */
public sealed interface Combine {
    /** One node's rows after another's. */
    Combine CONCATENATE = new Merge(List.of(), 0, 0, Long.MAX_VALUE);

    /**
     * Merges rows that each node has sorted, then skips and limits them. With no sort column it concatenates. Only a
     * plan's last step may sort, skip or limit.
     *
     * @param hiddenColumns how many trailing columns exist only to be sorted by, and are dropped
     */
    record Merge(List<SortColumn> order, int hiddenColumns, long offset, long limit) implements Combine {
        public Merge {
            order = List.copyOf(order);
        }
    }

    /**
     * Puts the RETURNING rows of a split VALUES list back in the order of that list, provided that each node returned
     * one row for each that it was sent.
     *
     * @param nodes the node of each row of the list
     */
    record Interleave(List<String> nodes) implements Combine {
        public Interleave {
            nodes = List.copyOf(nodes);
        }
    }

    /**
     * A hidden column whose type is a key type, so that the router orders it exactly as PostgreSQL does. Text must have
     * the collation C.
     *
     * @param column zero-based, among all columns
     */
    record SortColumn(int column, boolean descending, boolean nullsFirst) {}
}
