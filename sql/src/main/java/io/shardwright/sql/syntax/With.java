package io.shardwright.sql.syntax;

import java.util.List;

/** A WITH clause. */
public record With(Span span, boolean recursive, List<CommonTable> tables) implements Node {
    @Override
    public List<Node> children() {
        return Children.of(tables);
    }

    /**
     * One common table expression.
     *
     * @param body if a query, its span includes the parentheses; if a write, it does not
     * @param parenthesized the body with its parentheses
     * @param addedColumns the columns that SEARCH and CYCLE append
     */
    public record CommonTable(
            Span span,
            Name name,
            List<String> columns,
            Materialization materialization,
            Dml body,
            Span parenthesized,
            List<String> addedColumns)
            implements Node {
        @Override
        public List<Node> children() {
            return List.of(body);
        }
    }

    /** What stands between AS and the body. */
    public enum Materialization {
        DEFAULT,
        MATERIALIZED,
        NOT_MATERIALIZED
    }
}
