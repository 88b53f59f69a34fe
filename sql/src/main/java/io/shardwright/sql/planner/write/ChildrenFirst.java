package io.shardwright.sql.planner.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.FreshNames;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Orders the inserts of one statement for its foreign keys.
 *
 * <p>One server checks foreign keys after all the writes of a statement, so a WITH may insert rows ahead of those that they
 * reference. Here each step is checked by itself, so such an INSERT must come later, or be part of the same step.
 */
final class ChildrenFirst {
    private ChildrenFirst() {}

    /** Whether the first inserts rows that may reference those which the second inserts. */
    static boolean references(Analysis analysis, Block child, Block parent) {
        if (!(child.core() instanceof Dml.Insert && parent.core() instanceof Dml.Insert)) {
            return false;
        }
        Table from = SplitWritingCommonTables.tableOf(analysis, child);
        Table to = SplitWritingCommonTables.tableOf(analysis, parent);
        return from != null
                && to != null
                && !from.equals(to)
                && from.foreignKeys().stream()
                        .anyMatch(key -> !key.deferrable() && key.target().equals(to.name()));
    }

    /** Plans an INSERT whose rows nothing uses, as a part of each node's statement for the last INSERT. */
    static int together(Planning planning, List<String> children, Supplier<Integer> parent) {
        PlanBuilder builder = planning.builder;
        List<PlanBuilder.Pending> inserts = new ArrayList<>();
        for (String child : children) {
            inserts.add(builder.remove(planning.part(child)));
        }
        PlanBuilder.Pending last = builder.remove(parent.get());
        Map<String, String> sqlByNode = new LinkedHashMap<>();
        for (String node : last.nodes()) {
            String own = requireNonNull(last.sqlByNode().get(node));
            List<String> others = inserts.stream()
                    .map(insert -> insert.sqlByNode().get(node))
                    .filter(Objects::nonNull)
                    .toList();
            sqlByNode.put(node, others.isEmpty() ? own : with(planning.analyse(own), others));
        }
        for (PlanBuilder.Pending insert : inserts) {
            if (insert.partition().isPresent() || last.partition().isPresent()) {
                throw refusal();
            }
            Map<String, String> elsewhere = Maps.filterKeys(insert.sqlByNode(), node -> !sqlByNode.containsKey(node));
            if (!elsewhere.isEmpty()) {
                builder.add(insert.placed(elsewhere, Optional.empty()).combining(Combine.CONCATENATE));
            }
        }
        return builder.add(last.placed(sqlByNode, Optional.empty()));
    }

    private static String with(Analysis last, List<String> inserts) {
        FreshNames names = last.names.avoiding(String.join(" ", inserts));
        String tables = inserts.stream()
                .map(sql -> names.relation() + " AS (" + sql + "\n)")
                .collect(joining(", "));
        Edits edits = new Edits(last.text);
        Span whole = last.root().span();
        return last.root()
                .with()
                .map(with -> {
                    edits.insert(with.span().end(), ", " + tables + " ");
                    return edits.render(whole);
                })
                .orElseGet(() -> "WITH " + tables + " " + last.text);
    }

    static ShardwrightException refusal() {
        return ShardwrightException.refusal(
                "The statement spans nodes, and inserts rows before those that they may reference.",
                "Insert the referenced rows first, in the WITH.");
    }
}
