package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Splice;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** ALTER TABLE, one action after another. */
final class TableAlteration {
    private static final String ALONE = "Run the ALTER TABLE as a statement of its own.";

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
            PlacingRules.checkColumn(builder.context, subject, in.identifier(), "dropped");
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
        if (column.sequence() && builder.inBlock && subject.isSharded()) {
            refuseUnlessAlike(table, column.name(), Effects.of(Trait.SEQUENCES), false, ALONE);
        } else if (column.sequence()) {
            builder.thenRun(
                    subject.isSharded()
                            ? DdlPlanBuilder.call("renumber", table.name().sql(), column.name())
                            : renewCopies(table));
        } else if (expression != null) {
            if (fill(table, column.name(), String.join(" ", column.type()), expression, remedy)) {
                builder.thenRun("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s"
                        .formatted(table.name().sql(), Quoting.identifier(column.name()), expression.of(builder.sql)));
            }
        } else {
            followDomainDefault(table, column);
        }
    }

    /** The statement by which a reference table's copies get the values that the home node has computed. */
    private static String renewCopies(Table table) {
        return "CALL " + DdlPlanBuilder.invocation("renew_copies", table.name().sql());
    }

    /** Has every node compute an expression for its rows at one instant, and says whether that took other words. */
    private boolean fill(Table table, String column, String type, Span expression, String remedy) {
        String written = expression.of(builder.sql);
        if (CurrentTime.isLiteral(written, type)) {
            refuseUnlessAlike(table, column, Effects.of(Trait.UNPINNED), false, "Write the time out, or use now().");
        }
        String pinned = CurrentTime.pin(written, builder.context.now());
        Effects effects = builder.context.effects(pinned);
        // Only a call that is written here can be given its stand-in.
        boolean borrows = effects.has(Trait.SEQUENCES)
                && !builder.inBlock
                && !builder.context.effects(replaceNextval(pinned, "coalesce")).has(Trait.SEQUENCES);
        String borrowing = borrows ? replaceNextval(pinned, StandIns.SCHEMA + ".nextval") : pinned;
        refuseUnlessAlike(table, column, effects, borrows, remedy);
        if (!borrowing.equals(written)) {
            builder.replace(expression, borrowing);
        }
        return !borrowing.equals(written);
    }

    private static String replaceNextval(String expression, String function) {
        Splice replaced = new Splice(expression);
        for (Node node : Parser.parseExpression(expression).descendants()) {
            if (node instanceof Expression.Call call
                    && call.name().simple().equals("nextval")
                    && call.name().schema().orElse(Schema.CATALOG).equals(Schema.CATALOG)) {
                replaced.replace(call.name().span(), function);
            }
        }
        return replaced.toString();
    }

    /** The schema does not list domains, so a node is asked whether the type has a default that calls a function. */
    private void followDomainDefault(Table table, TableDefinition.NewColumn column) {
        String type = column.type().stream().map(Quoting::identifier).collect(Collectors.joining("."));
        if (type.isEmpty()) {
            return;
        }
        String computed = "(SELECT typdefault LIKE '%(%' FROM pg_catalog.pg_type WHERE oid = pg_catalog.to_regtype("
                + Quoting.literal(type) + "))";
        if (subject.isSharded()) {
            builder.refuseUnlessEmpty(
                    table,
                    computed,
                    "The nodes cannot each compute %s for their rows of %s: its domain's default calls a function."
                            .formatted(Quoting.display(column.name()), subject),
                    "Give the column a DEFAULT of its own, which may be NULL.");
        } else if (KeyType.named(String.join(".", column.type())).isEmpty()) {
            builder.thenRun(DdlPlanBuilder.block("IF " + computed + " THEN " + renewCopies(table) + "; END IF"));
        }
    }

    /**
     * Each node computes the values for its own rows, which is right only if one server would have done the same.
     *
     * @param borrows whether its values of sequences are the home node's
     */
    private void refuseUnlessAlike(Table table, String column, Effects effects, boolean borrows, String remedy) {
        Optional<String> obstacle = builder.context.differsAmongNodes(effects);
        if (effects.has(Trait.SEQUENCES) && !borrows) {
            obstacle = Optional.of("uses a sequence");
        } else if (effects.has(Trait.OWN_TRANSACTION_ID) || effects.has(Trait.HOME_STATE)) {
            obstacle = Optional.of("depends on the transaction");
        } else if (effects.has(Trait.UNPINNED)) {
            obstacle = Optional.of("depends on the time");
        } else if ((effects.has(Trait.VOLATILE) || borrows) && !subject.isSharded()) {
            builder.thenRun(renewCopies(table));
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
            retype(column);
        } else if (in.accept("set", "expression")) {
            PlacingRules.checkColumn(builder.context, subject, column, "recomputed");
        } else if (in.accept("set", "default")) {
            definition.checkCode("default", definition.expression(","));
        }
    }

    private void retype(String column) {
        int start = in.start();
        String firstWord = in.peek(0);
        definition.skipTo("using", ",");
        String type = in.spanFrom(start).of(builder.sql);
        Span using = in.accept("using") ? definition.expression(",") : null;
        Table table = subject.table().orElse(null);
        PlacingRules.checkNewType(builder, subject, column, type, using == null ? null : using.of(builder.sql));
        if (table != null && subject.isSharded()) {
            builder.surround(
                    DdlPlanBuilder.call("set_rules_aside", table.name().sql()), DdlPlanBuilder.call("restore_rules"));
        }
        if (using != null) {
            Effects effects = builder.context.effects(using.of(builder.sql));
            ConstraintRules.checkCode(builder.context, subject, "USING expression", effects);
            if (table != null && subject.isDistributed()) {
                fill(table, column, firstWord, using, "Add a column of the new type and fill it with UPDATE.");
            }
        }
    }

    private void attach(Subject partition) {
        if (partition.isDistributed()) {
            throw refusal("Here only an unsharded table can become a partition, and this is " + partition + ".", ALONE);
        } else if (!subject.isDistributed() || partition.table().isEmpty()) {
            return;
        }
        Table table = partition.table().get();
        if (table.kind() == Table.Kind.FOREIGN) {
            throw TableDefinition.foreignPartition(subject);
        }
        // A unique key that the root has too is kept across nodes with the root's.
        Table root = builder.context.schema().root(subject.table().orElseThrow());
        List<UniqueIndex> own = table.uniqueIndexes().stream()
                .filter(key -> !key.isPlain()
                        || root.uniqueIndexes().stream()
                                .noneMatch(other ->
                                        other.isPlain() && other.columns().equals(key.columns())))
                .toList();
        ConstraintRules.checkPartition(builder.context, subject, partition.name(), table.withUniqueIndexes(own));
        if (builder.inBlock) {
            builder.refuseUnlessEmpty(
                    table,
                    "The rows of %s are all on the home node, so in a DO block it cannot become a partition of %s."
                            .formatted(partition.name(), subject),
                    ALONE);
        }
    }

    private void detach(Subject partition) {
        boolean concurrently = in.at("concurrently");
        if (concurrently) {
            builder.outsideTransaction();
        }
        if (!subject.isDistributed() || partition.table().isEmpty()) {
            return;
        }
        if (concurrently || in.at("finalize")) {
            throw refusal(
                    "A partition of " + subject + " must be detached on all nodes at once.", "Leave out CONCURRENTLY.");
        } else if (builder.inBlock) {
            builder.refuseUnlessEmpty(
                    partition.table().get(),
                    "Once detached from %s in a DO block, %s would be unsharded and show only the home node's rows."
                            .formatted(subject, partition.name()),
                    ALONE);
        }
    }
}
