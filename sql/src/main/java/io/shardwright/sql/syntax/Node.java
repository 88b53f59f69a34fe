package io.shardwright.sql.syntax;

import com.google.common.collect.Lists;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * A piece of a parsed statement. There is no printer: statements are rewritten by splicing their text at spans.
 *
 * <p>No tree is deeper than {@link #MAX_DEPTH}, so code may walk one by recursion. Records compare by structure and
 * position; to key a map by node, use identity.
 */
public interface Node {
    int MAX_DEPTH = 400;

    /** From the node's first token to its last, with any parentheses that only group it. */
    Span span();

    /** The nodes directly inside this one, in the order of the text. */
    List<Node> children();

    /** This node and all inside it, each before its children, in the order of the text. */
    default List<Node> descendants() {
        List<Node> found = new ArrayList<>();
        Deque<Node> pending = new ArrayDeque<>();
        pending.push(this);
        while (!pending.isEmpty()) {
            Node node = pending.pop();
            found.add(node);
            Lists.reverse(node.children()).forEach(pending::push);
        }
        return found;
    }

    /** The {@link #descendants} of one type. */
    default <T> List<T> findAll(Class<T> type) {
        return descendants().stream().filter(type::isInstance).map(type::cast).toList();
    }

    /** A node with no others inside it. */
    interface Leaf extends Node {
        @Override
        default List<Node> children() {
            return List.of();
        }
    }

    /** A node whose one child is its operand. */
    interface WithOperand extends Node {
        Node operand();

        @Override
        default List<Node> children() {
            return List.of(operand());
        }
    }

    /** A node whose children are its operands. */
    interface WithOperands extends Node {
        List<? extends Node> operands();

        @Override
        default List<Node> children() {
            return Children.of(operands());
        }
    }
}
