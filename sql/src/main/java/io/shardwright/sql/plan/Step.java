package io.shardwright.sql.plan;

import java.util.List;
import java.util.Optional;

/**
 * One piece of SQL on each of some nodes, all in flight at once.
 *
 * @param reason why the step goes where it does, in words for {@code EXPLAIN (SHARDS)}
 * @param tasks at least one, and at most one for a node; all give the same columns
 * @param partition if present, each task sees only those rows of one input that its node owns
 * @param combine how the nodes' rows become the step's rows
 */
public record Step(String reason, Access access, List<Task> tasks, Optional<Partition> partition, Combine combine) {
    public Step {
        tasks = List.copyOf(tasks);
        if (tasks.isEmpty() || tasks.stream().map(Task::node).distinct().count() != tasks.size()) {
            throw new IllegalArgumentException("a step needs one task for each of its nodes");
        }
    }

    /** What the SQL of a step is, and what it may do to its nodes. */
    public enum Access {
        /** A query that changes nothing. It can stand in parentheses as a subquery. */
        READ,
        /** A query that locks rows or calls a function that writes. It can stand in parentheses as a subquery. */
        LOCKING_READ,
        /** An INSERT, UPDATE, DELETE or MERGE, or a query with one in its WITH. */
        WRITE
    }

    /** What one node runs. */
    public record Task(String node, SqlText sql) {}

    /**
     * Splits the rows of an earlier step by their shard key. A task whose node gets no row is skipped, unless all are.
     *
     * @param input the index of that step
     * @param keyColumns the zero-based columns of the input that hold the key's fields, each of exactly its key type
     */
    public record Partition(int input, String group, List<Integer> keyColumns) {
        public Partition {
            keyColumns = List.copyOf(keyColumns);
        }
    }
}
