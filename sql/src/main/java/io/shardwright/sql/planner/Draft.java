package io.shardwright.sql.planner;

import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.Step;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** The steps of a plan in the making. Their SQL has {@link Markers}, with steps numbered in the order of their adding. */
final class Draft {
    /** A step whose SQL is still text. */
    record Pending(
            String reason,
            Step.Access access,
            Map<String, String> sqlByNode,
            Optional<Step.Partition> partition,
            Combine combine) {

        static Pending of(String reason, Step.Access access, List<String> nodes, String sql) {
            Map<String, String> sqlByNode = new LinkedHashMap<>();
            nodes.forEach(node -> sqlByNode.put(node, sql));
            return new Pending(reason, access, sqlByNode, Optional.empty(), Combine.CONCATENATE);
        }

        Pending combining(Combine other) {
            return new Pending(reason, access, sqlByNode, partition, other);
        }

        /** Any node of the group may get rows, if only those with a NULL key. */
        Pending partitioning(int input, Layout layout, Group group, List<Integer> keyColumns) {
            Map<String, String> everywhere = new LinkedHashMap<>();
            layout.inOrder(group.map().nodes())
                    .forEach(node ->
                            everywhere.put(node, sqlByNode.values().iterator().next()));
            return new Pending(
                    reason,
                    access,
                    everywhere,
                    Optional.of(new Step.Partition(input, group.name(), keyColumns)),
                    combine);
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

    int add(Pending step) {
        steps.add(step);
        return steps.size() - 1;
    }

    int size() {
        return steps.size();
    }

    /** Forgets all but the first steps. */
    void truncate(int size) {
        steps.subList(size, steps.size()).clear();
    }

    boolean hasWrites() {
        return steps.stream().anyMatch(step -> step.access() == Step.Access.WRITE);
    }

    /** The plan whose answer is that of the step added last. */
    Plan.Steps finish() {
        List<Phase> phases = new ArrayList<>();
        for (Pending step : steps) {
            List<Integer> inputs = step.inputs();
            if (phases.size() == steps.size() - 1) {
                phases.add(Phase.LAST);
            } else if (step.access() == Step.Access.WRITE
                    || inputs.stream().anyMatch(input -> phases.get(input) == Phase.WRITES)) {
                phases.add(Phase.WRITES);
            } else {
                phases.add(
                        step.access() == Step.Access.READ && inputs.isEmpty() ? Phase.SNAPSHOT : Phase.BEFORE_WRITES);
            }
        }
        List<Integer> order = IntStream.range(0, steps.size())
                .boxed()
                .sorted(Comparator.comparing(phases::get))
                .toList();
        int[] numbers = new int[steps.size()];
        for (int index = 0; index < order.size(); index++) {
            numbers[order.get(index)] = index;
        }
        return new Plan.Steps(
                order.stream().map(index -> finish(steps.get(index), numbers)).toList());
    }

    private static Step finish(Pending step, int[] numbers) {
        List<Step.Task> tasks = new ArrayList<>();
        step.sqlByNode()
                .forEach((node, sql) -> tasks.add(new Step.Task(node, Markers.resolve(sql, input -> numbers[input]))));
        Optional<Step.Partition> partition = step.partition()
                .map(split -> new Step.Partition(numbers[split.input()], split.group(), split.keyColumns()));
        return new Step(step.reason(), step.access(), tasks, partition, step.combine());
    }
}
