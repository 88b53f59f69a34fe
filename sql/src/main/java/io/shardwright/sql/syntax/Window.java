package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What follows OVER, or an item of WINDOW.
 *
 * @param name the name that an item of WINDOW defines
 * @param base the named window that this one is, or extends
 * @param frame its items are the offsets, if any
 */
public record Window(
        Span span,
        @Nullable String name,
        @Nullable String base,
        Clause<Expression> partitionBy,
        Clause<SortItem> orderBy,
        Clause<Expression> frame)
        implements Node {
    @Override
    public List<Node> children() {
        return Children.of(partitionBy, orderBy, frame);
    }
}
