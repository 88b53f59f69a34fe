package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A value expression. Parentheses that only group have no node: they widen the span of what they hold. The spans of
 * the names inside a node stay exact.
 */
public sealed interface Expression extends Node {
    /** Whether this is the {@link Special} syntax with the given keyword. */
    default boolean isSpecial(String keyword) {
        return this instanceof Special special && special.keyword().equals(keyword);
    }

    /**
     * A constant. A negative number is an {@link Operation} on one, and {@code date '2024-01-01'} a {@link Cast}.
     *
     * @param ordinal its index among the text's literal tokens, as in a {@code Shape}; -1 for TRUE, FALSE and NULL
     */
    record Literal(Span span, LiteralKind kind, String value, int ordinal) implements Expression, Node.Leaf {}

    /** {@code $1} has the number 1. */
    record Parameter(Span span, int number) implements Expression, Node.Leaf {}

    /** {@code a}, {@code t.a} or {@code s.t.a}; it may also turn out to name a whole row. */
    record ColumnRef(Span span, Name name) implements Expression, Node.Leaf {}

    /** {@code *}, which has no qualifier, or {@code t.*}. */
    record Star(Span span, List<String> qualifier) implements Expression, Node.Leaf {}

    /** {@code (operand).name}, or {@code (operand).*} if the name is null. */
    record Field(Span span, Expression operand, @Nullable String name) implements Expression, Node.WithOperand {}

    /**
     * An operator. {@code !=} is named {@code <>}. LIKE, ILIKE and their negations are {@code ~~}, {@code ~~*}, {@code
     * !~~} and {@code !~~*}, unless they have an ESCAPE.
     *
     * @param operands one for a prefix operator, else two; more only in a long run of one operator that associates to
     *     the left, such as {@code a || b || ...}, and so never for a comparison
     */
    record Operation(Span span, Name operator, List<Expression> operands) implements Expression, Node.WithOperands {
        public boolean isBinary(String symbol) {
            return operands.size() == 2 && operator.isBuiltIn(symbol);
        }

        public boolean isPrefix(String symbol) {
            return operands.size() == 1 && operator.isBuiltIn(symbol);
        }
    }

    /** NOT with one operand, or AND or OR with two or more. No operand of an AND is an AND; the same holds for OR. */
    record Logical(Span span, Connective connective, List<Expression> operands)
            implements Expression, Node.WithOperands {}

    /** What joins the operands of a {@link Logical}. */
    enum Connective {
        AND,
        OR,
        NOT
    }

    /** {@code IS [NOT] NULL}, {@code ISNULL} or {@code NOTNULL}. */
    record IsNull(Span span, Expression operand, boolean negated) implements Expression, Node.WithOperand {}

    /** {@code operand [NOT] BETWEEN [SYMMETRIC] low AND high}. */
    record Between(Span span, Expression operand, Expression low, Expression high, boolean negated, boolean symmetric)
            implements Expression {
        @Override
        public List<Node> children() {
            return List.of(operand, low, high);
        }
    }

    /** {@code operand [NOT] IN (a, b)}. */
    record InList(Span span, Expression operand, Clause<Expression> list, boolean negated) implements Expression {
        @Override
        public List<Node> children() {
            return Children.of(operand, list);
        }
    }

    /** {@code operand = ANY (array)} or {@code ALL}. */
    record Quantified(Span span, Expression operand, Name operator, boolean all, Expression array)
            implements Expression {
        @Override
        public List<Node> children() {
            return List.of(operand, array);
        }
    }

    /**
     * A query inside an expression. IN is {@code = ANY}, and NOT IN is {@code <> ALL}.
     *
     * @param operand present, as is the operator, for ANY and ALL
     */
    record Subquery(
            Span span,
            SubqueryKind kind,
            @Nullable Expression operand,
            @Nullable Name operator,
            Query query) implements Expression {
        @Override
        public List<Node> children() {
            return Children.of(operand, query);
        }
    }

    /** What a {@link Subquery} makes of its rows. */
    enum SubqueryKind {
        SCALAR,
        EXISTS,
        ARRAY,
        ANY,
        ALL
    }

    /** {@code a::t}, {@code CAST(a AS t)} or {@code t 'a'}. In the last form only a string can stand for the operand. */
    record Cast(Span span, Expression operand, TypeName type) implements Expression {
        @Override
        public List<Node> children() {
            // The fields of an interval follow its string, and the type's span then covers both.
            return type.span().contains(operand.span())
                    ? Children.sorted(operand, type.modifiers())
                    : Children.sorted(operand, type);
        }
    }

    /** {@code operand COLLATE collation}. */
    record Collate(Span span, Expression operand, Name collation) implements Expression, Node.WithOperand {}

    /** {@code ROW(a, b)} or {@code (a, b)}. */
    record Row(Span span, List<Expression> fields) implements Expression {
        @Override
        public List<Node> children() {
            return Children.of(fields);
        }
    }

    /** {@code ARRAY[a, b]}, or an inner {@code [a, b]}, which cannot stand alone. */
    record Array(Span span, List<Expression> elements) implements Expression {
        @Override
        public List<Node> children() {
            return Children.of(elements);
        }
    }

    /**
     * A call of a function, aggregate or window function. SQL's {@code json_arrayagg} and {@code json_objectagg} are
     * calls too, since they aggregate, though the catalog has no routine of those names.
     *
     * @param arguments spans the parentheses
     * @param argumentNames for each argument the name before {@code =>}, or an empty string
     * @param orderBy inside the parentheses
     * @param filter spans {@code FILTER (WHERE ...)}
     */
    record Call(
            Span span,
            Name name,
            Clause<Expression> arguments,
            List<String> argumentNames,
            boolean star,
            boolean distinct,
            boolean variadic,
            Clause<SortItem> orderBy,
            Clause<SortItem> withinGroup,
            Clause<Expression> filter,
            @Nullable Window over)
            implements Expression {
        @Override
        public List<Node> children() {
            return Children.of(arguments, orderBy, withinGroup, filter, over);
        }
    }

    /**
     * Any other syntax. None of it is an aggregate, returns a set or is volatile, apart from what its operands are.
     *
     * @param keyword in lower case: {@code case}, {@code coalesce}, {@code nullif}, {@code extract}, {@code substring},
     *     {@code current_timestamp}, {@code current_user}, {@code grouping}, {@code subscript}, {@code at time zone},
     *     {@code is true}, {@code is not distinct from}, {@code not like}, {@code similar to}, {@code xmlelement} and
     *     so on; {@code default} in VALUES and SET; {@code current of} in WHERE; and {@code rollup}, {@code cube} and
     *     {@code grouping sets} in GROUP BY, where the empty grouping set is {@code grouping sets} with no operand
     * @param form its tokens with {@code ?} for each operand; equal forms with equal operands mean the same
     */
    record Special(Span span, String keyword, String form, List<Expression> operands)
            implements Expression, Node.WithOperands {}
}
