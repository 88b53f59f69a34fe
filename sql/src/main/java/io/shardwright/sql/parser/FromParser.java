package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.Alias;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.FromItem.JoinType;
import io.shardwright.sql.syntax.FromItem.TableRef;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The items of FROM and USING, and the targets of writes. */
final class FromParser extends GrammarPart {

    FromParser(Grammar grammar) {
        super(grammar);
    }

    FromItem item() {
        grammar.enter(Grammar.CONSTRUCT_COST);
        FromItem item = primary();
        while (in.atAny("join", "cross", "natural", "inner", "left", "right", "full")) {
            item = join(item);
        }
        grammar.leave(Grammar.CONSTRUCT_COST);
        return item;
    }

    private FromItem join(FromItem left) {
        boolean natural = in.accept("natural");
        JoinType type = in.at("join")
                ? JoinType.INNER
                : JoinType.valueOf(Ascii.toUpperCase(in.expectAny("cross", "inner", "left", "right", "full")));
        in.accept("outer");
        in.expect("join");
        boolean qualified = !natural && type != JoinType.CROSS;
        // Until its ON or USING comes, further joins belong to the right side.
        FromItem right = qualified ? item() : primary();
        Clause<Expression> on = qualified ? grammar.condition("on") : in.absent();
        Clause<Name> using = in.absent();
        String usingAlias = null;
        if (qualified && !on.isPresent()) {
            int start = in.start();
            in.expect("using");
            List<Name> columns = in.parenthesized(in::simpleName);
            usingAlias = in.accept("as") ? in.identifier() : null;
            using = in.clause(start, columns);
        }
        Span span = in.spanFrom(left.span().start());
        return new FromItem.Join(span, type, natural, left, right, on, using, usingAlias, null);
    }

    private FromItem primary() {
        int start = in.start();
        boolean lateral = in.accept("lateral");
        if (in.atSubquery()) {
            Query query = grammar.queries.subquery();
            Alias alias = aliasOrNull();
            return new FromItem.DerivedTable(in.spanFrom(start), lateral, query, alias);
        } else if (lateral || atFunction()) {
            return functionTable(start);
        } else if (in.accept("(")) {
            return parenthesizedJoin(start);
        }
        TableRef table = relation();
        Alias alias = aliasOrNull();
        Clause<Expression> sample = sample();
        return new TableRef(in.spanFrom(start), table.relation(), table.name(), table.only(), alias, sample);
    }

    private FromItem parenthesizedJoin(int start) {
        if (!(item() instanceof FromItem.Join join) || join.alias() != null) {
            throw in.unexpected();
        }
        in.expect(")");
        Alias alias = aliasOrNull();
        return new FromItem.Join(
                in.spanFrom(start),
                join.type(),
                join.natural(),
                join.left(),
                join.right(),
                join.on(),
                join.using(),
                join.usingAlias(),
                alias);
    }

    /** A table's name, with its ONLY or star. */
    TableRef relation() {
        int start = in.start();
        boolean only = in.accept("only");
        boolean parenthesized = only && in.accept("(");
        Name name = in.qualifiedName();
        if (parenthesized) {
            in.expect(")");
        } else if (!only) {
            in.accept("*");
        }
        Span span = in.spanFrom(start);
        return new TableRef(span, span, name, only, null, in.absent());
    }

    /** The table that a statement writes. INSERT takes an alias only after AS. */
    TableRef target(boolean bareAlias) {
        TableRef table = relation();
        int start = in.start();
        if (!in.accept("as") && !(bareAlias && in.atIdentifier() && !in.at("set"))) {
            return table;
        }
        String name = in.identifier();
        Alias alias = new Alias(in.spanFrom(start), name, List.of());
        return new TableRef(
                table.span().through(alias.span()), table.relation(), table.name(), table.only(), alias, in.absent());
    }

    private @Nullable Alias aliasOrNull() {
        int start = in.start();
        if (!in.accept("as") && !in.atIdentifier()) {
            return null;
        }
        String name = in.identifier();
        List<String> columns = in.at("(") ? in.parenthesized(in::identifier) : List.of();
        return new Alias(in.spanFrom(start), name, columns);
    }

    private Clause<Expression> sample() {
        int start = in.start();
        if (!in.accept("tablesample")) {
            return in.absent();
        }
        in.dottedName();
        List<Expression> arguments = new ArrayList<>(in.parenthesized(grammar::expression));
        if (in.accept("repeatable")) {
            arguments.addAll(in.parenthesized(grammar::expression));
        }
        return in.clause(start, arguments);
    }

    private boolean atFunction() {
        if (in.kind() == TokenKind.WORD && !in.atIdentifier()) {
            return !in.at("only");
        }
        int ahead = 1;
        while (in.peek(ahead).equals(".")) {
            ahead += 2;
        }
        return in.atIdentifier() && (in.peek(ahead).equals("(") || in.at("rows", "from"));
    }

    private FromItem functionTable(int start) {
        List<String> defined = new ArrayList<>();
        List<TypeName> types = new ArrayList<>();
        List<Expression> functions;
        if (in.at("xmltable", "(")) {
            functions = List.of(grammar.xml.table(defined));
        } else if (in.at("json_table", "(")) {
            functions = List.of(grammar.json.table(defined));
        } else if (in.accept("rows", "from")) {
            functions = in.parenthesized(() -> functionWithColumns(defined, types));
        } else {
            functions = List.of(function());
        }
        boolean withOrdinality = in.accept("with", "ordinality");
        int aliasStart = in.start();
        Alias alias = null;
        if (in.at("as", "(")) {
            in.next();
            defined.addAll(in.parenthesized(() -> columnDefinition(types)));
        } else if (in.accept("as") || in.atIdentifier()) {
            String name = in.identifier();
            boolean typed = in.at("(") && !in.peek(2).equals(",") && !in.peek(2).equals(")");
            List<String> columns =
                    in.at("(") ? in.parenthesized(typed ? () -> columnDefinition(types) : in::identifier) : List.of();
            defined.addAll(typed ? columns : List.of());
            alias = new Alias(in.spanFrom(aliasStart), name, columns);
        }
        return new FromItem.FunctionTable(
                in.spanFrom(start), functions, withOrdinality, List.copyOf(defined), List.copyOf(types), alias);
    }

    private Expression function() {
        Expression keywordCall = grammar.keywordCalls.callOrNull();
        if (keywordCall != null) {
            return keywordCall;
        }
        in.require(!Keywords.isReserved(in.peek()));
        return grammar.calls.call(in.dottedName());
    }

    private Expression functionWithColumns(List<String> defined, List<TypeName> types) {
        Expression function = function();
        if (in.accept("as")) {
            defined.addAll(in.parenthesized(() -> columnDefinition(types)));
        }
        return function;
    }

    private String columnDefinition(List<TypeName> types) {
        String name = in.identifier();
        types.add(grammar.types.type());
        if (in.accept("collate")) {
            in.qualifiedName();
        }
        return name;
    }
}
