package io.shardwright.sql.planner.write;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.RowProbe;
import io.shardwright.sql.route.Arbiters;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Sends each row of an INSERT's VALUES to the node of its key.
 *
 * <pre>
 * INSERT INTO t VALUES (1), (2), (3)
 *
 * node1: INSERT INTO t VALUES (1), (3)
 * node2: INSERT INTO t VALUES (2)
 * </pre>
 */
final class SplitValues {
    private SplitValues() {}

    /** Empty if a key is not known, or a value cannot be computed on its row's node. */
    static Optional<PlanBuilder.Pending> apply(Remainder remainder, Insertion insertion, Distribution.Sharded sharded) {
        Analysis analysis = remainder.analysis;
        List<String> nodes = new ArrayList<>();
        for (Set<String> candidates : nodesOfRows(analysis, insertion, sharded)) {
            if (candidates.size() != 1) {
                return sharded.parent().isPresent() ? Optional.empty() : unsplit(analysis);
            }
            nodes.add(candidates.iterator().next());
        }
        Block write = analysis.root();
        if (!write.branches().stream().allMatch(source -> runsAnywhere(analysis, source))) {
            return unsplit(analysis);
        }
        Edits edits = remainder.finish();
        boolean numbered =
                NumberRows.canNumber(write) && nodes.stream().distinct().count() > 1;
        if (numbered) {
            number(analysis, insertion, sharded, edits);
        }
        Map<String, String> sqlByNode = new LinkedHashMap<>();
        if (write.branches().isEmpty()) {
            sqlByNode.put(nodes.get(0), edits.render(write.span()));
        } else {
            List<QueryBody.ValuesRow> rows =
                    ((QueryBody.Values) write.branches().get(0).core()).rows();
            String before = edits.render(
                    new Span(write.span().start(), rows.get(0).span().start()));
            String after = edits.render(new Span(
                    rows.get(rows.size() - 1).span().end(), write.span().end()));
            ListMultimap<String, String> byNode = ArrayListMultimap.create();
            for (int index = 0; index < rows.size(); index++) {
                byNode.put(nodes.get(index), edits.render(rows.get(index).span()));
            }
            String ending = numbered ? NumberRows.returning(after) : after;
            for (String node : analysis.layout().inOrder(byNode.keySet())) {
                sqlByNode.put(node, before + String.join(", ", byNode.get(node)) + ending);
            }
        }
        PlanBuilder.Pending step =
                PlanBuilder.Pending.of("each row goes to the node of its key", Step.Access.WRITE, sqlByNode);
        return Optional.of(numbered ? step.combining(NumberRows.merging(write)) : step);
    }

    private static Optional<PlanBuilder.Pending> unsplit(Analysis analysis) {
        if (!analysis.constants.arguments().rowNodes().isEmpty()) {
            throw Arbiters.refusal();
        }
        return Optional.empty();
    }

    /** Rows that go to different nodes have a key column in their list, and that is certain to be evaluated. */
    private static void number(Analysis analysis, Insertion insertion, Distribution.Sharded sharded, Edits edits) {
        Column key = insertion.placingColumns(sharded).stream()
                .filter(column -> insertion.valuePosition(column) >= 0)
                .findFirst()
                .orElseThrow();
        for (int index = 0; index < insertion.rows().size(); index++) {
            Expression value = insertion.rows().get(index).get(insertion.valuePosition(key));
            edits.replace(
                    value.span(),
                    "CASE WHEN " + NumberRows.noting(String.valueOf(index)) + " THEN "
                            + PartitionInsert.value(analysis, insertion, key, value) + " END");
        }
    }

    /** The nodes that each row may belong on. */
    static List<Set<String>> nodesOfRows(Analysis analysis, Insertion insertion, Distribution.Sharded sharded) {
        InsertedKeys keys = new InsertedKeys(analysis.bindings, analysis.partNeeds.restrictions());
        List<ColumnCondition> rows = keys.rows(insertion, sharded.placingColumns());
        Optional<RowProbe> parents = RowProbe.of(insertion, sharded, keys, analysis.context);
        Map<Integer, String> given = analysis.constants.arguments().rowNodes();
        return IntStream.range(0, rows.size())
                .mapToObj(row -> given.containsKey(row)
                        ? Set.of(given.get(row))
                        : parents.flatMap(all -> all.row(row).nodes(sharded.group(), analysis.constants))
                                .orElseGet(() -> sharded.group()
                                        .nodes(analysis.constants.resolve(
                                                rows.get(row).placing(sharded)))))
                .toList();
    }

    private static boolean runsAnywhere(Analysis analysis, Block values) {
        return values.calls().stream().map(analysis.partNeeds::own).allMatch(analysis.colocation::isReplicated)
                && values.subqueries().stream()
                        .allMatch(subquery -> isSameEverywhere(analysis, analysis.partNeeds.of(subquery)));
    }

    /** Nodes that each read a reference table would do so at different moments. */
    static boolean isSameEverywhere(Analysis analysis, Needs needs) {
        return analysis.colocation.isReplicated(needs) && !needs.readsTables();
    }
}
