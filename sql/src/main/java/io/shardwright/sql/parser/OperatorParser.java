package io.shardwright.sql.parser;

import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Expression.Connective;
import io.shardwright.sql.syntax.Expression.SubqueryKind;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;

/** Operators, by precedence climbing. The levels are those of the manual's table of operator precedence. */
final class OperatorParser extends GrammarPart {
    private static final int NONE = 0;
    private static final int OR = 1;
    private static final int AND = 2;
    private static final int NOT = 3;
    private static final int IS = 4;
    private static final int COMPARISON = 5;
    private static final int PATTERN = 6;
    private static final int OTHER = 7;
    private static final int ADDITION = 8;
    private static final int MULTIPLICATION = 9;
    private static final int POWER = 10;
    private static final int AT = 11;
    private static final int COLLATE = 12;
    private static final int SIGN = 13;
    private static final int CAST = 14;

    /** A run of one operator is nested up to this many operands, and one flat node beyond. */
    private static final int LONGEST_NESTED_RUN = 32;

    OperatorParser(Grammar grammar) {
        super(grammar);
    }

    Expression expression() {
        return climb(OR, false);
    }

    /** An expression in a place where AND, IN, NOT and the like mean something else, unless in parentheses. */
    Expression restricted() {
        return climb(IS, true);
    }

    private Expression climb(int lowest, boolean restricted) {
        grammar.enter(Grammar.OPERAND_COST);
        Expression left = atPrefix(restricted) ? prefixed(restricted) : grammar.operands.operand();
        for (int level = level(restricted); level >= lowest; level = level(restricted)) {
            grammar.enter(Grammar.OPERAND_COST);
            left = extended(left, level, restricted);
            grammar.leave(Grammar.OPERAND_COST);
        }
        grammar.leave(Grammar.OPERAND_COST);
        return left;
    }

    /** Applies the infix or postfix operator that comes next. */
    private Expression extended(Expression left, int level, boolean restricted) {
        int start = left.span().start();
        return switch (level) {
            case OR, AND -> logical(left, level);
            case IS -> test(left, restricted);
            case PATTERN -> membership(left);
            case AT -> zone(left);
            case COLLATE -> {
                in.next();
                Name collation = in.qualifiedName();
                yield new Expression.Collate(in.spanFrom(start), left, collation);
            }
            case CAST -> {
                in.next();
                TypeName type = grammar.types.type();
                yield new Expression.Cast(in.spanFrom(start), left, type);
            }
            default -> infix(left, level, restricted);
        };
    }

    /** The level of the infix or postfix operator that comes next. */
    private int level(boolean restricted) {
        if (in.kind() != TokenKind.WORD) {
            return symbolLevel();
        } else if (in.at("operator", "(")) {
            return OTHER;
        } else if (restricted) {
            return in.at("is", "distinct") || in.at("is", "not", "distinct") ? IS : NONE;
        } else if (in.atAny("isnull", "notnull")) {
            return IS;
        }
        String following = in.peek(1);
        if (following.equals(",") || following.equals("from") || in.kind(1) == TokenKind.END) {
            // Words such as AND and LIKE may be column labels.
            return NONE;
        }
        return switch (in.peek()) {
            case "or" -> OR;
            case "and" -> AND;
            case "is" -> IS;
            case "not" -> atMembership(1) ? PATTERN : NONE;
            case "at" -> following.equals("time") || following.equals("local") ? AT : NONE;
            case "collate" -> COLLATE;
            default -> atMembership(0) ? PATTERN : NONE;
        };
    }

    private int symbolLevel() {
        return switch (in.peek()) {
            case "::" -> CAST;
            case "=", "<", ">", "<=", ">=", "<>" -> COMPARISON;
            case "+", "-" -> ADDITION;
            case "*", "/", "%" -> MULTIPLICATION;
            case "^" -> POWER;
            default -> in.kind() == TokenKind.OPERATOR ? OTHER : NONE;
        };
    }

    private boolean atMembership(int ahead) {
        return switch (in.peek(ahead)) {
            case "between", "in", "like", "ilike" -> true;
            case "similar" -> in.peek(ahead + 1).equals("to");
            default -> false;
        };
    }

    private boolean atPrefix(boolean restricted) {
        if (in.kind() == TokenKind.OPERATOR) {
            return symbolLevel() == ADDITION || symbolLevel() == OTHER;
        }
        return (!restricted && in.at("not")) || in.at("operator", "(");
    }

    private Expression prefixed(boolean restricted) {
        int start = in.start();
        if (in.accept("not")) {
            Expression operand = climb(NOT, false);
            return new Expression.Logical(in.spanFrom(start), Connective.NOT, List.of(operand));
        }
        int level = symbolLevel() == ADDITION ? SIGN : OTHER;
        Name operator = operator();
        Expression operand = climb(level + 1, restricted);
        return new Expression.Operation(in.spanFrom(start), operator, List.of(operand));
    }

    /** A symbol, or {@code OPERATOR(schema.symbol)}. */
    Name operator() {
        int start = in.start();
        boolean wrapped = in.accept("operator", "(");
        List<String> parts = new ArrayList<>(1);
        while (wrapped && in.peek(1).equals(".")) {
            parts.add(in.identifier());
            in.next();
        }
        in.require(in.kind() == TokenKind.OPERATOR);
        parts.add(in.next());
        if (wrapped) {
            in.expect(")");
        }
        return new Name(in.spanFrom(start), parts);
    }

    private Expression logical(Expression first, int level) {
        Connective connective = level == OR ? Connective.OR : Connective.AND;
        List<Expression> operands = new ArrayList<>();
        addFlattened(operands, first, connective);
        while (level(false) == level) {
            in.next();
            addFlattened(operands, climb(level + 1, false), connective);
        }
        return new Expression.Logical(in.spanFrom(first.span().start()), connective, List.copyOf(operands));
    }

    private static void addFlattened(List<Expression> operands, Expression operand, Connective connective) {
        if (operand instanceof Expression.Logical logical && logical.connective() == connective) {
            operands.addAll(logical.operands());
        } else {
            operands.add(operand);
        }
    }

    private Expression infix(Expression left, int level, boolean restricted) {
        Name operator = operator();
        if (atQuantifier(0)) {
            return quantified(left, operator);
        }
        List<Expression> operands = new ArrayList<>(List.of(left, climb(level + 1, restricted)));
        in.require(level != COMPARISON || symbolLevel() != COMPARISON);
        List<Name> operators = new ArrayList<>(List.of(operator));
        while (level != COMPARISON && symbolLevel() == level && in.at(operator.toString()) && !atQuantifier(1)) {
            operators.add(operator());
            operands.add(climb(level + 1, restricted));
        }
        if (operands.size() > LONGEST_NESTED_RUN) {
            return new Expression.Operation(in.spanFrom(left.span().start()), operator, List.copyOf(operands));
        }
        Expression nested = left;
        for (int i = 1; i < operands.size(); i++) {
            Expression right = operands.get(i);
            nested = new Expression.Operation(
                    left.span().through(right.span()), operators.get(i - 1), List.of(nested, right));
        }
        return nested;
    }

    private boolean atQuantifier(int ahead) {
        String word = in.peek(ahead);
        return word.equals("any") || word.equals("some") || word.equals("all");
    }

    private Expression quantified(Expression left, Name operator) {
        int start = left.span().start();
        boolean all = in.next().equals("all");
        if (in.atSubquery()) {
            Query query = grammar.queries.subquery();
            return new Expression.Subquery(
                    in.spanFrom(start), all ? SubqueryKind.ALL : SubqueryKind.ANY, left, operator, query);
        }
        in.expect("(");
        Expression array = expression();
        in.expect(")");
        return new Expression.Quantified(in.spanFrom(start), left, operator, all, array);
    }

    private Expression test(Expression operand, boolean restricted) {
        int start = operand.span().start();
        String word = in.next();
        boolean negated = word.equals("notnull") || (word.equals("is") && in.accept("not"));
        if (!word.equals("is") || in.accept("null")) {
            return new Expression.IsNull(in.spanFrom(start), operand, negated);
        }
        String prefix = negated ? "is not " : "is ";
        if (in.accept("distinct", "from")) {
            return grammar.special(start, prefix + "distinct from", List.of(operand, climb(IS + 1, restricted)));
        }
        String test = in.acceptAny("nfc", "nfd", "nfkc", "nfkd")
                ? in.expectAny("normalized")
                : in.expectAny("true", "false", "unknown", "document", "normalized", "json");
        if (test.equals("json")) {
            in.acceptAny("value", "array", "object", "scalar");
            if (in.accept("with", "unique") || in.accept("without", "unique")) {
                in.accept("keys");
            }
        }
        return grammar.special(start, prefix + test, List.of(operand));
    }

    private Expression membership(Expression operand) {
        int start = operand.span().start();
        int operatorStart = in.start();
        boolean negated = in.accept("not");
        String word = in.next();
        Span operatorSpan = in.spanFrom(operatorStart);
        if (word.equals("between")) {
            boolean symmetric = !in.accept("asymmetric") && in.accept("symmetric");
            Expression low = restricted();
            in.expect("and");
            Expression high = climb(PATTERN + 1, false);
            return new Expression.Between(in.spanFrom(start), operand, low, high, negated, symmetric);
        } else if (word.equals("in") && in.atSubquery()) {
            Query query = grammar.queries.subquery();
            Name operator = new Name(operatorSpan, List.of(negated ? "<>" : "="));
            return new Expression.Subquery(
                    in.spanFrom(start), negated ? SubqueryKind.ALL : SubqueryKind.ANY, operand, operator, query);
        } else if (word.equals("in")) {
            grammar.enter(Grammar.CONSTRUCT_COST);
            Clause<Expression> list = in.parenthesizedClause(this::expression);
            grammar.leave(Grammar.CONSTRUCT_COST);
            return new Expression.InList(in.spanFrom(start), operand, list, negated);
        }
        boolean similar = word.equals("similar") && in.accept("to");
        Name operator = new Name(operatorSpan, List.of((negated ? "!~~" : "~~") + (word.equals("ilike") ? "*" : "")));
        if (!similar && atQuantifier(0)) {
            return quantified(operand, operator);
        }
        String keyword = (negated ? "not " : "") + (similar ? "similar to" : word);
        Expression pattern = climb(PATTERN + 1, false);
        if (in.accept("escape")) {
            return grammar.special(start, keyword, List.of(operand, pattern, climb(PATTERN + 1, false)));
        }
        return similar
                ? grammar.special(start, keyword, List.of(operand, pattern))
                : new Expression.Operation(in.spanFrom(start), operator, List.of(operand, pattern));
    }

    private Expression zone(Expression operand) {
        int start = operand.span().start();
        if (in.accept("at", "local")) {
            return grammar.special(start, "at local", List.of(operand));
        }
        in.expect("at", "time", "zone");
        return grammar.special(start, "at time zone", List.of(operand, climb(AT + 1, false)));
    }
}
