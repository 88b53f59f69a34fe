package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.QueryBody.SetOperator;
import io.shardwright.sql.syntax.SortItem;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.With;
import io.shardwright.sql.syntax.With.Materialization;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What surrounds a SELECT: WITH, set operations, ORDER BY, limits and locking. */
final class QueryParser extends GrammarPart {

    QueryParser(Grammar grammar) {
        super(grammar);
    }

    /** A query or a write, with its WITH. */
    Dml dml() {
        int start = in.start();
        With with = withOrNull();
        return in.atAny("insert", "update", "delete", "merge") ? grammar.writes.write(start, with) : query(start, with);
    }

    Query query() {
        int start = in.start();
        return query(start, withOrNull());
    }

    /** A query in parentheses. */
    Query subquery() {
        grammar.enter(Grammar.CONSTRUCT_COST);
        int start = in.start();
        in.expect("(");
        Query query = query();
        in.expect(")");
        grammar.leave(Grammar.CONSTRUCT_COST);
        return widen(query, in.spanFrom(start));
    }

    /** A query or a write in parentheses. Only a query's span takes them in. */
    Dml parenthesizedDml() {
        grammar.enter(2 * Grammar.CONSTRUCT_COST);
        int start = in.start();
        in.expect("(");
        Dml body = dml();
        in.expect(")");
        grammar.leave(2 * Grammar.CONSTRUCT_COST);
        return body instanceof Query query ? widen(query, in.spanFrom(start)) : body;
    }

    private static Query widen(Query query, Span span) {
        return new Query(
                span,
                query.bare(),
                query.with(),
                query.body(),
                query.orderBy(),
                query.limit(),
                query.impliedOne(),
                query.withTies(),
                query.offset(),
                query.locking());
    }

    private Query query(int start, @Nullable With with) {
        QueryBody body = setOperations(false);
        if (with == null && body instanceof Query inner && !in.atAny("order", "limit", "offset", "fetch", "for")) {
            return inner;
        }
        Clause<SortItem> orderBy = grammar.calls.orderBy();
        Clause<Query.Locking> locking = locking();
        Clause<Expression> offset = offset();
        boolean fetch = in.at("fetch");
        Clause<Expression> limit = fetch ? fetchFirst() : limit();
        boolean withTies = fetch && in.peek(-1).equals("ties");
        offset = offset.isPresent() ? offset : offset();
        locking = locking.isPresent() ? locking : locking();
        Span span = in.spanFrom(start);
        return new Query(
                span, span, with, body, orderBy, limit, fetch && limit.items().isEmpty(), withTies, offset, locking);
    }

    /** INTERSECT binds tighter than UNION and EXCEPT. */
    private QueryBody setOperations(boolean intersections) {
        QueryBody left = intersections ? term() : setOperations(true);
        while (intersections ? in.at("intersect") : in.atAny("union", "except")) {
            String word = in.peek();
            boolean all = in.peek(1).equals("all");
            List<QueryBody> operands = new ArrayList<>(List.of(left));
            while (in.at(word) && in.peek(1).equals("all") == all) {
                in.next();
                in.acceptAny("all", "distinct");
                operands.add(intersections ? term() : setOperations(true));
            }
            SetOperator operator = SetOperator.valueOf(Ascii.toUpperCase(word));
            left = new QueryBody.SetOperation(in.spanFrom(left.span().start()), operator, all, List.copyOf(operands));
        }
        return left;
    }

    private QueryBody term() {
        int start = in.start();
        if (in.at("(")) {
            return subquery();
        } else if (in.accept("values")) {
            List<QueryBody.ValuesRow> rows = in.list(this::valuesRow);
            return new QueryBody.Values(in.spanFrom(start), rows);
        } else if (in.accept("table")) {
            FromItem.TableRef table = grammar.from.relation();
            return new QueryBody.WholeTable(in.spanFrom(start), table);
        }
        return grammar.selects.select();
    }

    QueryBody.ValuesRow valuesRow() {
        int start = in.start();
        List<Expression> values = in.parenthesized(grammar::expression);
        return new QueryBody.ValuesRow(in.spanFrom(start), values);
    }

    private Clause<Expression> limit() {
        int start = in.start();
        return in.accept("limit", "all") ? in.clause(start, List.of()) : grammar.condition("limit");
    }

    private Clause<Expression> fetchFirst() {
        int start = in.start();
        in.expect("fetch");
        in.expectAny("first", "next");
        boolean implied = in.atAny("row", "rows")
                && (in.peek(1).equals("only") || in.peek(1).equals("with"));
        List<Expression> count = implied ? List.of() : List.of(grammar.expression());
        in.expectAny("row", "rows");
        if (!in.accept("with", "ties")) {
            in.expect("only");
        }
        return in.clause(start, count);
    }

    private Clause<Expression> offset() {
        Clause<Expression> offset = grammar.condition("offset");
        return offset.isPresent() && in.acceptAny("row", "rows")
                ? in.clause(offset.span().start(), offset.items())
                : offset;
    }

    private Clause<Query.Locking> locking() {
        int clauseStart = in.start();
        if (!in.at("for")) {
            return in.absent();
        } else if (in.accept("for", "read", "only")) {
            // It locks nothing.
            return Clause.absent(in.spanFrom(clauseStart).end());
        }
        List<Query.Locking> items = new ArrayList<>();
        for (int start = clauseStart; in.accept("for"); start = in.start()) {
            String strength = in.accept("no", "key", "update")
                    ? "no key update"
                    : in.accept("key", "share") ? "key share" : in.expectAny("update", "share");
            List<Name> tables = in.accept("of") ? in.list(in::qualifiedName) : List.of();
            boolean noWait = in.accept("nowait");
            boolean skipLocked = !noWait && in.accept("skip", "locked");
            items.add(new Query.Locking(in.spanFrom(start), strength, tables, noWait, skipLocked));
        }
        return in.clause(clauseStart, items);
    }

    private @Nullable With withOrNull() {
        int start = in.start();
        if (!in.accept("with")) {
            return null;
        }
        boolean recursive = !in.peek(1).equals("as") && !in.peek(1).equals("(") && in.accept("recursive");
        List<With.CommonTable> tables = in.list(this::commonTable);
        return new With(in.spanFrom(start), recursive, tables);
    }

    private With.CommonTable commonTable() {
        Name name = in.simpleName();
        List<String> columns = in.at("(") ? in.parenthesized(in::identifier) : List.of();
        in.expect("as");
        Materialization materialization = in.accept("not", "materialized")
                ? Materialization.NOT_MATERIALIZED
                : in.accept("materialized") ? Materialization.MATERIALIZED : Materialization.DEFAULT;
        int open = in.start();
        Dml body = parenthesizedDml();
        Span parenthesized = in.spanFrom(open);
        List<String> added = searchAndCycle();
        return new With.CommonTable(
                in.spanFrom(name.span().start()), name, columns, materialization, body, parenthesized, added);
    }

    private List<String> searchAndCycle() {
        List<String> added = new ArrayList<>();
        if (in.accept("search")) {
            in.expectAny("depth", "breadth");
            in.expect("first", "by");
            in.list(in::identifier);
            in.expect("set");
            added.add(in.identifier());
        }
        if (in.accept("cycle")) {
            in.list(in::identifier);
            in.expect("set");
            added.add(in.identifier());
            if (in.accept("to")) {
                grammar.operands.operand();
                in.expect("default");
                grammar.operands.operand();
            }
            in.expect("using");
            added.add(in.identifier());
        }
        return List.copyOf(added);
    }
}
