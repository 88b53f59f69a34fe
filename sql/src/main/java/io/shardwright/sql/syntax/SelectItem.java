package io.shardwright.sql.syntax;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An item of a select list or of RETURNING. */
public record SelectItem(
        Span span, Expression expression, @Nullable Name alias) implements Node {
    /**
     * The name that PostgreSQL gives the column, which may be {@code ?column?}. Empty if it takes the schema to tell:
     * for a star, or a subquery that selects one.
     */
    public Optional<String> outputName() {
        return alias != null ? Optional.of(alias.simple()) : OutputNames.of(expression);
    }

    @Override
    public List<Node> children() {
        return List.of(expression);
    }
}
