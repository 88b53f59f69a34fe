package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An item of ORDER BY.
 *
 * @param using the operator after USING, which then decides the direction and the default place of NULLs
 * @param nullsFirst as written, or else as PostgreSQL's default for the direction
 */
public record SortItem(
        Span span,
        Expression expression,
        boolean descending,
        boolean nullsFirst,
        @Nullable Name using) implements Node {
    @Override
    public List<Node> children() {
        return List.of(expression);
    }

    /** What follows the expression, such as {@code DESC NULLS LAST}. */
    public Span direction() {
        return new Span(expression.span().end(), span.end());
    }
}
