package io.shardwright.sql.plan;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.prune.KeyCondition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What to ask a global index. Every row that can change the statement's result has an entry that passes all the tests.
 *
 * @param tests each a {@link KeyCondition.In} without NULL, or a {@link KeyCondition.Range}
 */
public record IndexQuery(GlobalIndex index, List<KeyCondition> tests) {
    /** With more values than this, the matches are on every node. */
    private static final int MOST_VALUES = 1_000;

    /** Empty unless the condition narrows the first term, without which a row may have no entry. */
    public static Optional<IndexQuery> of(GlobalIndex index, KeyCondition terms) {
        List<KeyCondition> tests = tests(terms, index.columns().size());
        boolean narrows = tests.stream()
                .anyMatch(test -> test instanceof KeyCondition.In in
                        ? in.field() == 0
                        : ((KeyCondition.Range) test).field() == 0
                                && index.options().ranged());
        return narrows ? Optional.of(new IndexQuery(index, tests)) : Optional.empty();
    }

    /** Tests that the condition implies. */
    private static List<KeyCondition> tests(KeyCondition condition, int fields) {
        if (condition instanceof KeyCondition.In in) {
            return in.values().size() > MOST_VALUES || in.values().contains(KeyValue.NULL) ? List.of() : List.of(in);
        } else if (condition instanceof KeyCondition.And and) {
            return and.terms().stream()
                    .flatMap(term -> tests(term, fields).stream())
                    .toList();
        } else if (condition instanceof KeyCondition.Or or) {
            List<List<KeyCondition>> branches = or.terms().stream()
                    .filter(term -> !term.equals(KeyCondition.NONE))
                    .map(term -> tests(term, fields))
                    .toList();
            return IntStream.range(0, fields)
                    .mapToObj(field -> union(branches, field))
                    .flatMap(Optional::stream)
                    .toList();
        }
        return List.of(condition);
    }

    /** The values that a field has in any branch, if each lists some. */
    private static Optional<KeyCondition> union(List<List<KeyCondition>> branches, int field) {
        List<KeyValue> all = new ArrayList<>();
        for (List<KeyCondition> branch : branches) {
            Optional<List<KeyValue>> values = values(branch, field);
            if (values.isEmpty() || all.size() + values.get().size() > MOST_VALUES) {
                return Optional.empty();
            }
            all.addAll(values.get());
        }
        return Optional.of(KeyCondition.in(field, all));
    }

    private static Optional<List<KeyValue>> values(List<KeyCondition> tests, int field) {
        for (KeyCondition test : tests) {
            if (test instanceof KeyCondition.In in && in.field() == field) {
                return Optional.of(in.values());
            }
        }
        return Optional.empty();
    }

    public KeyCondition condition() {
        return KeyCondition.and(tests);
    }

    /** Whether no more than one row can match, at any moment. */
    public boolean findsOneRow() {
        return index.unique()
                && IntStream.range(0, index.columns().size())
                        .allMatch(field -> values(tests, field)
                                .filter(values -> values.size() == 1)
                                .isPresent());
    }
}
