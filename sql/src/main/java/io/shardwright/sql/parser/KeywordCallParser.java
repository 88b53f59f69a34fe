package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL standard's functions, whose names are keywords and whose arguments have a syntax of their own. */
final class KeywordCallParser extends GrammarPart {

    KeywordCallParser(Grammar grammar) {
        super(grammar);
    }

    /** Reads such a call if one comes next. */
    @Nullable
    Expression callOrNull() {
        int start = in.start();
        String word = in.peek();
        boolean called = in.peek(1).equals("(");
        return switch (word) {
            case "current_date", "current_role", "current_user", "session_user", "user", "current_catalog" ->
                grammar.special(start, in.next(), List.of());
            case "current_schema", "system_user" ->
                called || in.peek(1).equals(".") ? null : grammar.special(start, in.next(), List.of());
            case "current_time", "current_timestamp", "localtime", "localtimestamp" -> {
                in.next();
                if (called) {
                    in.skip();
                }
                yield grammar.special(start, word, List.of());
            }
            case "cast" -> cast();
            case "collation" -> in.accept("collation", "for") ? list(start, "collation for") : null;
            case "coalesce", "nullif", "greatest", "least", "grouping", "xmlconcat" ->
                called ? list(start, in.next()) : null;
            case "substring", "overlay" -> called ? substringOrOverlay() : null;
            case "extract", "normalize", "position", "treat", "trim", "merge_action" ->
                called ? separatedByKeywords() : null;
            default -> !called ? null : word.startsWith("xml") ? grammar.xml.callOrNull() : grammar.json.callOrNull();
        };
    }

    private Expression list(int start, String keyword) {
        return grammar.special(start, keyword, in.parenthesized(grammar::expression));
    }

    private Expression cast() {
        int start = in.start();
        in.expect("cast", "(");
        Expression operand = grammar.expression();
        in.expect("as");
        TypeName type = grammar.types.type();
        in.expect(")");
        return new Expression.Cast(in.spanFrom(start), operand, type);
    }

    private Expression separatedByKeywords() {
        int start = in.start();
        String keyword = in.next();
        in.expect("(");
        List<Expression> operands = new ArrayList<>();
        switch (keyword) {
            case "extract" -> {
                in.next();
                in.expect("from");
                operands.add(grammar.expression());
            }
            case "normalize" -> {
                operands.add(grammar.expression());
                if (in.accept(",")) {
                    in.expectAny("nfc", "nfd", "nfkc", "nfkd");
                }
            }
            case "position" -> {
                operands.add(grammar.operators.restricted());
                in.expect("in");
                operands.add(grammar.operators.restricted());
            }
            case "treat" -> {
                operands.add(grammar.expression());
                in.expect("as");
                grammar.types.type();
            }
            case "trim" -> {
                in.acceptAny("both", "leading", "trailing");
                in.accept("from");
                do {
                    operands.add(grammar.expression());
                } while (in.acceptAny("from", ","));
            }
            default -> {}
        }
        in.expect(")");
        return grammar.special(start, keyword, operands);
    }

    /** With commas between its arguments, such a call is an ordinary one, and may reach a user's function. */
    private Expression substringOrOverlay() {
        Name name = in.simpleName();
        if (in.peek(2).equals("=>") || in.peek(2).equals(":=") || in.peek(1).equals(")")) {
            return grammar.calls.call(name);
        }
        int open = in.start();
        in.expect("(");
        List<Expression> operands = new ArrayList<>(in.list(grammar::expression));
        if (in.accept(")")) {
            return grammar.calls.finish(name, in.clause(open, operands), in.absent());
        }
        while (in.acceptAny("from", "for", "placing", "similar", "escape")) {
            operands.add(grammar.expression());
        }
        in.expect(")");
        return grammar.special(name.span().start(), name.simple(), operands);
    }
}
