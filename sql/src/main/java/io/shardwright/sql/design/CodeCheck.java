package io.shardwright.sql.design;

import static io.shardwright.sql.design.DesignFinding.Kind.CODE;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.locality.Locality;
import io.shardwright.sql.plan.PlanningContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds the code attached to tables that needs rows which the node where it runs may not have. */
public final class CodeCheck {
    private final Schema schema;
    private final CodeAnalysis analysis;
    private final Locality locality;
    private final Map<TableName, ShardedTable> sharded;
    private final Set<TableName> reference;
    private final List<TableName> declaredLocal;
    private final List<DesignFinding> findings = new ArrayList<>();

    CodeCheck(
            Schema schema, Map<TableName, ShardedTable> sharded, Set<TableName> reference, List<LocalFunction> local) {
        this(schema, sharded, reference, local, Locality.of(schema, sharded, reference, links(schema, sharded)));
    }

    private CodeCheck(
            Schema schema,
            Map<TableName, ShardedTable> sharded,
            Set<TableName> reference,
            List<LocalFunction> local,
            Locality locality) {
        this.locality = locality;
        this.schema = schema;
        this.analysis = CodeAnalysis.of(schema);
        this.sharded = sharded;
        this.reference = reference;
        this.declaredLocal = local.stream().map(LocalFunction::name).toList();
    }

    /** Those that a design has, unless its rows turn out to point across keys. */
    private static List<Link> links(Schema schema, Map<TableName, ShardedTable> sharded) {
        List<Link> links = new ArrayList<>();
        sharded.forEach((name, placed) -> {
            placed.parent().ifPresent(links::add);
            for (ForeignKey key : schema.table(name).map(Table::foreignKeys).orElse(List.of())) {
                ShardedTable parent = sharded.get(key.target());
                if (parent != null && parent.group().equals(placed.group())) {
                    links.add(new Link(name, key.columns(), key.target(), key.targetColumns()));
                }
            }
        });
        return links;
    }

    /**
     * Refuses a schema change that gives a table such code, in whatever way: by attaching it, or by replacing a
     * function, view, cast or domain that attached code uses.
     */
    public static void refuseNew(PlanningContext before, Supplier<PlanningContext> after) {
        Layout layout = before.layout();
        if (layout.nodes().size() == 1
                || (layout.shardedTables().isEmpty() && layout.referenceTables().isEmpty())) {
            return;
        }
        List<DesignFinding> now = reaching(after.get());
        List<DesignFinding> earlier = now.isEmpty() ? now : reaching(before);
        // A change of name rewords what was there, and adds nothing.
        if (now.size() > earlier.size()) {
            DesignFinding added = now.stream()
                    .filter(finding -> !earlier.contains(finding))
                    .findFirst()
                    .orElseThrow();
            throw ShardwrightException.refusal(added.cause(), added.remedy());
        }
    }

    private static List<DesignFinding> reaching(PlanningContext context) {
        Layout layout = context.layout();
        return new CodeCheck(
                        context.schema(),
                        layout.shardedTables(),
                        layout.referenceTables(),
                        layout.localFunctions(),
                        Locality.of(context.schema(), layout))
                .checkReach();
    }

    List<DesignFinding> run() {
        for (Table table : Iterables.filter(schema.tables(), Table::isTable)) {
            TableName root = schema.root(table).name();
            table.triggers().forEach(trigger -> checkKey(root, trigger));
            checkRules(table, root);
        }
        return checkReach();
    }

    private List<DesignFinding> checkReach() {
        for (Table table : Iterables.filter(schema.tables(), Table::isTable)) {
            TableName root = schema.root(table).name();
            table.triggers().forEach(trigger -> checkTrigger(table, root, trigger));
            Stream.of(Trigger.Event.values())
                    .flatMap(event -> Attachment.of(table, event).stream())
                    .filter(code -> !code.sql().isEmpty())
                    .forEach(code -> checkExpression(root, code));
        }
        return findings.stream().distinct().toList();
    }

    private static String subject(TableName root, Trigger trigger) {
        return "Trigger " + trigger.name() + " on " + root;
    }

    private void checkKey(TableName root, Trigger trigger) {
        ShardedTable placed = sharded.get(root);
        for (String column : placed == null ? List.<String>of() : placed.keyColumns()) {
            if (analysis.mayAssign(trigger, column) && !declaredLocal.contains(trigger.function())) {
                findings.add(DesignFinding.of(
                        CODE,
                        root,
                        subject(root, trigger) + " may set the shard key " + column
                                + " after the row has been sent to its node.",
                        "Have the statement give that column, or a default, and take it out of the trigger."));
            }
        }
    }

    private void checkTrigger(Table table, TableName root, Trigger trigger) {
        ShardedTable placed = sharded.get(root);
        if (!declaredLocal.contains(trigger.function())) {
            reach(
                            placed != null,
                            locality.rest(new Attachment(table, Attachment.Kind.TRIGGER, trigger.name(), "", trigger)))
                    .ifPresent(reach -> findings.add(DesignFinding.of(
                            CODE,
                            root,
                            subject(root, trigger) + " " + reach + ".",
                            placed == null
                                    ? "Drop the trigger, or leave those tables unsharded."
                                    : "If it keeps to rows with its own row's key, add \"%s: {group: %s}\" under functions in the design. Else drop it."
                                            .formatted(trigger.function(), placed.group()))));
        }
    }

    private void checkRules(Table table, TableName root) {
        if (table.hasRules() && (sharded.containsKey(root) || reference.contains(root))) {
            findings.add(DesignFinding.of(
                    CODE,
                    root,
                    root + " has rules, which can send a write to any table and any row.",
                    "Drop the rules, or leave the table out of the design."));
        }
    }

    private void checkExpression(TableName root, Attachment code) {
        boolean declared = code.kind() == Attachment.Kind.POLICY
                && declaredLocal.stream().anyMatch(function -> code.sql().contains(function + "("));
        boolean onAnyNode = sharded.containsKey(root)
                || (reference.contains(root) && code.kind().runsOnCopies());
        if (!declared) {
            reach(onAnyNode, locality.rest(code))
                    .ifPresent(reach -> findings.add(DesignFinding.of(
                            CODE,
                            root,
                            code.subject() + " " + reach + ".",
                            "Have it look only at the row, at settings and at reference tables.")));
        }
    }

    /** What is wrong with code that runs beside a table's rows, as a predicate of a sentence. */
    private Optional<String> reach(boolean onAnyNode, Effects effects) {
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
