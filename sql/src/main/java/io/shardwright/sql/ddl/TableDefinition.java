package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Span;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads CREATE TABLE, and the definitions of columns and constraints that ALTER TABLE shares with it. */
final class TableDefinition {
    private static final String[] AFTER_COLUMN_CLAUSE = {
        ",",
        ")",
        "constraint",
        "not",
        "null",
        "check",
        "default",
        "generated",
        "unique",
        "primary",
        "references",
        "collate"
    };

    /**
     * What gives a new column its values in rows that exist.
     *
     * @param type the parts of its type's name, or the first word of a longer one
     * @param expression its default, if any
     * @param sequence whether it is a serial or identity column
     */
    record NewColumn(
            String name, List<String> type, @Nullable Span expression, boolean sequence) {}

    private final DdlPlanBuilder builder;
    private final Cursor in;
    private final Subject subject;

    TableDefinition(DdlPlanBuilder builder, Subject subject) {
        this.builder = builder;
        this.in = builder.in;
        this.subject = subject;
    }

    static void create(DdlPlanBuilder builder, boolean foreign) {
        Cursor in = builder.in;
        boolean temporary = NamedObjects.declaresTemporary(builder);
        builder.acceptIfExists();
        Name name = in.qualifiedName();
        temporary |= NamedObjects.createsInTemporarySchema(builder, name);
        if (temporary) {
            builder.temporary();
        }
        Subject subject = new Subject(name, Optional.empty(), new Distribution.Unsharded());
        if (in.accept("partition", "of")) {
            Subject parent = Subject.of(in.qualifiedName(), builder.context);
            subject = new Subject(name, parent.table(), parent.distribution());
            if (foreign && parent.isDistributed()) {
                throw foreignPartition(parent);
            }
        } else if (in.accept("of")) {
            in.dottedName();
        }
        TableDefinition definition = new TableDefinition(builder, subject);
        if (in.accept("(")) {
            while (!in.at(")")) {
                definition.element(temporary);
                in.accept(",");
            }
            in.next();
        }
        if (in.accept("inherits")) {
            in.parenthesized(in::qualifiedName)
                    .forEach(parent -> refuseInheritance(Subject.of(parent, builder.context)));
        }
    }

    static ShardwrightException foreignPartition(Subject parent) {
        return refusal(
                "A foreign table cannot be a partition of " + parent + ": every node would show its rows.",
                "Copy its rows into an ordinary partition.");
    }

    static void refuseInheritance(Subject subject) {
        if (subject.isDistributed()) {
            throw refusal(
                    "Inheritance is not supported for " + subject + ".",
                    "Use declarative partitioning, or CREATE TABLE ... (LIKE ...) for a table with the same columns.");
        }
    }

    private void element(boolean temporary) {
        if (in.accept("like")) {
            Name model = in.qualifiedName();
            if (!temporary && builder.context.isTemporary(model)) {
                throw TableFromQuery.fromTemporary(model);
            }
        } else if (atConstraint()) {
            constraint();
        } else {
            column();
        }
        in.require(in.skipTo(",", ")"));
    }

    boolean atConstraint() {
        return in.atAny("constraint", "check", "unique", "primary", "foreign")
                || in.at("exclude", "(")
                || in.at("exclude", "using");
    }

    void constraint() {
        if (in.accept("constraint")) {
            in.identifier();
        }
        if (in.accept("foreign", "key")) {
            // Any foreign key can be enforced.
            return;
        } else if (in.accept("check")) {
            checkCode("check", parenthesized());
        } else if (in.accept("exclude")) {
            in.skipTo("(");
            ConstraintRules.checkUnique(subject, "exclusion constraint", Indexes.plainColumns(in));
        } else {
            String kind = in.expectAny("unique", "primary").equals("unique") ? "unique constraint" : "primary key";
            // An index that exists was judged when it was made.
            if (in.skipTo("(", "using") && in.at("(")) {
                ConstraintRules.checkUniqueKey(subject, kind, in.parenthesized(in::identifier));
            }
        }
    }

    NewColumn column() {
        String name = in.identifier();
        List<String> type = in.atIdentifier() ? in.dottedName().parts() : List.of();
        boolean sequence = String.join(".", type).matches("(small|big)?serial[248]?");
        Span expression = null;
        while (skipTo(AFTER_COLUMN_CLAUSE) && !in.atAny(",", ")")) {
            boolean action = in.peek(-1).equals("set");
            switch (in.next()) {
                case "constraint" -> in.identifier();
                case "unique" -> ConstraintRules.checkUniqueKey(subject, "unique constraint", List.of(name));
                case "primary" -> ConstraintRules.checkUniqueKey(subject, "primary key", List.of(name));
                case "references" -> in.qualifiedName();
                case "check" -> checkCode("check", parenthesized());
                case "generated" -> {
                    if (in.accept("by", "default") || in.accept("always")) {
                        sequence |= in.accept("as", "identity");
                    }
                }
                case "default" -> {
                    if (!action
                            && !in.peek(-2).equals("compression")
                            && !in.peek(-2).equals("storage")) {
                        expression = expression(AFTER_COLUMN_CLAUSE);
                        checkCode("default", expression);
                    }
                }
                default -> {}
            }
        }
        return new NewColumn(name, type, expression, sequence);
    }

    /** Passes an expression, which ends before one of the words. */
    Span expression(String... followers) {
        int start = in.start();
        do {
            skip();
        } while (!in.atEnd() && (!in.atAny(followers) || in.peek(-1).equals(".")));
        return in.spanFrom(start);
    }

    /** As the cursor's own, but brackets and CASE also hide what is inside them. */
    boolean skipTo(String... words) {
        while (!in.atEnd() && !in.atAny(words)) {
            skip();
        }
        return !in.atEnd();
    }

    private void skip() {
        int depth = 0;
        do {
            depth += in.atAny("[", "case") ? 1 : in.atAny("]", "end") ? -1 : 0;
            in.skip();
        } while (depth > 0);
    }

    private Span parenthesized() {
        int start = in.start();
        in.skip();
        return in.spanFrom(start);
    }

    void checkCode(String kind, Span expression) {
        ConstraintRules.checkCode(builder.context, subject, kind, builder.context.effects(expression.of(builder.sql)));
    }
}
