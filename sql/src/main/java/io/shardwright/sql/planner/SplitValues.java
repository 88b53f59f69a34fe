package io.shardwright.sql.planner;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.Distribution;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.route.Condition;
import io.shardwright.sql.route.InsertedKeys;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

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
    static Optional<Draft.Pending> apply(Remainder remainder, Insertion insertion, Distribution.Sharded sharded) {
        Analysis analysis = remainder.analysis;
        boolean afterWrites = remainder.draft.hasWrites();
        List<String> nodes = new ArrayList<>();
        for (Set<String> candidates : nodesOfRows(analysis, insertion, sharded)) {
            if (candidates.size() != 1) {
                return Optional.empty();
            }
            nodes.add(candidates.iterator().next());
        }
        Block write = analysis.root();
        for (Block source : write.branches()) {
            if (!runsAnywhere(analysis, source, afterWrites)) {
                return Optional.empty();
            }
        }
        Edits edits = remainder.finish();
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
            Map<String, List<QueryBody.ValuesRow>> byNode = new HashMap<>();
            for (int index = 0; index < rows.size(); index++) {
                byNode.computeIfAbsent(nodes.get(index), node -> new ArrayList<>())
                        .add(rows.get(index));
            }
            for (String node : analysis.layout().inOrder(byNode.keySet())) {
                sqlByNode.put(
                        node,
                        byNode.getOrDefault(node, List.of()).stream()
                                .map(analysis::sql)
                                .collect(joining(", ", before, after)));
            }
        }
        boolean returns = ((Dml.Write) write.core()).returning().isPresent();
        return Optional.of(new Draft.Pending(
                "each row goes to the node of its key",
                Step.Access.WRITE,
                sqlByNode,
                Optional.empty(),
                returns && sqlByNode.size() > 1 ? new Combine.Interleave(nodes) : Combine.CONCATENATE));
    }

    /** The nodes that each row may belong on. */
    static List<Set<String>> nodesOfRows(Analysis analysis, Insertion insertion, Distribution.Sharded sharded) {
        List<Condition> rows = new InsertedKeys(analysis.bindings, analysis.survey.restrictions())
                .rows(insertion, sharded.placingColumns());
        return rows.stream()
                .map(row -> sharded.group().nodes(analysis.constants.resolve(row.placing(sharded))))
                .toList();
    }

    private static boolean runsAnywhere(Analysis analysis, Block values, boolean afterWrites) {
        for (Expression call : values.calls()) {
            if (!analysis.colocation.isReplicated(analysis.survey.own(call))) {
                return false;
            }
        }
        for (Block subquery : values.subqueries()) {
            Needs needs = analysis.survey.of(subquery);
            if (!analysis.colocation.isReplicated(needs) || (afterWrites && needs.readsTables())) {
                return false;
            }
        }
        return true;
    }
}
