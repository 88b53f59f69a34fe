package io.shardwright.core.schema;

import java.util.List;
import java.util.Optional;

/**
 * A primary key, a unique constraint or a unique index.
 *
 * @param columns the key's plain columns in order, without those of {@code INCLUDE}
 * @param expressions the key's other elements
 * @param predicate the {@code WHERE} of a partial index
 */
public record UniqueIndex(
        String name,
        boolean primary,
        List<String> columns,
        List<String> expressions,
        Optional<String> predicate,
        boolean deferrable) {
    public UniqueIndex {
        columns = List.copyOf(columns);
        expressions = List.copyOf(expressions);
    }

    /** Whether the columns alone identify a row, at all times. */
    public boolean isPlain() {
        return expressions.isEmpty() && predicate.isEmpty() && !deferrable;
    }
}
