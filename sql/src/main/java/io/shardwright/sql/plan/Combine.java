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

    /** Leaves each node's rows on that node, for the later steps there. All tasks have the same SQL. */
    record Keep() implements Combine {}

    /** Fetches no row. Later steps see one row, with the name of the portal from which they can fetch on their node. */
    record OnDemand() implements Combine {}

    /**
     * Takes the nodes' rows as candidates, and locks them in one order until there are enough. A candidate's columns are
     * its identity, the number of rows that are wanted or NULL for all, both as text, and then its sort keys. In later
     * steps, each node sees the identities of its locked rows: as they were in the snapshot, and as they are now.
     *
     * @param lock a query that locks one candidate and gives its present identity, or no row
     * @param candidate the alias by which that query finds the candidate, in a column {@code identity}
     * @param directions what follows each sort key in an ORDER BY
     */
    record LockInOrder(SqlText lock, String candidate, List<String> directions, boolean withTies) implements Combine {
        public LockInOrder {
            directions = List.copyOf(directions);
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
