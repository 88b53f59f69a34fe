package io.shardwright.sql.bind;

import io.shardwright.core.text.Quoting;

/**
 * A field under the name that a query sees it by.
 *
 * @param qualifier empty if it has none, as a column of USING has not
 */
public record Visible(String qualifier, String name, Field field) {
    public String sql() {
        return (qualifier.isEmpty() ? "" : Quoting.identifier(qualifier) + ".") + Quoting.identifier(name);
    }
}
