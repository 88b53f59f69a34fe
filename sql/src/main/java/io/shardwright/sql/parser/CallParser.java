package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.SortItem;
import io.shardwright.sql.syntax.Window;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Calls in the ordinary syntax, with the clauses of aggregates and window functions. */
final class CallParser extends GrammarPart {

    CallParser(Grammar grammar) {
        super(grammar);
    }

    /** What follows a function's name. */
    Expression.Call call(Name name) {
        int start = in.start();
        in.expect("(");
        boolean star = in.accept("*");
        boolean distinct = !star && !in.accept("all") && in.accept("distinct");
        boolean variadic = false;
        List<Expression> arguments = new ArrayList<>();
        List<String> names = new ArrayList<>();
        if (!star && !in.at(")")) {
            do {
                variadic = in.accept("variadic");
                boolean named = in.peek(1).equals("=>") || in.peek(1).equals(":=");
                names.add(named ? in.label() : "");
                in.acceptAny("=>", ":=");
                arguments.add(grammar.expression());
            } while (!variadic && in.accept(","));
        }
        Clause<SortItem> orderBy = orderBy();
        in.expect(")");
        Clause<Expression> list = in.clause(start, arguments);
        Clause<SortItem> withinGroup = withinGroup();
        Clause<Expression> filter = filter();
        Window over = over();
        return new Expression.Call(
                in.spanFrom(name.span().start()),
                name,
                list,
                List.copyOf(names),
                star,
                distinct,
                variadic,
                orderBy,
                withinGroup,
                filter,
                over);
    }

    /** A call whose parentheses, which have a syntax of their own, have been read. */
    Expression.Call finish(Name name, Clause<Expression> arguments, Clause<SortItem> orderBy) {
        Clause<SortItem> withinGroup = in.absent();
        Clause<Expression> filter = filter();
        Window over = over();
        return new Expression.Call(
                in.spanFrom(name.span().start()),
                name,
                arguments,
                Collections.nCopies(arguments.items().size(), ""),
                false,
                false,
                false,
                orderBy,
                withinGroup,
                filter,
                over);
    }

    private Clause<SortItem> withinGroup() {
        int start = in.start();
        if (!in.accept("within", "group")) {
            return in.absent();
        }
        in.expect("(", "order", "by");
        List<SortItem> items = in.list(this::sortItem);
        in.expect(")");
        return in.clause(start, items);
    }

    private Clause<Expression> filter() {
        int start = in.start();
        if (!in.accept("filter", "(", "where")) {
            return in.absent();
        }
        Expression condition = grammar.expression();
        in.expect(")");
        return in.clause(start, List.of(condition));
    }

    private @Nullable Window over() {
        if (!in.accept("over")) {
            return null;
        } else if (in.at("(")) {
            return window(in.start(), null);
        }
        Name base = in.simpleName();
        return new Window(base.span(), null, base.simple(), in.absent(), in.absent(), in.absent());
    }

    /** An item of WINDOW. */
    Window namedWindow() {
        int start = in.start();
        String name = in.identifier();
        in.expect("as");
        return window(start, name);
    }

    private Window window(int start, @Nullable String name) {
        grammar.enter(Grammar.CONSTRUCT_COST);
        in.expect("(");
        String base = in.atIdentifier() && !in.atAny("partition", "range", "rows", "groups") ? in.next() : null;
        Clause<Expression> partitionBy = in.listClause(grammar::expression, "partition", "by");
        Clause<SortItem> orderBy = orderBy();
        Clause<Expression> frame = frame();
        in.expect(")");
        grammar.leave(Grammar.CONSTRUCT_COST);
        return new Window(in.spanFrom(start), name, base, partitionBy, orderBy, frame);
    }

    private Clause<Expression> frame() {
        int start = in.start();
        if (!in.acceptAny("range", "rows", "groups")) {
            return in.absent();
        }
        List<Expression> offsets = new ArrayList<>();
        if (in.accept("between")) {
            frameBound(offsets);
            in.expect("and");
        }
        frameBound(offsets);
        if (in.accept("exclude") && !in.accept("current", "row") && !in.accept("no", "others")) {
            in.expectAny("group", "ties");
        }
        return in.clause(start, offsets);
    }

    private void frameBound(List<Expression> offsets) {
        if (!in.accept("current", "row")
                && !in.accept("unbounded", "preceding")
                && !in.accept("unbounded", "following")) {
            offsets.add(grammar.expression());
            in.expectAny("preceding", "following");
        }
    }

    Clause<SortItem> orderBy() {
        return in.listClause(this::sortItem, "order", "by");
    }

    private SortItem sortItem() {
        Expression expression = grammar.expression();
        Name using = in.accept("using") ? grammar.operators.operator() : null;
        boolean descending = using == null
                ? !in.accept("asc") && in.accept("desc")
                : using.simple().equals(">");
        boolean nullsFirst = in.accept("nulls") ? in.expectAny("first", "last").equals("first") : descending;
        return new SortItem(in.spanFrom(expression.span().start()), expression, descending, nullsFirst, using);
    }
}
