package io.shardwright.sql.syntax;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gathers a node's children from its components. */
final class Children {
    private Children() {}

    /** Each part is a node, a list of nodes, a clause or null. */
    static List<Node> of(@Nullable Object... parts) {
        List<Node> children = new ArrayList<>();
        for (Object part : parts) {
            if (part instanceof Node node) {
                children.add(node);
            } else if (part instanceof Clause<?> clause) {
                children.addAll(clause.items());
            } else if (part instanceof List<?> list) {
                list.forEach(item -> children.add((Node) item));
            }
        }
        return children;
    }

    /** For parts that the grammar allows in more than one order. */
    static List<Node> sorted(@Nullable Object... parts) {
        List<Node> children = of(parts);
        children.sort(Comparator.comparingInt(child -> child.span().start()));
        return children;
    }
}
