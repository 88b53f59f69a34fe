package io.shardwright.sql.parser;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Span;

/** Checks and pictures of syntax trees. */
final class Trees {
    private Trees() {}

    /** Children lie inside their parent, in order, and every span starts and ends with a token. */
    static void assertSpansNest(String sql, Node root) {
        Tokens tokens = Tokens.of(sql);
        for (Node node : root.descendants()) {
            Span span = node.span();
            int position = span.start();
            for (Node child : node.children()) {
                assertThat(child.span().start()).as(sql).isGreaterThanOrEqualTo(position);
                position = child.span().end();
            }
            assertThat(position).as(sql).isLessThanOrEqualTo(span.end());
            assertThat(tokens.start(tokens.indexAt(span.start()))).as(sql).isEqualTo(span.start());
            assertThat(tokens.end(tokens.indexAt(span.end()) - 1)).as(sql).isEqualTo(span.end());
        }
    }

    /** The text with parentheses around every operation and set operation, which spells out how it was read. */
    static String parenthesized(String sql, Node node) {
        StringBuilder text = new StringBuilder();
        int position = node.span().start();
        for (Node child : node.children()) {
            text.append(sql, position, child.span().start()).append(parenthesized(sql, child));
            position = child.span().end();
        }
        text.append(sql, position, node.span().end());
        return isOperation(node) ? "(" + text + ")" : text.toString();
    }

    private static boolean isOperation(Node node) {
        return node instanceof Expression.Operation
                || node instanceof Expression.Logical
                || node instanceof Expression.IsNull
                || node instanceof Expression.Between
                || node instanceof Expression.InList
                || node instanceof Expression.Quantified
                || node instanceof Expression.Subquery
                || node instanceof Expression.Cast
                || node instanceof Expression.Collate
                || node instanceof QueryBody.SetOperation
                || (node instanceof Expression.Special special
                        && special.keyword().matches("(is|at|not|similar) .*|i?like"));
    }
}
