package io.shardwright.core.schema;

import java.util.List;

/**
 * An exclusion constraint.
 *
 * @param equalColumns the plain columns that it compares with {@code =}
 */
public record Exclusion(String name, List<String> equalColumns) {
    public Exclusion {
        equalColumns = List.copyOf(equalColumns);
    }
}
