package io.shardwright.router.command;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.text.Quoting;
import io.shardwright.router.wire.Field;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.plan.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Turns the plan of a query into the plan of a cursor for it. */
final class CursorPlans {
    private CursorPlans() {}

    /** Whether the rows are simply those of some text on each node. */
    static boolean canStayOnNodes(List<Step> steps) {
        Step step = steps.get(0);
        return steps.size() == 1
                && step.combine().equals(Combine.CONCATENATE)
                && step.tasks().stream().allMatch(CursorPlans::hasNoGaps);
    }

    static boolean hasNoGaps(Step.Task task) {
        return task.sql().parts().stream().allMatch(SqlText.Text.class::isInstance);
    }

    /** The SQL of a task that has no gaps. */
    static String text(Step.Task task) {
        return task.sql().parts().stream()
                .map(part -> ((SqlText.Text) part).sql())
                .collect(joining());
    }

    /**
     * Makes the home node declare a cursor over the plan's rows, doing there what the router would do to combine them.
     *
     * @param head the DECLARE statement up to its query
     */
    static List<Step> declareOnHome(String head, List<Step> plan, List<Field> columns, String home) {
        List<Step> steps = new ArrayList<>(plan);
        Step last = steps.remove(steps.size() - 1);
        Combine.Merge merge = (Combine.Merge) last.combine();
        List<SqlText.Part> parts = new ArrayList<>();
        parts.add(new SqlText.Text(head
                + IntStream.range(0, columns.size())
                        .mapToObj(i -> "c" + i + " AS "
                                + Quoting.identifier(columns.get(i).name()))
                        .collect(joining(", ", "SELECT ", " FROM "))));
        if (last.tasks().size() == 1
                && last.tasks().get(0).node().equals(home)
                && last.concurrency().equals(Step.Concurrency.NONE)) {
            parts.add(new SqlText.Text("("));
            parts.addAll(last.tasks().get(0).sql().parts());
            parts.add(new SqlText.Text("\n)"));
        } else {
            parts.add(new SqlText.Rows(steps.size()));
            steps.add(new Step(
                    last.reason(),
                    last.access(),
                    last.tasks(),
                    last.partition(),
                    Combine.CONCATENATE,
                    last.concurrency()));
        }
        parts.add(new SqlText.Text(" cursor_rows" + aliases(columns.size() + merge.hiddenColumns()) + tail(merge)));
        Step.Task declare = new Step.Task(home, new SqlText(parts));
        steps.add(new Step(
                "the cursor",
                last.access(),
                List.of(declare),
                Optional.empty(),
                Combine.CONCATENATE,
                Step.Concurrency.NONE));
        return steps;
    }

    private static String aliases(int count) {
        return count == 0
                ? ""
                : IntStream.range(0, count).mapToObj(i -> "c" + i).collect(joining(", ", " (", ")"));
    }

    private static String tail(Combine.Merge merge) {
        String order = merge.order().stream()
                .map(sort -> "cursor_rows.c" + sort.column() + (sort.descending() ? " DESC" : "")
                        + (sort.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"))
                .collect(joining(", "));
        return (order.isEmpty() ? "" : " ORDER BY " + order)
                + (merge.limit() == Long.MAX_VALUE ? "" : " LIMIT " + merge.limit())
                + (merge.offset() == 0 ? "" : " OFFSET " + merge.offset());
    }
}
