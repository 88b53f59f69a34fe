package io.shardwright.sql.design;

import static io.shardwright.sql.design.ConstraintCheck.list;

import com.google.common.collect.Maps;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Finds what relies on the rows of one key being on one node, and so keeps a group's keys from being salted. A table
 * without the salt columns keeps each key's rows together, so nothing is asked of it alone.
 */
public final class SaltCheck {
    private final Schema schema;
    private final CodeAnalysis analysis;
    private final Map<TableName, ShardedTable> members;
    private final List<TableName> declaredLocal;
    private final List<Obstacle> obstacles = new ArrayList<>();

    private SaltCheck(Schema schema, Map<TableName, ShardedTable> members, List<LocalFunction> functions) {
        this.schema = schema;
        this.analysis = CodeAnalysis.of(schema);
        this.members = members;
        this.declaredLocal = functions.stream().map(LocalFunction::name).toList();
    }

    /** @param sharded the tables of at least this group */
    public static List<Obstacle> obstacles(
            Schema schema, String group, Map<TableName, ShardedTable> sharded, List<LocalFunction> functions) {
        Map<TableName, ShardedTable> members =
                Maps.filterValues(sharded, table -> table.group().equals(group));
        if (members.values().stream().allMatch(table -> table.saltColumns().isEmpty())) {
            return List.of(new Obstacle(
                    "No table of group " + group + " has salt columns, so rows with one key cannot be told apart.",
                    "Name columns under salt in the design, and apply it. One hot row cannot be salted: cache it if it is"
                            + " read, or give its tenant a node of its own."));
        }
        SaltCheck check = new SaltCheck(schema, members, functions);
        schema.tables().forEach(check::check);
        return check.obstacles.stream().distinct().toList();
    }

    private void check(Table table) {
        TableName root = schema.root(table).name();
        ShardedTable placed = members.get(root);
        if (placed == null) {
            return;
        }
        List<String> salt = placed.saltColumns();
        for (UniqueIndex index : table.uniqueIndexes()) {
            if (!isGlobal(table, index, placed.keyColumns())) {
                requireSalt(root, index.primary() ? "The primary key" : "The unique key", index.columns(), salt);
            }
        }
        table.exclusions().forEach(rule -> requireSalt(root, "The exclusion constraint", rule.equalColumns(), salt));
        table.triggers().forEach(trigger -> check(root, salt, trigger));
        if (analysis.reading(table).tables().stream().anyMatch(members::containsKey)) {
            obstacles.add(new Obstacle(
                    "A policy on " + root + " would see only one node's rows of a salted key.",
                    "Let it use only the row's own columns, settings and reference tables."));
        }
    }

    /** A global index enforces a unique key that lacks the shard key, wherever its rows are. A generated id has none. */
    private boolean isGlobal(Table table, UniqueIndex index, List<String> key) {
        boolean generatedId = index.primary()
                && index.columns().stream()
                        .flatMap(name -> schema.root(table).column(name).stream())
                        .anyMatch(Column::isGeneratedId);
        return !index.columns().containsAll(key) && !generatedId;
    }

    private void requireSalt(TableName root, String kind, List<String> columns, List<String> salt) {
        if (!columns.containsAll(salt)) {
            obstacles.add(new Obstacle(
                    "%s on %s %s lacks the salt %s, so two nodes could each accept the same value."
                            .formatted(kind, root, list(columns), list(salt)),
                    "Add the salt's columns to it, drop it, or choose the salt among its columns."));
        }
    }

    private void check(TableName root, List<String> salt, Trigger trigger) {
        String subject = "Trigger " + trigger.name() + " on " + root;
        Effects effects = analysis.trigger(trigger);
        if ((declaredLocal.contains(trigger.function()) && effects.isOpaque())
                || effects.tables().stream().anyMatch(members::containsKey)) {
            obstacles.add(new Obstacle(
                    subject + " keeps to its row's key, but would see only one node's rows of a salted key.",
                    "Move its work into the application, and drop it."));
        } else if (salt.stream().anyMatch(column -> analysis.mayAssign(trigger, column))) {
            obstacles.add(new Obstacle(
                    subject + " may set the salt after the row has been sent to its node.",
                    "Have the statement give " + list(salt) + ", or a default, and take it out of the trigger."));
        }
    }
}
