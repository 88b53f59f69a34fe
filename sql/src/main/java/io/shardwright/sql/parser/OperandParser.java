package io.shardwright.sql.parser;

import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Expression.SubqueryKind;
import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;

/** What operators join: constants, columns, constructors, subqueries and anything in parentheses. */
final class OperandParser extends GrammarPart {

    OperandParser(Grammar grammar) {
        super(grammar);
    }

    // This and parenthesized() are kept bare, since they are on the stack once for each open parenthesis.
    Expression operand() {
        return in.at("(") && !in.atSubquery() ? parenthesized() : unparenthesized();
    }

    private Expression unparenthesized() {
        if (in.kind().isLiteral()) {
            return literal();
        }
        grammar.enter(Grammar.CONSTRUCT_COST);
        Expression operand = in.kind() == TokenKind.PARAMETER
                ? selections(parameter())
                : in.at("(") ? selections(subquery(in.start(), SubqueryKind.SCALAR)) : named();
        grammar.leave(Grammar.CONSTRUCT_COST);
        return operand;
    }

    private Expression literal() {
        Tokens tokens = in.tokens();
        int index = in.index();
        return new Expression.Literal(tokens.span(index), tokens.literalKind(index), in.next(), tokens.ordinal(index));
    }

    Expression string() {
        in.require(in.kind() == TokenKind.STRING);
        return literal();
    }

    private Expression parameter() {
        in.require(in.tokens().value(in.index()).length() <= 9);
        return new Expression.Parameter(in.tokens().span(in.index()), Integer.parseInt(in.next()));
    }

    private Expression parenthesized() {
        int start = in.start();
        in.next();
        return closeParenthesis(start, grammar.operators.expression());
    }

    private Expression closeParenthesis(int start, Expression first) {
        if (in.accept(")")) {
            return selections(Widening.widen(first, in.spanFrom(start)));
        }
        List<Expression> fields = new ArrayList<>(List.of(first));
        grammar.enter(Grammar.CONSTRUCT_COST);
        while (in.accept(",")) {
            fields.add(grammar.expression());
        }
        grammar.leave(Grammar.CONSTRUCT_COST);
        in.expect(")");
        return row(start, fields);
    }

    private Expression row(int start, List<Expression> fields) {
        Expression row = new Expression.Row(in.spanFrom(start), List.copyOf(fields));
        if (!in.accept("overlaps")) {
            return row;
        }
        // The rows are part of the syntax: nothing else can stand in their place.
        in.accept("row");
        List<Expression> operands = new ArrayList<>(fields);
        operands.addAll(in.parenthesized(grammar::expression));
        return grammar.special(start, "overlaps", operands);
    }

    private Expression subquery(int start, SubqueryKind kind) {
        Query query = grammar.queries.subquery();
        return new Expression.Subquery(in.spanFrom(start), kind, null, null, query);
    }

    private Expression named() {
        int start = in.start();
        if (in.atAny("true", "false", "null")) {
            String word = in.next();
            return word.equals("null")
                    ? new Expression.Literal(in.spanFrom(start), LiteralKind.NULL, "", -1)
                    : new Expression.Literal(in.spanFrom(start), LiteralKind.BOOLEAN, word, -1);
        } else if (in.accept("default")) {
            return grammar.special(start, "default", List.of());
        } else if (in.accept("case")) {
            return caseExpression(start);
        } else if (in.accept("array")) {
            return in.at("(") ? subquery(start, SubqueryKind.ARRAY) : array(start);
        } else if (in.at("exists", "(")) {
            in.next();
            return subquery(start, SubqueryKind.EXISTS);
        } else if (in.accept("row", "(")) {
            List<Expression> fields = in.at(")") ? List.of() : in.list(grammar::expression);
            in.expect(")");
            return row(start, fields);
        } else if (grammar.types.atKeywordConstant()) {
            return grammar.types.keywordConstant();
        }
        Expression keywordCall = grammar.keywordCalls.callOrNull();
        return keywordCall != null ? keywordCall : columnOrCall();
    }

    private Expression columnOrCall() {
        int start = in.start();
        boolean called = in.peek(1).equals("(") || in.kind(1) == TokenKind.STRING;
        Name name = called && !Keywords.isReserved(in.peek()) ? in.dottedName() : in.qualifiedName();
        List<Expression> modifiers = List.of();
        if (in.at("(")) {
            Expression.Call call = grammar.calls.call(name);
            if (in.kind() != TokenKind.STRING) {
                return call;
            }
            modifiers = call.arguments().items();
        }
        if (in.kind() == TokenKind.STRING) {
            TypeName type = new TypeName(in.spanFrom(start), name, modifiers, !modifiers.isEmpty(), false);
            Expression value = literal();
            return new Expression.Cast(in.spanFrom(start), value, type);
        } else if (in.accept(".", "*")) {
            return new Expression.Star(in.spanFrom(start), name.parts());
        }
        return selections(new Expression.ColumnRef(name.span(), name));
    }

    /** The fields and subscripts that follow an operand. */
    private Expression selections(Expression operand) {
        int start = operand.span().start();
        Expression selected = operand;
        while (true) {
            if (in.accept(".")) {
                String field = in.accept("*") ? null : in.label();
                selected = new Expression.Field(in.spanFrom(start), selected, field);
            } else if (in.at("[")) {
                List<Expression> operands = new ArrayList<>(List.of(selected));
                subscripts(operands);
                selected = grammar.special(start, "subscript", operands);
            } else {
                return selected;
            }
        }
    }

    /** Reads any {@code [a]} and {@code [a:b]}, and adds their expressions. */
    void subscripts(List<Expression> bounds) {
        grammar.enter(Grammar.CONSTRUCT_COST);
        while (in.accept("[")) {
            if (!in.at(":")) {
                bounds.add(grammar.expression());
            }
            if (in.accept(":") && !in.at("]")) {
                bounds.add(grammar.expression());
            }
            in.expect("]");
        }
        grammar.leave(Grammar.CONSTRUCT_COST);
    }

    private Expression array(int start) {
        grammar.enter(Grammar.CONSTRUCT_COST);
        in.expect("[");
        List<Expression> elements =
                in.at("]") ? List.of() : in.list(() -> in.at("[") ? array(in.start()) : grammar.expression());
        in.expect("]");
        grammar.leave(Grammar.CONSTRUCT_COST);
        return new Expression.Array(in.spanFrom(start), elements);
    }

    private Expression caseExpression(int start) {
        List<Expression> operands = new ArrayList<>();
        if (!in.at("when")) {
            operands.add(grammar.expression());
        }
        do {
            in.expect("when");
            operands.add(grammar.expression());
            in.expect("then");
            operands.add(grammar.expression());
        } while (in.at("when"));
        if (in.accept("else")) {
            operands.add(grammar.expression());
        }
        in.expect("end");
        return grammar.special(start, "case", operands);
    }
}
