package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.ReferenceLocks;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Locks reference rows on every node, where foreign keys and share locks meet them, before the query itself runs. A query
 * that joins them to sharded rows can then run on those rows' nodes.
 *
 * <pre>
 * SELECT * FROM t JOIN r ON r.id = t.r WHERE p FOR UPDATE
 *
 * 1: SELECT DISTINCT r.id FROM t JOIN r ON r.id = t.r WHERE p
 * 2: SELECT FROM r WHERE id IN {1} ORDER BY id FOR UPDATE
 *    SELECT * FROM t JOIN r ON r.id = t.r WHERE p FOR UPDATE OF t FOR SHARE OF r
 * </pre>
 */
final class LockReferenceRows {
    private LockReferenceRows() {}

    /** Adds the first two steps, and gives the query that is left. Empty if it can stay as it is. */
    static Optional<String> apply(Planning planning, Analysis analysis) {
        Block block = analysis.root();
        List<Source> reference = ReferenceLocks.of(block, analysis.context);
        if (reference.isEmpty()) {
            return Optional.empty();
        }
        Query.Locking locking = block.locking().get(0);
        List<Source> locked = LockRows.locked(analysis);
        List<Source> others = new ArrayList<>(locked);
        others.removeAll(reference);
        boolean plain = block.locking().size() == 1
                && block.select().isPresent()
                && !analysis.needs().has(Needs.Mark.VOLATILE)
                && locked.stream()
                        .noneMatch(source -> source.isRenamed() || source.name().isEmpty())
                && reference.stream()
                        .allMatch(source -> source.table().primaryKey().isPresent());
        if (!plain) {
            return Optional.empty();
        }
        String waiting = locking.noWait() ? " NOWAIT" : "";
        Table first = reference.get(0).table();
        List<String> nodes =
                planning.rights(first, first, analysis.layout().home()).spansNodes()
                        ? analysis.layout().nodes()
                        : List.of(analysis.layout().home());
        reference.forEach(source -> lock(planning, analysis, source, nodes, " FOR " + locking.strength() + waiting));
        if (others.stream()
                .allMatch(source -> analysis.partNeeds.of(source).accesses().isEmpty())) {
            return Optional.empty();
        }
        Edits edits = new Edits(analysis.text);
        edits.replace(
                locking.span(),
                "FOR " + locking.strength() + " OF " + names(others) + waiting + " FOR SHARE OF " + names(reference)
                        + waiting);
        return edits.result(analysis.bindings);
    }

    private static String names(List<Source> sources) {
        return Quoting.identifiers(sources.stream().map(Source::name).toList());
    }

    private static void lock(Planning planning, Analysis analysis, Source source, List<String> nodes, String lock) {
        List<String> key = source.table().primaryKey().orElseThrow().columns();
        int keys = planning.part(keys(analysis, source, key));
        planning.builder.add(PlanBuilder.Pending.of(
                        "the rows of " + source.name() + ", in each copy",
                        Step.Access.LOCKING_READ,
                        nodes,
                        "SELECT true FROM " + source.table().name().sql() + " WHERE (" + Quoting.identifiers(key)
                                + ") IN (SELECT * FROM " + analysis.rowsOf(keys)
                                + ") ORDER BY " + Quoting.identifiers(key) + lock)
                .taking(Step.Turns.BACK_OFF));
    }

    /** A query for the keys of the source's rows that the query needs. */
    private static String keys(Analysis analysis, Source source, List<String> key) {
        Block block = analysis.root();
        QueryBody.Select select = block.select().orElseThrow();
        List<String> columns =
                key.stream().map(column -> source.field(column).sql()).toList();
        if (!block.isLimited()) {
            return analysis.withPrefix() + "SELECT DISTINCT "
                    + String.join(", ", columns) + " " + select.from().span().of(analysis.text) + " "
                    + select.where().span().of(analysis.text);
        }
        List<String> names = analysis.names.columns(key.size());
        Edits edits = new Edits(analysis.text);
        edits.insert(
                select.items().span().end(),
                IntStream.range(0, key.size())
                        .mapToObj(index -> columns.get(index) + " AS " + names.get(index))
                        .collect(joining(", ", block.items().isEmpty() ? " " : ", ", " ")));
        edits.replace(block.locking().get(0).span(), "");
        return "SELECT DISTINCT " + String.join(", ", names) + " FROM (" + edits.render(block.span()) + "\n) AS "
                + analysis.names.relation();
    }
}
