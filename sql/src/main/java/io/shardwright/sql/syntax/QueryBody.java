package io.shardwright.sql.syntax;

import java.util.List;

/** The part of a query between its WITH and its ORDER BY. A {@link Query} in parentheses is one too. */
public sealed interface QueryBody extends Node
        permits Query, QueryBody.Select, QueryBody.SetOperation, QueryBody.Values, QueryBody.WholeTable {
    /**
     * SELECT, up to and including WINDOW.
     *
     * @param distinct spans DISTINCT; has items for DISTINCT ON
     * @param items spans the items alone, of which there may be none
     * @param into present only inside a {@link Statement.CreateTableAs}
     */
    record Select(
            Span span,
            Clause<Expression> distinct,
            Clause<SelectItem> items,
            Clause<Name> into,
            Clause<FromItem> from,
            Clause<Expression> where,
            Clause<Expression> groupBy,
            Clause<Expression> having,
            Clause<Window> windows)
            implements QueryBody {
        @Override
        public List<Node> children() {
            return Children.of(distinct, items, from, where, groupBy, having, windows);
        }
    }

    /** A run of one set operator over two or more operands, applied from the left. */
    record SetOperation(Span span, SetOperator operator, boolean all, List<QueryBody> operands)
            implements QueryBody, Node.WithOperands {}

    /** The operator of a {@link SetOperation}. */
    enum SetOperator {
        UNION,
        INTERSECT,
        EXCEPT
    }

    /** {@code VALUES (...), (...)}. */
    record Values(Span span, List<ValuesRow> rows) implements QueryBody {
        @Override
        public List<Node> children() {
            return Children.of(rows);
        }
    }

    /** One row of VALUES, with its parentheses. */
    record ValuesRow(Span span, List<Expression> values) implements Node {
        @Override
        public List<Node> children() {
            return Children.of(values);
        }
    }

    /** {@code TABLE t}. */
    record WholeTable(Span span, FromItem.TableRef table) implements QueryBody {
        @Override
        public List<Node> children() {
            return List.of(table);
        }
    }
}
