package io.shardwright.sql.effects;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.Trigger.Event;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A piece of code that runs when the rows of a relation are written, wherever those rows are.
 *
 * @param name of the trigger or column that it belongs to, or an empty string
 * @param sql an expression with its effects; empty for a trigger's function and for rules
 * @param trigger present if it is a trigger's function
 */
public record Attachment(
        Table table,
        Kind kind,
        String name,
        String sql,
        @Nullable Trigger trigger) {
    /** What holds the code. */
    public enum Kind {
        TRIGGER("Trigger %s on %s", false),
        CONDITION("The condition of trigger %s on %s", false),
        RULE("A rule of %2$s", false),
        POLICY("A row security policy on %2$s", false),
        CHECK("A check of %2$s", true),
        INDEX("An index or the partition key of %2$s", true),
        GENERATED("The generated column %s of %s", true),
        TYPE("The type of column %s of %s", true),
        /** A default that a foreign key's action assigns. Others run only for the statements that use them. */
        RESET("The default of column %s of %s", false);

        private final String subject;
        private final boolean onCopies;

        Kind(String subject, boolean onCopies) {
            this.subject = subject;
            this.onCopies = onCopies;
        }

        /** Whether it runs again on each node that stores a copy of a reference table's row. */
        public boolean runsOnCopies() {
            return onCopies;
        }
    }

    /** The start of a sentence about it. */
    public String subject() {
        return kind.subject.formatted(name, table.name());
    }

    /** Those of one relation, without its partitions. */
    public static List<Attachment> of(Table table, Event event) {
        List<Attachment> found = new ArrayList<>();
        // An update that moves a row to another partition deletes and inserts it.
        boolean moves = event == Event.UPDATE && table.partition();
        for (Trigger trigger : table.triggers()) {
            if (trigger.events().contains(event) || (moves && trigger.forEachRow())) {
                found.add(new Attachment(table, Kind.TRIGGER, trigger.name(), "", trigger));
                add(found, table, Kind.CONDITION, trigger.name(), trigger.condition());
            }
        }
        if (table.hasRules()) {
            found.add(new Attachment(table, Kind.RULE, "", "", null));
        }
        found.addAll(policies(table));
        boolean stores = event == Event.INSERT || event == Event.UPDATE;
        if (stores) {
            table.checks().forEach(check -> add(found, table, Kind.CHECK, "", check));
            add(found, table, Kind.INDEX, "", String.join(", ", table.indexCode()));
        }
        for (Column column : stores || !found.isEmpty() ? table.columns() : List.<Column>of()) {
            // Only the users' own types are qualified.
            if (column.type().contains(".")) {
                add(found, table, Kind.TYPE, column.name(), "NULL::" + column.type());
            }
            String expression = column.defaultExpression().orElse("");
            if (stores && column.generated()) {
                add(found, table, Kind.GENERATED, column.name(), expression);
            } else if (event == Event.UPDATE && table.foreignKeys().stream().anyMatch(key -> resets(key, column))) {
                add(found, table, Kind.RESET, column.name(), expression);
            }
        }
        return found;
    }

    /** Those that are in force, which also run when rows are read. */
    public static List<Attachment> policies(Table table) {
        List<Attachment> found = new ArrayList<>();
        if (table.rowSecurity().enabled()) {
            table.rowSecurity().policyExpressions().forEach(policy -> add(found, table, Kind.POLICY, "", policy));
        }
        return found;
    }

    private static boolean resets(ForeignKey key, Column column) {
        return List.of(key.onUpdate(), key.onDelete()).contains(ForeignKey.Action.SET_DEFAULT)
                && key.columns().contains(column.name());
    }

    private static void add(List<Attachment> found, Table table, Kind kind, String name, String sql) {
        if (!sql.isEmpty()) {
            found.add(new Attachment(table, kind, name, sql, null));
        }
    }
}
