package io.shardwright.sql.route;

import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.ForeignKey.Action;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.sql.plan.PlanningContext;
import java.util.List;
import java.util.function.Predicate;

/** Tells which writes can part a row of a child table from its parent, or give it one, so that it may have to move. */
record PlacingLinks(PlanningContext context) {
    /**
     * For the rows that a statement writes itself.
     *
     * @param mayChange whether an update may change a column
     */
    boolean mayMoveRows(Table table, Event event, Predicate<String> mayChange) {
        TableName root = context.rootName(table);
        return all().stream().anyMatch(link -> {
            boolean asChild = link.child().equals(root)
                    && (event == Event.INSERT
                            || (event == Event.UPDATE && link.columns().stream().anyMatch(mayChange)));
            boolean asParent = link.parent().equals(root)
                    && (event != Event.UPDATE || link.parentColumns().stream().anyMatch(mayChange))
                    // A constraint that is not valid yet may have left rows to adopt.
                    && !(event == Event.DELETE && isEnforced(link));
            return asChild || asParent;
        });
    }

    /** For a table that foreign keys carry a change to. */
    boolean mayMoveRowsByCascade(Table table) {
        return mayMoveRows(table, Event.DELETE, column -> false)
                || mayMoveRows(
                        table,
                        Event.UPDATE,
                        column -> table.foreignKeys().stream()
                                .anyMatch(key -> key.columns().contains(column)
                                        && (sets(key.onDelete()) || sets(key.onUpdate()))));
    }

    private static boolean sets(Action action) {
        return action == Action.SET_NULL || action == Action.SET_DEFAULT;
    }

    private List<Link> all() {
        return context.layout().shardedTables().values().stream()
                .flatMap(table -> table.parent().stream())
                .toList();
    }

    /** Whether a constraint sees to it that no statement leaves a row without its parent. */
    private boolean isEnforced(Link link) {
        return context.schema().table(link.child()).stream()
                .flatMap(child -> child.foreignKeys().stream())
                .anyMatch(key -> !key.deferrable() && isOf(key, link));
    }

    private static boolean isOf(ForeignKey key, Link link) {
        return new Link(link.child(), key.columns(), key.target(), key.targetColumns()).equals(link);
    }
}
