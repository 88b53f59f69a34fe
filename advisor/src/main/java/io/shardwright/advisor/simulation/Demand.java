package io.shardwright.advisor.simulation;

import io.shardwright.advisor.workload.Transaction;
import io.shardwright.core.schema.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Work to simulate: statements, and the transactions that some of their runs belong to. */
public record Demand(List<Query> queries, List<Batch> transactions) {
    /** A transaction with its steps looked up. It is compared by identity, to key caches. */
    public static final class Batch {
        private final Transaction transaction;
        private final List<Query> steps;
        private final Map<Transaction.Use, Integer> sharedValues = new HashMap<>();

        Batch(Transaction transaction, List<Query> steps) {
            this.transaction = transaction;
            this.steps = steps;
            for (int value = 0; value < transaction.sameValues().size(); value++) {
                for (Transaction.Use use : transaction.sameValues().get(value)) {
                    sharedValues.put(use, value);
                }
            }
        }

        public Transaction transaction() {
            return transaction;
        }

        public List<Query> steps() {
            return steps;
        }

        public Optional<Query> step(int pattern) {
            return steps.stream().filter(step -> step.pattern().id() == pattern).findFirst();
        }

        /**
         * Names the value that a step compares a field with, so that equal names mean equal values. If the input shows
         * nothing of the values, a transaction is taken to keep to one, except that two writes of one table differ.
         */
        Object valueOf(int step, Use use, String field) {
            if (transaction.sameValues().isEmpty() && transaction.runs().isEmpty()) {
                return steps.subList(0, use.writes() ? step : 0).stream()
                        .flatMap(earlier -> earlier.uses().stream())
                        .filter(other -> other.writes() && other.table().equals(use.table()))
                        .count();
            }
            Transaction.Use named =
                    new Transaction.Use(steps.get(step).pattern().id(), use.position(), field);
            return Objects.requireNonNullElse(sharedValues.get(named), List.of(step, named));
        }
    }

    /** The part that uses a table. */
    Demand on(TableName table) {
        return new Demand(
                queries.stream().filter(query -> uses(query, table)).toList(),
                transactions.stream()
                        .filter(batch -> batch.steps().stream().anyMatch(step -> uses(step, table)))
                        .toList());
    }

    private static boolean uses(Query query, TableName table) {
        for (Use use : query.uses()) {
            if (use.table().equals(table)) {
                return true;
            }
        }
        return false;
    }

    /** The statements that a report counts: the real ones, if there are any. */
    public List<Query> counted() {
        List<Query> real = queries.stream().filter(query -> !query.assumed()).toList();
        return real.isEmpty() ? queries : real;
    }
}
