package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Span;
import java.util.Optional;
import java.util.stream.Collectors;

/** ALTER TABLE, one action after another. */
final class TableAlteration {
    private final DdlPlanBuilder builder;
    private final Cursor in;
    private final Subject subject;
    private final TableDefinition definition;

    private TableAlteration(DdlPlanBuilder builder, Subject subject) {
        this.builder = builder;
        this.in = builder.in;
        this.subject = subject;
        this.definition = new TableDefinition(builder, subject);
    }

    static void plan(DdlPlanBuilder builder) {
        if (builder.in.at("all", "in")) {
            return;
        }
        builder.acceptIfExists();
        TableAlteration alteration = new TableAlteration(builder, Subject.of(builder.target(), builder.context));
        do {
            alteration.action();
            alteration.definition.skipTo(",");
        } while (builder.in.accept(","));
    }

    private void action() {
        if (in.accept("add")) {
            add();
        } else if (!in.at("drop", "constraint") && in.accept("drop")) {
            in.accept("column");
            builder.acceptIfExists();
            refuseIfKey(in.identifier(), "dropped");
        } else if (!in.at("alter", "constraint") && in.accept("alter")) {
            in.accept("column");
            alterColumn(in.identifier());
        } else if (in.accept("attach", "partition")) {
            attach(Subject.of(in.qualifiedName(), builder.context));
        } else if (in.accept("detach", "partition")) {
            detach(Subject.of(in.qualifiedName(), builder.context));
        } else if (in.accept("enable", "row") && subject.isSharded()) {
            OwnObjects.handOverRowSecurity(builder, subject.table().orElseThrow());
        } else if (in.accept("inherit")) {
            TableDefinition.refuseInheritance(subject);
            TableDefinition.refuseInheritance(Subject.of(in.qualifiedName(), builder.context));
        } else if (in.accept("disable", "trigger") && in.atAny("all", "user") && subject.isDistributed()) {
            throw refusal(
                    "Disabling every trigger of " + subject + " would also disable those that keep its rows in place.",
                    "Disable your own triggers by name. To load rows in any order, make the foreign keys DEFERRABLE.");
        }
    }

    private void add() {
        if (definition.atConstraint()) {
            definition.constraint();
            return;
        }
        in.accept("column");
        builder.acceptIfExists();
        TableDefinition.NewColumn column = definition.column();
        subject.table()
                .filter(table ->
                        subject.isDistributed() && table.column(column.name()).isEmpty())
                .ifPresent(table -> backfill(table, column));
    }

    private void backfill(Table table, TableDefinition.NewColumn column) {
        Span expression = column.expression();
        String remedy = "Add the column with no default, set the default or identity, and fill it with UPDATE.";
        if (column.sequence()) {
            refuseUnlessAlike(table, column.name(), Effects.of(Trait.SEQUENCES), remedy);
        } else if (expression != null) {
            if (fill(table, column.name(), String.join(" ", column.type()), expression, remedy)) {
                builder.thenRun("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s"
                        .formatted(table.name().sql(), Quoting.identifier(column.name()), expression.of(builder.sql)));
            }
        } else {
            refuseComputedDomainDefault(table, column);
        }
    }

    /** Has every node compute an expression for its rows at one instant, and says whether that took other words. */
    private boolean fill(Table table, String column, String type, Span expression, String remedy) {
        String written = expression.of(builder.sql);
        if (CurrentTime.isLiteral(written, type)) {
            refuseUnlessAlike(table, column, Effects.of(Trait.UNPINNED), "Write the time out, or use now().");
        }
        String pinned = CurrentTime.pin(written, builder.context.now());
        refuseUnlessAlike(table, column, builder.context.effects(pinned), remedy);
        if (!pinned.equals(written)) {
            builder.replace(expression, pinned);
        }
        return !pinned.equals(written);
    }

    /** The schema does not list domains, so a node is asked whether the type has a default that calls a function. */
    private void refuseComputedDomainDefault(Table table, TableDefinition.NewColumn column) {
        String type = column.type().stream().map(Quoting::identifier).collect(Collectors.joining("."));
        if (!type.isEmpty()) {
            builder.refuseUnlessEmpty(
                    table,
                    "(SELECT typdefault LIKE '%(%' FROM pg_catalog.pg_type WHERE oid = pg_catalog.to_regtype("
                            + Quoting.literal(type) + "))",
                    "The nodes cannot each compute %s for their rows of %s: its domain's default calls a function."
                            .formatted(Quoting.display(column.name()), subject),
                    "Give the column a DEFAULT of its own, which may be NULL.");
        }
    }

    /** Each node computes the values for its own rows, which is right only if one server would have done the same. */
    private void refuseUnlessAlike(Table table, String column, Effects effects, String remedy) {
        Optional<String> obstacle = builder.context.differsAmongNodes(effects);
        if (effects.has(Trait.SEQUENCES)) {
            obstacle = Optional.of("uses a sequence");
        } else if (effects.has(Trait.OWN_TRANSACTION_ID) || effects.has(Trait.HOME_STATE)) {
            obstacle = Optional.of("depends on the transaction");
        } else if (effects.has(Trait.UNPINNED)) {
            obstacle = Optional.of("depends on the time");
        } else if (effects.has(Trait.VOLATILE) && !subject.isSharded()) {
            obstacle = Optional.of("is volatile");
        }
        if (effects.has(Trait.PINNED)) {
            builder.addEffects(Effects.of(Trait.PINNED, Trait.CURRENT_TIME, Trait.STATEMENT_TIME));
        }
        obstacle.ifPresent(reason -> builder.refuseUnlessEmpty(
                table,
                "The nodes cannot each compute %s for their rows of %s: its value %s."
                        .formatted(Quoting.display(column), subject, reason),
                remedy));
    }

    private void alterColumn(String column) {
        if (in.accept("type") || in.accept("set", "data", "type")) {
            refuseIfKey(column, "given another type");
            String type = in.peek(0);
            if (definition.skipTo("using", ",") && in.accept("using")) {
                Span expression = definition.expression(",");
                Effects effects = builder.context.effects(expression.of(builder.sql));
                ConstraintRules.checkCode(builder.context, subject, "USING expression", effects);
                subject.table()
                        .filter(table -> subject.isDistributed())
                        .ifPresent(table -> fill(
                                table,
                                column,
                                type,
                                expression,
                                "Add a column of the new type and fill it with UPDATE."));
            }
        } else if (in.accept("set", "expression")) {
            refuseIfKey(column, "recomputed");
        } else if (in.accept("set", "default")) {
            definition.checkCode("default", definition.expression(","));
        }
    }

    private void refuseIfKey(String column, String change) {
        SaltRules.checkColumnChange(subject, column, change);
        if (subject.keyColumns().contains(column)) {
            throw refusal(
                    "The column %s is in the shard key of %s, so it cannot be %s."
                            .formatted(Quoting.display(column), subject, change),
                    "Create a table with the columns that you want, shard it with shardwright apply, and fill it with"
                            + " INSERT ... SELECT.");
        }
    }

    private void attach(Subject partition) {
        if (partition.isDistributed()) {
            throw refusal(
                    "Only an unsharded table can become a partition, and this is " + partition + ".",
                    "Use CREATE TABLE ... PARTITION OF, and fill the partition with INSERT ... SELECT.");
        } else if (!subject.isDistributed() || partition.table().isEmpty()) {
            return;
        }
        Table table = partition.table().get();
        if (table.kind() == Table.Kind.FOREIGN) {
            throw TableDefinition.foreignPartition(subject);
        }
        ConstraintRules.checkPartition(builder.context, subject, partition.name(), table);
        builder.refuseUnlessEmpty(
                table,
                "The rows of %s are all on the home node, so it cannot become a partition of %s."
                        .formatted(partition.name(), subject),
                "Attach it while it is empty, and then insert the rows.");
    }

    private void detach(Subject partition) {
        boolean concurrently = in.at("concurrently");
        if (concurrently) {
            builder.outsideTransaction();
        }
        if (!subject.isDistributed() || partition.table().isEmpty()) {
            return;
        }
        String message = "Once detached from %s, %s would be unsharded and show only the home node's rows."
                .formatted(subject, partition.name());
        String remedy = "Keep its rows with CREATE TABLE ... AS or COPY if you need them, and DROP the partition.";
        if (concurrently) {
            throw refusal(message, remedy);
        }
        builder.refuseUnlessEmpty(partition.table().get(), message, remedy);
    }
}
