package io.shardwright.sql.plan;

import java.util.List;

/**
 * SQL spliced from the client's text, with gaps that the router fills. The client's parameters keep their numbers, and
 * the types that they have in the client's statement; any of them may go unused.
 */
public record SqlText(List<Part> parts) {
    public SqlText {
        parts = List.copyOf(parts);
    }

    /** A piece of the SQL. */
    public sealed interface Part {}

    /** SQL as it stands. */
    public record Text(String sql) implements Part {}

    /**
     * The rows of an earlier step, as a subquery in parentheses without an alias. Its columns have the names, types,
     * type modifiers and collations that the step's own columns have. Names may repeat, and there may be no column.
     */
    public record Rows(int step) implements Part {}

    /** The start of the client's transaction, as an expression of type timestamptz that is the same on every node. */
    public record Now() implements Part {}
}
