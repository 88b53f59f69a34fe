package io.shardwright.sql.ddl;

import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Splice;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A statement on its way to a {@link DdlPlan}. It starts as the same text on every node, in a transaction, changing the
 * schema; the rules that read the statement amend that, or refuse.
 */
final class DdlPlanBuilder {
    private record Edit(Span span, String text, boolean onHome) {}

    final String sql;
    final DdlContext context;
    final Cursor in;

    /** Whether the statement is in a DO block, where the router cannot act on its {@link TableChange}. */
    final boolean inBlock;

    private final List<Edit> edits = new ArrayList<>();
    private final List<String> before = new ArrayList<>();
    private final List<String> after = new ArrayList<>();
    private final List<String> closing = new ArrayList<>();
    private UnaryOperator<String> othersWrapper = UnaryOperator.identity();
    private @Nullable String fill;
    private boolean homeOnly;
    private boolean outsideTransaction;
    private boolean changesSchema = true;
    private Effects effects = Effects.NONE;

    DdlPlanBuilder(String sql, DdlContext context, boolean inBlock) {
        this.inBlock = inBlock;
        this.sql = sql;
        this.context = context;
        this.in = new Cursor(Tokens.of(sql));
    }

    /** The text of the tokens from the current one to the end of the statement. */
    String rest() {
        return sql.substring(in.start());
    }

    /** Passes IF EXISTS or IF NOT EXISTS, and says whether it was there. */
    boolean acceptIfExists() {
        return in.accept("if", "exists") || in.accept("if", "not", "exists");
    }

    /** A relation's name, with any ONLY or star. */
    Name relation() {
        return relation(in);
    }

    static Name relation(Cursor in) {
        boolean parenthesized = in.accept("only") && in.accept("(");
        Name name = in.qualifiedName();
        in.accept(parenthesized ? ")" : "*");
        return name;
    }

    /** Reads the name of the relation that the statement is about. A temporary one exists on the home node only. */
    Name target() {
        Name name = relation();
        if (context.isTemporary(name)) {
            temporary();
        }
        return name;
    }

    void temporary() {
        homeOnly();
        keepsSchema();
        addEffects(Effects.of(Trait.TEMPORARY_OBJECTS));
    }

    void homeOnly() {
        homeOnly = true;
    }

    void keepsSchema() {
        changesSchema = false;
    }

    void outsideTransaction() {
        outsideTransaction = true;
    }

    void addEffects(Effects more) {
        effects = effects.plus(more);
    }

    /** Replaces a part of the text. Edits must not overlap; insertions at one place keep their order. */
    void replace(Span span, String text) {
        edits.add(new Edit(span, text, true));
    }

    void replaceOnOthers(Span span, String text) {
        edits.add(new Edit(span, text, false));
    }

    /** Has the other nodes run the statement with the name of their own database at this place. */
    void replaceDatabaseOnOthers(Span span) {
        // No SQL text holds this character.
        replaceOnOthers(span, "\0");
        othersWrapper = text -> block("EXECUTE "
                + Stream.of(text.split("\0", -1))
                        .map(Quoting::literal)
                        .collect(Collectors.joining(" || pg_catalog.quote_ident(pg_catalog.current_database()) || ")));
    }

    /** Refuses the statement at run time if the table has rows on any node. */
    void refuseUnlessEmpty(Table table, String message, String remedy) {
        refuseUnlessEmpty(table, "true", message, remedy);
    }

    /** The same, but only if an SQL condition holds. */
    void refuseUnlessEmpty(Table table, String condition, String message, String remedy) {
        refuseIfRows(table, condition, "true", message, remedy);
    }

    /** The same, for the rows that pass a filter. */
    void refuseIfRows(Table table, String condition, String filter, String message, String remedy) {
        String name = table.name().sql();
        before.add(block("IF " + condition + " THEN LOCK TABLE " + name + "; IF EXISTS (SELECT FROM " + name
                + (filter.equals("true") ? "" : " WHERE " + filter) + ") OR pg_catalog.row_security_active("
                + Quoting.literal(name)
                + ") THEN RAISE feature_not_supported USING MESSAGE = " + Quoting.literal(message) + ", HINT = "
                + Quoting.literal(remedy) + "; END IF; END IF"));
    }

    static String block(String statements) {
        return "DO " + Quoting.literal("BEGIN " + statements + "; END");
    }

    void firstRun(String statement) {
        before.add(statement);
    }

    /** Calls a function of the schema {@code shardwright} with constants, in a way that suits a DO block too. */
    static String call(String function, String... arguments) {
        return block("PERFORM " + invocation(function, arguments));
    }

    static String invocation(String routine, String... arguments) {
        return Stream.of(arguments)
                .map(Quoting::literal)
                .collect(Collectors.joining(", ", "shardwright." + routine + "(", ")"));
    }

    /** Has a statement run before, and another after, unless that has been asked for already. */
    void surround(String first, String last) {
        if (!before.contains(first)) {
            before.add(first);
            closing.add(last);
        }
    }

    void thenRun(String statement) {
        after.add(statement);
    }

    void fill(String insert) {
        fill = insert;
    }

    DdlPlan plan() {
        edits.sort(Comparator.comparingInt(edit -> edit.span().start()));
        return new DdlPlan(
                before,
                text(true),
                homeOnly ? Optional.empty() : Optional.of(othersWrapper.apply(text(false))),
                Stream.concat(after.stream(), closing.stream()).toList(),
                Optional.ofNullable(fill),
                outsideTransaction,
                changesSchema,
                effects);
    }

    private String text(boolean home) {
        Splice text = new Splice(sql);
        edits.stream().filter(edit -> edit.onHome() || !home).forEach(edit -> text.replace(edit.span(), edit.text()));
        return text.toString();
    }
}
