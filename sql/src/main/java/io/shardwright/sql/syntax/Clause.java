package io.shardwright.sql.syntax;

import java.util.List;
import java.util.Optional;

/**
 * A clause such as {@code WHERE a} or {@code ORDER BY a, b}, or a list in parentheses.
 *
 * @param span includes the keywords or parentheses; for an absent clause it is empty, and lies where the clause would go
 */
public record Clause<T extends Node>(Span span, List<T> items) {
    public Clause {
        items = List.copyOf(items);
    }

    public static <T extends Node> Clause<T> absent(int position) {
        return new Clause<>(new Span(position, position), List.of());
    }

    public boolean isPresent() {
        return !span.isEmpty();
    }

    /** The item of a clause that takes one, such as WHERE. */
    public Optional<T> item() {
        return items.isEmpty() ? Optional.empty() : Optional.of(items.get(0));
    }
}
