package io.shardwright.sql.syntax;

import java.util.List;

/**
 * A type as written.
 *
 * @param name SQL's own spellings become the catalog's: {@code double precision} is {@code pg_catalog.float8}
 * @param modifiers what stands in parentheses
 * @param constrained whether a cast to it may cut or round: it has modifiers or interval fields, or is a bare {@code
 *     char} or {@code bit}
 */
public record TypeName(Span span, Name name, List<Expression> modifiers, boolean constrained, boolean array)
        implements Node {
    @Override
    public List<Node> children() {
        return Children.of(modifiers);
    }
}
