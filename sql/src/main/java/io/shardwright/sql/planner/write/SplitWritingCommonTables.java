package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.CommonTable;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Dml;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes each write in a WITH a step of its own. The {@code PlanBuilder} runs all reads first, so that none sees a write.
 *
 * <pre>
 * WITH gone AS (DELETE FROM a RETURNING x) INSERT INTO b SELECT x FROM gone
 *
 * 1: DELETE FROM a RETURNING x
 *    WITH gone AS (SELECT * FROM {1}) INSERT INTO b SELECT x FROM gone
 * </pre>
 */
public final class SplitWritingCommonTables {
    private SplitWritingCommonTables() {}

    public static int apply(Planning planning, Analysis analysis, boolean last) {
        Block root = analysis.root();
        Edits edits = new Edits(analysis.text);
        List<CommonTable> done = new ArrayList<>();
        List<Block> writes = new ArrayList<>();
        List<CommonTable> children = new ArrayList<>();
        for (CommonTable table : root.commonTables()) {
            Block body = table.body();
            Needs needs = analysis.partNeeds.of(body);
            boolean runsOnce = table.uses().size() > 1
                    && !table.isRecursive()
                    && (needs.has(Needs.Mark.UNREPEATABLE) || needs.changesRows());
            if (isAheadOfItsParents(analysis, table)) {
                if (!table.uses().isEmpty()) {
                    throw ChildrenFirst.refusal();
                }
                checkOrder(analysis, writes, body);
                children.add(table);
                edits.replace(table.definition().parenthesized(), "(SELECT)");
            } else if (body.isWrite() || runsOnce) {
                checkOrder(analysis, writes, body);
                int step = planning.part(standingAlone(analysis, body, done, edits));
                String rows = body.isWrite() && body.items().isEmpty()
                        ? "(SELECT)"
                        : "(" + NumberRows.rowsOf(planning, analysis, body, step) + ")";
                edits.replace(table.definition().parenthesized(), rows);
            }
            done.add(table);
        }
        checkOrder(analysis, writes, root);
        Supplier<Integer> rest = () -> planning.plan(edits.render(root.span()), last);
        List<String> withRoot = new ArrayList<>();
        for (CommonTable child : Lists.reverse(children)) {
            String sql = standingAlone(analysis, child.body(), done, edits);
            if (!withRoot.isEmpty() || ChildrenFirst.references(analysis, child.body(), root)) {
                withRoot.add(sql);
            } else {
                planning.builder.concatenate(planning.part(sql));
            }
        }
        return withRoot.isEmpty() ? rest.get() : ChildrenFirst.together(planning, withRoot, rest);
    }

    private static boolean isAheadOfItsParents(Analysis analysis, CommonTable table) {
        Block root = analysis.root();
        return Stream.concat(
                        root.commonTables().stream()
                                .dropWhile(other -> other != table)
                                .map(CommonTable::body),
                        Stream.of(root))
                .anyMatch(later -> ChildrenFirst.references(analysis, table.body(), later));
    }

    private static String standingAlone(Analysis analysis, Block body, List<CommonTable> done, Edits edits) {
        Set<CommonTable> used = analysis.prefix.usedBy(body);
        if (used.isEmpty()) {
            return body.sql();
        }
        boolean ownWith = body.with().isPresent();
        if (!done.containsAll(used) || (ownWith && body.isWrite())) {
            throw ShardwrightException.refusal(
                    "A write in WITH that spans nodes can use only the WITH queries before it, and none of its own.",
                    "Move the queries that it uses to the start of the outer WITH.");
        }
        String with = done.stream()
                .filter(used::contains)
                .map(table -> edits.render(table.definition().span()))
                .collect(joining(", ", done.get(0).keywords(), " "));
        return with + (ownWith ? "SELECT * FROM (" + body.sql() + ") AS " + analysis.names.relation() : body.sql());
    }

    /** A write looks for its rows where they are, so it would see what an earlier step did to them. */
    private static void checkOrder(Analysis analysis, List<Block> earlier, Block next) {
        Table table = tableOf(analysis, next);
        if (table == null) {
            return;
        }
        boolean looksForRows = !(next.core() instanceof Dml.Insert insert) || insert.onConflict() != null;
        for (Block write : looksForRows ? earlier : List.<Block>of()) {
            Table written = tableOf(analysis, write);
            if (written != null
                    && (written.equals(table)
                            ? mayMeet(analysis, write, next)
                            : cascades(analysis, write, written, table))) {
                throw ShardwrightException.refusal(
                        "The statement spans nodes and changes rows of " + table.name() + " twice, so that the second"
                                + " change would see the first.",
                        "Run the writes as separate statements in one transaction.");
            }
        }
        earlier.add(next);
    }

    static @Nullable Table tableOf(Analysis analysis, Block write) {
        return WriteTarget.of(write)
                .map(target -> analysis.context.schema().root(target.table()))
                .orElse(null);
    }

    private static boolean mayMeet(Analysis analysis, Block first, Block second) {
        return analysis.partNeeds.ofTarget(first).has(Effect.FEEDS)
                || !Collections.disjoint(nodes(analysis, first), nodes(analysis, second));
    }

    private static List<String> nodes(Analysis analysis, Block write) {
        Needs changes = analysis.partNeeds.ofTarget(write);
        return analysis.nodes(
                write.core() instanceof Dml.Insert
                        ? changes
                        : Needs.ofAll(List.of(changes, analysis.partNeeds.of(write.target()))));
    }

    /** Whether a foreign key acts on the second table as soon as the first is written, not at the statement's end. */
    private static boolean cascades(Analysis analysis, Block write, Table parent, Table child) {
        List<String> assigned = write.assignedColumns();
        boolean deletes = write.core() instanceof Dml.Delete || write.core() instanceof Dml.Merge;
        return analysis.context.withPartitions(child).stream()
                .flatMap(each -> each.foreignKeys().stream())
                .filter(key -> key.target().equals(parent.name()))
                .anyMatch(key -> deletes || !Collections.disjoint(assigned, key.targetColumns()));
    }
}
