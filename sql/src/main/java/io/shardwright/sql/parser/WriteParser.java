package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Dml.Assignment;
import io.shardwright.sql.syntax.Dml.Match;
import io.shardwright.sql.syntax.Dml.MergeAction;
import io.shardwright.sql.syntax.Dml.Overriding;
import io.shardwright.sql.syntax.Dml.TargetColumn;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.FromItem.TableRef;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.With;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** INSERT, UPDATE, DELETE and MERGE. */
final class WriteParser extends GrammarPart {

    WriteParser(Grammar grammar) {
        super(grammar);
    }

    /** What follows the WITH, if any, of a statement that starts at the given position. */
    Dml.Write write(int start, @Nullable With with) {
        return switch (in.next()) {
            case "insert" -> insert(start, with);
            case "update" -> update(start, with);
            case "delete" -> delete(start, with);
            default -> merge(start, with);
        };
    }

    private Dml.Write insert(int start, @Nullable With with) {
        in.expect("into");
        TableRef target = grammar.from.target(false);
        Clause<TargetColumn> columns = columns();
        Overriding overriding = overriding();
        int sourceStart = in.start();
        Query source = in.accept("default", "values") ? null : grammar.queries.query();
        Span sourceSpan = in.spanFrom(sourceStart);
        Dml.OnConflict onConflict = in.at("on") ? onConflict() : null;
        Clause<SelectItem> returning = returning();
        return new Dml.Insert(
                in.spanFrom(start), with, target, columns, overriding, source, sourceSpan, onConflict, returning);
    }

    private Clause<TargetColumn> columns() {
        return in.at("(") && !in.atSubquery() ? in.parenthesizedClause(this::targetColumn) : in.absent();
    }

    private TargetColumn targetColumn() {
        int start = in.start();
        String name = in.identifier();
        boolean partial = in.atAny(".", "[");
        List<Expression> subscripts = new ArrayList<>();
        while (in.atAny(".", "[")) {
            if (in.accept(".")) {
                in.label();
            }
            grammar.operands.subscripts(subscripts);
        }
        return new TargetColumn(in.spanFrom(start), name, partial, List.copyOf(subscripts));
    }

    private Overriding overriding() {
        if (in.accept("overriding", "system", "value")) {
            return Overriding.SYSTEM_VALUE;
        }
        return in.accept("overriding", "user", "value") ? Overriding.USER_VALUE : Overriding.NONE;
    }

    private Dml.OnConflict onConflict() {
        int start = in.start();
        in.expect("on", "conflict");
        Clause<Expression> target = in.at("(") ? in.parenthesizedClause(this::indexElement) : in.absent();
        Clause<Expression> targetWhere = grammar.condition("where");
        String constraint = in.accept("on", "constraint") ? in.identifier() : null;
        in.expect("do");
        boolean update = in.expectAny("update", "nothing").equals("update");
        Clause<Assignment> set = update ? set() : in.absent();
        Clause<Expression> where = update ? grammar.condition("where") : in.absent();
        return new Dml.OnConflict(in.spanFrom(start), target, targetWhere, constraint, set, where);
    }

    private Expression indexElement() {
        Expression indexed = grammar.operands.operand();
        // A collation, an operator class and an order may follow.
        in.skipTo(",", ")");
        return indexed;
    }

    private Clause<Assignment> set() {
        int start = in.start();
        in.expect("set");
        return in.clause(start, in.list(this::assignment));
    }

    private Assignment assignment() {
        int start = in.start();
        boolean multiple = in.at("(");
        List<TargetColumn> columns = multiple ? in.parenthesized(this::targetColumn) : List.of(targetColumn());
        in.expect("=");
        Expression value = grammar.expression();
        return new Assignment(in.spanFrom(start), columns, multiple, value);
    }

    private Clause<SelectItem> returning() {
        return in.listClause(grammar.selects::item, "returning");
    }

    private Clause<Expression> whereOrCurrent() {
        if (!in.at("where", "current", "of")) {
            return grammar.condition("where");
        }
        int start = in.start();
        in.next();
        int conditionStart = in.start();
        in.expect("current", "of");
        in.identifier();
        return in.clause(start, List.of(grammar.special(conditionStart, "current of", List.of())));
    }

    private Dml.Write update(int start, @Nullable With with) {
        TableRef target = grammar.from.target(true);
        Clause<Assignment> set = set();
        Clause<FromItem> from = in.listClause(grammar.from::item, "from");
        Clause<Expression> where = whereOrCurrent();
        Clause<SelectItem> returning = returning();
        return new Dml.Update(in.spanFrom(start), with, target, set, from, where, returning);
    }

    private Dml.Write delete(int start, @Nullable With with) {
        in.expect("from");
        TableRef target = grammar.from.target(true);
        Clause<FromItem> using = in.listClause(grammar.from::item, "using");
        Clause<Expression> where = whereOrCurrent();
        Clause<SelectItem> returning = returning();
        return new Dml.Delete(in.spanFrom(start), with, target, using, where, returning);
    }

    private Dml.Write merge(int start, @Nullable With with) {
        in.expect("into");
        TableRef target = grammar.from.target(true);
        in.expect("using");
        FromItem source = grammar.from.item();
        in.expect("on");
        Expression on = grammar.expression();
        List<Dml.MergeWhen> whens = new ArrayList<>();
        do {
            whens.add(mergeWhen());
        } while (in.at("when"));
        Clause<SelectItem> returning = returning();
        return new Dml.Merge(in.spanFrom(start), with, target, source, on, List.copyOf(whens), returning);
    }

    private Dml.MergeWhen mergeWhen() {
        int start = in.start();
        in.expect("when");
        Match match = Match.MATCHED;
        if (!in.accept("matched")) {
            in.expect("not", "matched");
            boolean bySource =
                    in.accept("by") && in.expectAny("source", "target").equals("source");
            match = bySource ? Match.NOT_MATCHED_BY_SOURCE : Match.NOT_MATCHED_BY_TARGET;
        }
        Clause<Expression> condition = grammar.condition("and");
        in.expect("then");
        MergeAction action = in.accept("do", "nothing")
                ? MergeAction.NOTHING
                : MergeAction.valueOf(Ascii.toUpperCase(in.expectAny("insert", "update", "delete")));
        boolean insert = action == MergeAction.INSERT;
        Clause<Assignment> set = action == MergeAction.UPDATE ? set() : in.absent();
        Clause<TargetColumn> columns = insert ? columns() : in.absent();
        Overriding overriding = insert ? overriding() : Overriding.NONE;
        QueryBody.ValuesRow values = null;
        if (insert && !in.accept("default", "values")) {
            in.expect("values");
            values = grammar.queries.valuesRow();
        }
        return new Dml.MergeWhen(in.spanFrom(start), match, condition, action, set, columns, overriding, values);
    }
}
