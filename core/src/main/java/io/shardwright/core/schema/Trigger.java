package io.shardwright.core.schema;

import java.util.List;
import java.util.Set;

/**
 * A user's trigger that is enabled. Those of foreign keys, and Shardwright's own, are left out of a schema.
 *
 * @param condition the expression after WHEN, or an empty string
 */
public record Trigger(
        String name,
        TableName function,
        Timing timing,
        Set<Event> events,
        boolean forEachRow,
        List<String> arguments,
        String condition) {
    public Trigger {
        events = Set.copyOf(events);
        arguments = List.copyOf(arguments);
    }

    /** When it fires. */
    public enum Timing {
        BEFORE,
        AFTER,
        INSTEAD_OF
    }

    /** What fires it. */
    public enum Event {
        INSERT,
        UPDATE,
        DELETE,
        TRUNCATE
    }
}
