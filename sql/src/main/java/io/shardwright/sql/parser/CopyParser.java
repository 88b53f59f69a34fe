package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Option;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.List;

/** COPY, in today's syntax and in the two older ones that PostgreSQL still accepts. */
final class CopyParser {
    private CopyParser() {}

    static Statement copy(Grammar grammar) {
        Cursor in = grammar.in;
        int start = in.start();
        in.expect("copy");
        List<Option> options = new ArrayList<>();
        if (in.at("binary")) {
            options.add(oldOption(in));
        }
        Dml query = in.at("(") ? grammar.queries.parenthesizedDml() : null;
        FromItem.TableRef table = query == null ? grammar.from.relation() : null;
        Clause<Name> columns = query == null && in.at("(") ? in.parenthesizedClause(in::simpleName) : in.absent();
        boolean from = query == null && in.accept("from");
        if (!from) {
            in.expect("to");
        }
        boolean client = !in.accept("program") && in.acceptAny("stdin", "stdout");
        if (!client) {
            in.string();
        }
        Clause<Option> optionClause = options(in, options);
        Clause<Expression> where = from ? grammar.condition("where") : in.absent();
        return new Statement.Copy(in.spanFrom(start), table, columns, query, from, client, optionClause, where);
    }

    private static Clause<Option> options(Cursor in, List<Option> options) {
        int start = in.start();
        if (in.atEnd() || in.at("where")) {
            return new Clause<>(in.absent().span(), options);
        } else if (in.accept("using", "delimiters") || in.accept("delimiters")) {
            List<String> delimiter = List.of(in.string());
            options.add(new Option(in.spanFrom(start), "delimiter", delimiter, false));
        }
        in.accept("with");
        if (in.at("(")) {
            options.addAll(in.parenthesized(() -> option(in)));
        } else {
            while (!in.atEnd() && !in.at("where")) {
                options.add(oldOption(in));
            }
        }
        return in.clause(start, options);
    }

    /** An item of a list of options in parentheses, as COPY and EXPLAIN have. */
    static Option option(Cursor in) {
        int start = in.start();
        String name = in.label();
        boolean star = in.accept("*");
        List<String> values = in.atAny(",", ")")
                ? List.of()
                : in.at("(") ? in.parenthesized(() -> SettingParser.value(in)) : List.of(SettingParser.value(in));
        return new Option(in.spanFrom(start), name.equals("analyse") ? "analyze" : name, values, star);
    }

    private static Option oldOption(Cursor in) {
        int start = in.start();
        String word = in.expectAny(
                "binary", "csv", "freeze", "header", "delimiter", "null", "quote", "escape", "encoding", "force");
        String name = word;
        List<String> values = List.of();
        boolean star = false;
        switch (word) {
            case "binary", "csv" -> {
                name = "format";
                values = List.of(word);
            }
            case "freeze", "header" -> {}
            case "force" -> {
                name = in.accept("not", "null") ? "force_not_null" : "force_" + in.expectAny("quote", "null");
                star = in.accept("*");
                values = star ? List.of() : in.list(in::identifier);
            }
            default -> {
                in.accept("as");
                values = List.of(in.string());
            }
        }
        return new Option(in.spanFrom(start), name, values, star);
    }
}
