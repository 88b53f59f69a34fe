package io.shardwright.sql.plan;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** A plan as people read it. Steps and columns count from 1. */
public final class PlanText {
    private PlanText() {}

    public static List<String> lines(Plan plan) {
        List<String> lines = new ArrayList<>();
        if (plan instanceof Plan.Deferred deferred && plan.usual().isEmpty()) {
            lines.add("Look up " + deferred.reason() + ", then plan the rest");
            lines(deferred.lookup()).forEach(line -> lines.add("  " + line));
            return lines;
        }
        List<Step> steps = plan.usual().orElseThrow().steps();
        for (int index = 0; index < steps.size(); index++) {
            Step step = steps.get(index);
            lines.add("Step " + (index + 1) + verb(step.access()) + step.reason());
            step.partition()
                    .ifPresent(partition -> lines.add("  each node gets its rows of step " + (partition.input() + 1)
                            + partition
                                    .parent()
                                    .map(parent -> ", by their parents in " + parent.table())
                                    .orElse(", by the key of group " + partition.group())));
            step.tasks().stream()
                    .collect(groupingBy(
                            task -> text(task.sql()), LinkedHashMap::new, mapping(Step.Task::node, joining(", "))))
                    .forEach((sql, nodes) -> lines.add("  " + nodes + ": " + sql));
            describe(step.combine(), lines);
        }
        return lines;
    }

    private static String verb(Step.Access access) {
        return switch (access) {
            case READ -> " reads: ";
            case LOCKING_READ -> " reads and locks: ";
            case WRITE -> " writes: ";
        };
    }

    private static String text(SqlText sql) {
        StringBuilder text = new StringBuilder();
        for (SqlText.Part part : sql.parts()) {
            if (part instanceof SqlText.Text plain) {
                text.append(plain.sql());
            } else {
                text.append(part instanceof SqlText.Rows rows ? "{step " + (rows.step() + 1) + "}" : "{now}");
            }
        }
        return text.toString().lines().map(String::strip).collect(joining(" "));
    }

    private static void describe(Combine combine, List<String> lines) {
        if (combine instanceof Combine.LockInOrder rule) {
            lines.add("  for each in turn: " + text(rule.lock()));
        }
        if (!(combine instanceof Combine.Merge merge)) {
            return;
        }
        List<String> actions = new ArrayList<>();
        if (!merge.order().isEmpty()) {
            actions.add(merge.order().stream()
                    .map(sort -> "column " + (sort.column() + 1) + (sort.descending() ? " descending" : ""))
                    .collect(joining(", ", "merges by ", "")));
        }
        if (merge.offset() > 0) {
            actions.add("skips " + merge.offset());
        }
        if (merge.limit() < Long.MAX_VALUE) {
            actions.add("stops after " + merge.limit());
        }
        if (!actions.isEmpty()) {
            lines.add("  the router " + String.join("; ", actions));
        }
    }
}
