package io.shardwright.sql.prune;

import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Schema;
import java.util.List;

/**
 * All that gives a statement its meaning, apart from its arguments.
 *
 * @param searchPath schema names, with {@code $user} already replaced
 */
public record PlanningContext(Schema schema, Layout layout, List<String> searchPath, Privileges privileges) {
    public PlanningContext {
        searchPath = List.copyOf(searchPath);
    }

    public PlanningContext(Schema schema, Layout layout, List<String> searchPath) {
        this(schema, layout, searchPath, Privileges.ALL);
    }
}
