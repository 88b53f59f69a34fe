package io.shardwright.sql.design;

import static io.shardwright.sql.design.Finding.Kind.CODE;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.code.CodeAnalysis;
import io.shardwright.sql.code.Effects;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds the triggers, rules and policies that need rows which the node where they run may not have. */
final class CodeCheck {
    private final Schema schema;
    private final CodeAnalysis analysis;
    private final Map<TableName, ShardedTable> sharded;
    private final Set<TableName> reference;
    private final List<TableName> declaredLocal;
    private final List<Finding> findings = new ArrayList<>();

    CodeCheck(
            Schema schema, Map<TableName, ShardedTable> sharded, Set<TableName> reference, List<LocalFunction> local) {
        this.schema = schema;
        this.analysis = CodeAnalysis.of(schema);
        this.sharded = sharded;
        this.reference = reference;
        this.declaredLocal = local.stream().map(LocalFunction::name).toList();
    }

    List<Finding> run() {
        for (Table table : schema.tables()) {
            if (table.isTable()) {
                TableName root = schema.root(table).name();
                table.triggers().forEach(trigger -> checkTrigger(root, trigger));
                checkRules(table, root);
                checkPolicies(table, root);
            }
        }
        return findings;
    }

    private void checkTrigger(TableName root, Trigger trigger) {
        String subject = "Trigger " + trigger.name() + " on " + root;
        ShardedTable placed = sharded.get(root);
        for (String column : placed == null ? List.<String>of() : placed.keyColumns()) {
            if (analysis.mayAssign(trigger, column) && !declaredLocal.contains(trigger.function())) {
                findings.add(Finding.of(
                        CODE,
                        root,
                        subject + " may set the shard key " + column + " after the row has been sent to its node.",
                        "Have the statement give that column, or a default, and take it out of the trigger."));
            }
        }
        if (!declaredLocal.contains(trigger.function())) {
            reach(root, analysis.trigger(trigger))
                    .ifPresent(reach -> findings.add(Finding.of(
                            CODE,
                            root,
                            subject + " " + reach + ".",
                            placed == null
                                    ? "Drop the trigger, or leave those tables unsharded."
                                    : "If it keeps to rows with its own row's key, add \"%s: {group: %s}\" under functions in the design. Else drop it."
                                            .formatted(trigger.function(), placed.group()))));
        }
    }

    private void checkRules(Table table, TableName root) {
        if (table.hasRules() && (sharded.containsKey(root) || reference.contains(root))) {
            findings.add(Finding.of(
                    CODE,
                    root,
                    root + " has rules, which can send a write to any table and any row.",
                    "Drop the rules, or leave the table out of the design."));
        }
    }

    private void checkPolicies(Table table, TableName root) {
        for (String policy :
                table.rowSecurity().enabled() ? table.rowSecurity().policyExpressions() : List.<String>of()) {
            if (declaredLocal.stream().noneMatch(function -> policy.contains(function.name() + "("))) {
                reach(root, analysis.text(policy, List.of()))
                        .ifPresent(reach -> findings.add(Finding.of(
                                CODE,
                                root,
                                "A row security policy on " + root + " " + reach + ".",
                                "Have it look only at the row, at settings and at reference tables.")));
            }
        }
    }

    /** What is wrong with code that runs beside a table's rows, as a predicate of a sentence. */
    private Optional<String> reach(TableName root, Effects effects) {
        boolean onAnyNode = sharded.containsKey(root);
        String beyond = effects.tables().stream()
                .filter(table -> onAnyNode
                        ? !reference.contains(table) || effects.writes().contains(table)
                        : sharded.containsKey(table))
                .sorted()
                .map(TableName::toString)
                .collect(joining(", "));
        if (!beyond.isEmpty()) {
            return Optional.of("uses " + beyond + ", but would reach only the rows on the node where it runs");
        }
        return onAnyNode && effects.isOpaque()
                ? Optional.of("runs dynamic SQL or code in another language, so it may use rows on other nodes")
                : Optional.empty();
    }
}
