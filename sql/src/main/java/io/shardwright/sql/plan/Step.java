package io.shardwright.sql.plan;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One piece of SQL on each of some nodes.
 *
 * @param reason why the step goes where it does, in words for {@code EXPLAIN (SHARDS)}
 * @param tasks at least one, and at most one for a node; all give the same columns
 * @param partition if present, each task sees only those rows of one input that its node owns
 * @param combine how the nodes' rows become the step's rows
 */
public record Step(
        String reason,
        Access access,
        List<Task> tasks,
        Optional<Partition> partition,
        Combine combine,
        Concurrency concurrency) {
    /** A subquery with as many rows as are fetched. Its bound is hidden, or PostgreSQL would plan for all of them. */
    public static final String ENDLESS =
            "(SELECT pg_catalog.generate_series(1, (SELECT 2147483647)) AS shardwright_turn)";

    public Step {
        tasks = List.copyOf(tasks);
        if (tasks.isEmpty() || tasks.stream().map(Task::node).distinct().count() != tasks.size()) {
            throw new IllegalArgumentException("a step needs one task for each of its nodes");
        }
    }

    /** The earlier steps whose rows it uses. */
    public List<Integer> inputs() {
        Stream<SqlText> texts = tasks.stream().map(Task::sql);
        return (combine instanceof Combine.LockInOrder rule ? Stream.concat(texts, Stream.of(rule.lock())) : texts)
                .flatMap(sql -> sql.parts().stream())
                .flatMap(part -> part instanceof SqlText.Rows rows ? Stream.of(rows.step()) : Stream.empty())
                .distinct()
                .toList();
    }

    /**
     * How a step stays right beside other transactions.
     *
     * @param sharesSnapshot whether it is a query that reads tables, and so takes its snapshot with the leading reads
     * @param movedRows a query for each node, in that snapshot, whose rows are fetched after the step has run there. Each
     *     is NULL unless a row of a locked table has left the node since; then it is the least number of rows that the
     *     step must have given for none of its own to be among those
     */
    public record Concurrency(boolean sharesSnapshot, Turns turns, Optional<SqlText> movedRows) {
        public static final Concurrency NONE = new Concurrency(false, Turns.AT_ONCE, Optional.empty());
    }

    /** When each node runs its task. */
    public enum Turns {
        AT_ONCE,
        /** One after another, so that two such steps meet at their first common node. */
        BY_NODE,
        /** As by node, but it gives up its locks on all other nodes before it waits for long on one. */
        BACK_OFF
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
     * @param parent if present, those columns hold a reference to these instead, and each row goes to its parent's node
     * @param rowNodes by their positions, the rows that go to other nodes
     */
    public record Partition(
            int input,
            String group,
            List<Integer> keyColumns,
            Optional<IdColumns> parent,
            Map<Integer, String> rowNodes) {
        public Partition(int input, String group, List<Integer> keyColumns) {
            this(input, group, keyColumns, Optional.empty(), Map.of());
        }

        public Partition withInput(int other) {
            return new Partition(other, group, keyColumns, parent, rowNodes);
        }

        public Partition {
            keyColumns = List.copyOf(keyColumns);
        }
    }
}
