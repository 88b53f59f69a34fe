package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.Window;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** SELECT, from its keyword to the end of its WINDOW clause. */
final class SelectParser extends GrammarPart {
    private static final Set<String> AFTER_ITEMS = Keywords.words("""
            from into where group having window union intersect except order limit offset fetch for on returning with
            ) ;""");

    private @Nullable Clause<Name> unclaimedInto;

    SelectParser(Grammar grammar) {
        super(grammar);
    }

    QueryBody.Select select() {
        int start = in.start();
        in.expect("select");
        Clause<Expression> distinct = distinct();
        int itemsStart = in.start();
        Clause<SelectItem> items = in.atEnd() || AFTER_ITEMS.contains(in.peek())
                ? in.absent()
                : in.clause(itemsStart, in.list(this::item));
        Clause<Name> into = into();
        Clause<FromItem> from = in.listClause(grammar.from::item, "from");
        Clause<Expression> where = grammar.condition("where");
        Clause<Expression> groupBy = groupBy();
        Clause<Expression> having = grammar.condition("having");
        Clause<Window> windows = in.listClause(grammar.calls::namedWindow, "window");
        return new QueryBody.Select(in.spanFrom(start), distinct, items, into, from, where, groupBy, having, windows);
    }

    /** The INTO clause read since the last call, if any. Only a whole statement may have one. */
    @Nullable
    Clause<Name> claimInto() {
        Clause<Name> into = unclaimedInto;
        unclaimedInto = null;
        return into;
    }

    private Clause<Expression> distinct() {
        int start = in.start();
        if (in.accept("all") || !in.accept("distinct")) {
            return in.absent();
        }
        return in.clause(start, in.accept("on") ? in.parenthesized(grammar::expression) : List.of());
    }

    SelectItem item() {
        int start = in.start();
        if (in.accept("*")) {
            return new SelectItem(in.spanFrom(start), new Expression.Star(in.spanFrom(start), List.of()), null);
        }
        Expression expression = grammar.expression();
        Name alias = null;
        if (in.accept("as") || (in.tokens().isName(in.index()) && Keywords.canBeBareLabel(in.peek()))) {
            alias = new Name(in.tokens().span(in.index()), List.of(in.label()));
        }
        return new SelectItem(in.spanFrom(start), expression, alias);
    }

    private Clause<Name> into() {
        int start = in.start();
        if (unclaimedInto != null || !in.accept("into")) {
            return in.absent();
        }
        while (in.atAny("local", "global", "temp", "temporary", "unlogged")
                && in.tokens().isName(in.index() + 1)
                && !AFTER_ITEMS.contains(in.peek(1))) {
            in.next();
        }
        in.accept("table");
        Clause<Name> into = in.clause(start, List.of(in.qualifiedName()));
        unclaimedInto = into;
        return into;
    }

    private Clause<Expression> groupBy() {
        int start = in.start();
        if (!in.accept("group", "by")) {
            return in.absent();
        }
        in.acceptAny("all", "distinct");
        return in.clause(start, in.list(this::groupingElement));
    }

    private Expression groupingElement() {
        int start = in.start();
        if (in.accept("(", ")")) {
            return grammar.special(start, "grouping sets", List.of());
        } else if (in.at("rollup", "(") || in.at("cube", "(")) {
            return grammar.special(start, in.next(), in.parenthesized(grammar::expression));
        } else if (!in.accept("grouping", "sets")) {
            return grammar.expression();
        }
        grammar.enter(Grammar.CONSTRUCT_COST);
        List<Expression> sets = in.parenthesized(this::groupingElement);
        grammar.leave(Grammar.CONSTRUCT_COST);
        return grammar.special(start, "grouping sets", sets);
    }
}
