package io.shardwright.sql.planner.analysis;

import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Numbers expressions so that two with one number mean the same, however they are spaced, bracketed or qualified. Two
 * with different numbers may still mean the same.
 */
public final class Fingerprints {
    private final Analysis analysis;
    private final Map<Object, Integer> numbers = new HashMap<>();
    private final IdentityHashMap<Node, Integer> known = new IdentityHashMap<>();

    public Fingerprints(Analysis analysis) {
        this.analysis = analysis;
    }

    public int of(Field field) {
        return number(field);
    }

    public int of(Node node) {
        Integer number = known.get(node);
        if (number == null) {
            Field field =
                    analysis.bindings.reference(node).map(Reference::field).orElse(null);
            number = number(field != null ? field : node instanceof Expression.Subquery ? node.span() : parts(node));
            known.put(node, number);
        }
        return number;
    }

    private int number(Object identity) {
        return numbers.computeIfAbsent(identity, unused -> numbers.size());
    }

    private List<Object> parts(Node node) {
        List<Object> parts = new ArrayList<>(List.of(node.getClass()));
        int done = node.span().start();
        for (Node child : node.children()) {
            addTokens(done, child.span().start(), parts);
            parts.add(of(child));
            done = Math.max(done, child.span().end());
        }
        addTokens(done, node.span().end(), parts);
        return parts;
    }

    private void addTokens(int start, int end, List<Object> parts) {
        Tokens tokens = Tokens.of(analysis.text.substring(start, Math.max(start, end)));
        for (int index = 0; index < tokens.size(); index++) {
            if (!tokens.is(index, "(") && !tokens.is(index, ")")) {
                parts.add(tokens.kind(index));
                parts.add(tokens.value(index));
            }
        }
    }
}
