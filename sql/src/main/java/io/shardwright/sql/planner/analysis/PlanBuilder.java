package io.shardwright.sql.planner.analysis;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Maps;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.plan.Step;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The steps of a plan in the making. Their SQL has {@link Markers}, with steps numbered in the order of their adding. */
public final class PlanBuilder {
    /** A step whose SQL is still text. See {@link Step} for its parts. */
    public record Pending(
            String reason,
            Step.Access access,
            Map<String, String> sqlByNode,
            Optional<Step.Partition> partition,
            Combine combine,
            boolean sharesSnapshot,
            Step.Turns turns,
            Optional<String> movedRows) {

        public static Pending of(String reason, Step.Access access, List<String> nodes, String sql) {
            return of(reason, access, Maps.toMap(nodes, node -> sql));
        }

        public static Pending of(String reason, Step.Access access, Map<String, String> sqlByNode) {
            return new Pending(
                    reason,
                    access,
                    sqlByNode,
                    Optional.empty(),
                    Combine.CONCATENATE,
                    false,
                    Step.Turns.AT_ONCE,
                    Optional.empty());
        }

        public List<String> nodes() {
            return List.copyOf(sqlByNode.keySet());
        }

        public String anySql() {
            return sqlByNode.values().iterator().next();
        }

        public Pending running(String sql) {
            return placed(Maps.toMap(nodes(), node -> sql), partition);
        }

        public Pending combining(Combine other) {
            return new Pending(reason, access, sqlByNode, partition, other, sharesSnapshot, turns, movedRows);
        }

        public Pending inSnapshot() {
            return new Pending(reason, access, sqlByNode, partition, combine, true, turns, movedRows);
        }

        public Pending taking(Step.Turns other) {
            return new Pending(reason, access, sqlByNode, partition, combine, sharesSnapshot, other, movedRows);
        }

        public Pending watching(Optional<String> check) {
            return new Pending(reason, access, sqlByNode, partition, combine, sharesSnapshot, turns, check);
        }

        public Pending partitionedAs(Pending other) {
            return placed(sqlByNode, other.partition);
        }

        public Pending placed(Map<String, String> tasks, Optional<Step.Partition> split) {
            return new Pending(reason, access, tasks, split, combine, sharesSnapshot, turns, movedRows);
        }

        /** Any node of the group may get rows, if only those with a NULL key. */
        public Pending partitioning(int input, Layout layout, Group group, List<Integer> keyColumns) {
            return partitioning(layout, new Step.Partition(input, group.name(), keyColumns));
        }

        public Pending partitioning(Layout layout, Step.Partition split) {
            List<String> nodes =
                    layout.inOrder(layout.group(split.group()).map().nodes());
            return placed(Maps.toMap(nodes, node -> anySql()), Optional.of(split));
        }

        /** Whether it is a query that can run along with others of its kind, before all other steps. */
        boolean isPlainRead() {
            return access == Step.Access.READ && combine instanceof Combine.Merge && inputs().isEmpty();
        }

        List<Integer> inputs() {
            return sqlByNode.values().stream()
                    .distinct()
                    .flatMap(sql -> Markers.stepsIn(sql).stream())
                    .toList();
        }
    }

    /** When a step runs. Reads go before writes, so that a statement does not see its own changes. */
    private enum Phase {
        SNAPSHOT,
        BEFORE_WRITES,
        WRITES,
        LAST
    }

    private final List<Pending> steps = new ArrayList<>();

    public int add(Pending step) {
        steps.add(step);
        return steps.size() - 1;
    }

    public Pending get(int step) {
        return steps.get(step);
    }

    /** Takes back the step that was added last. */
    public Pending remove(int step) {
        checkArgument(step == steps.size() - 1);
        return steps.remove(step);
    }

    /** Has a step give its rows one node after another, unsorted. */
    public void concatenate(int step) {
        steps.set(step, steps.get(step).combining(Combine.CONCATENATE));
    }

    public int size() {
        return steps.size();
    }

    /** Forgets all but the first steps. */
    public void truncate(int size) {
        steps.subList(size, steps.size()).clear();
    }

    public boolean hasWrites() {
        return steps.stream().anyMatch(step -> step.access() == Step.Access.WRITE);
    }

    /**
     * The plan whose answer is that of the step added last.
     *
     * @param scheduling is applied to each query that does not run with the leading reads
     */
    public Plan.Steps finish(UnaryOperator<Pending> scheduling) {
        List<Phase> phases = new ArrayList<>();
        for (Pending step : steps) {
            List<Integer> inputs = step.inputs();
            if (phases.size() == steps.size() - 1) {
                phases.add(Phase.LAST);
            } else if (step.access() == Step.Access.WRITE
                    || inputs.stream().anyMatch(input -> phases.get(input) == Phase.WRITES)) {
                phases.add(Phase.WRITES);
            } else {
                phases.add(step.isPlainRead() ? Phase.SNAPSHOT : Phase.BEFORE_WRITES);
            }
        }
        for (int index = 0; index < steps.size(); index++) {
            Pending step = steps.get(index);
            boolean leads = step.isPlainRead() && (phases.get(index) == Phase.SNAPSHOT || steps.size() == 1);
            if (!leads && step.access() != Step.Access.WRITE) {
                steps.set(index, scheduling.apply(step));
            }
        }
        List<Integer> order = IntStream.range(0, steps.size())
                .boxed()
                .sorted(Comparator.comparing(phases::get))
                .toList();
        return new Plan.Steps(order.stream()
                .map(index -> finish(steps.get(index), order::indexOf))
                .toList());
    }

    private static Step finish(Pending step, IntUnaryOperator renumber) {
        List<Step.Task> tasks = new ArrayList<>();
        step.sqlByNode().forEach((node, sql) -> tasks.add(new Step.Task(node, Markers.resolve(sql, renumber))));
        Optional<Step.Partition> partition =
                step.partition().map(split -> split.withInput(renumber.applyAsInt(split.input())));
        Combine combine = step.combine() instanceof Combine.LockInOrder rule
                ? new Combine.LockInOrder(
                        renumbered(rule.lock(), renumber), rule.candidate(), rule.directions(), rule.withTies())
                : step.combine();
        Optional<SqlText> movedRows = step.movedRows().map(sql -> Markers.resolve(sql, renumber));
        return new Step(
                step.reason(),
                step.access(),
                tasks,
                partition,
                combine,
                new Step.Concurrency(step.sharesSnapshot(), step.turns(), movedRows));
    }

    private static SqlText renumbered(SqlText sql, IntUnaryOperator renumber) {
        return new SqlText(sql.parts().stream()
                .map(part ->
                        part instanceof SqlText.Rows rows ? new SqlText.Rows(renumber.applyAsInt(rows.step())) : part)
                .toList());
    }
}
