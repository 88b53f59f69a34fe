package io.shardwright.sql.planner;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Lets a query lock sharded rows together with the reference rows that they join. Those are locked on the home node,
 * where their writers and other such queries meet. The share lock on their copies waits for a commit that has yet to
 * reach a copy.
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

    /** Adds the first two steps, and gives the query that is left. Empty if the query is not of this kind. */
    static Optional<String> apply(Planning planning, Analysis analysis) {
        Block block = analysis.root();
        Query.Locking locking = block.locking().get(0);
        List<Source> locked = block.sources().stream()
                .filter(source -> LockRows.isLocked(analysis, source))
                .toList();
        List<Source> reference =
                locked.stream().filter(source -> isReference(analysis, source)).toList();
        List<Source> others = new ArrayList<>(locked);
        others.removeAll(reference);
        boolean plain = block.locking().size() == 1
                && locking.strength().endsWith("update")
                && !locking.skipLocked()
                && !analysis.needs().has(Needs.Mark.VOLATILE)
                && locked.stream()
                        .noneMatch(source -> source.isRenamed() || source.name().isEmpty())
                && reference.stream()
                        .allMatch(source -> source.table().primaryKey().isPresent());
        if (!plain
                || reference.isEmpty()
                || others.stream()
                        .allMatch(
                                source -> analysis.survey.of(source).accesses().isEmpty())) {
            return Optional.empty();
        }
        String waiting = locking.noWait() ? " NOWAIT" : "";
        reference.forEach(source -> lockOnHome(planning, analysis, source, " FOR " + locking.strength() + waiting));
        Edits edits = new Edits(analysis.text);
        edits.replace(
                locking.span(),
                "FOR " + locking.strength() + " OF " + names(others) + waiting + " FOR SHARE OF " + names(reference)
                        + waiting);
        return edits.result(analysis.bindings);
    }

    private static boolean isReference(Analysis analysis, Source source) {
        return source.kind() == Source.Kind.TABLE
                && analysis.layout().distribution(analysis.context.schema(), source.table())
                        instanceof Distribution.Reference;
    }

    private static String names(List<Source> sources) {
        return Quoting.identifiers(sources.stream().map(Source::name).toList());
    }

    private static void lockOnHome(Planning planning, Analysis analysis, Source source, String lock) {
        Block block = analysis.root();
        QueryBody.Select select = block.select().orElseThrow();
        List<String> key = source.table().primaryKey().orElseThrow().columns();
        String columns = key.stream()
                .map(column -> Quoting.identifier(source.name()) + "."
                        + Quoting.identifier(source.field(column).name()))
                .collect(joining(", "));
        int keys =
                planning.part(block.with().map(with -> analysis.sql(with) + " ").orElse("") + "SELECT DISTINCT "
                        + columns + " " + select.from().span().of(analysis.text) + " "
                        + select.where().span().of(analysis.text));
        planning.draft.add(Draft.Pending.of(
                "the rows of " + source.name() + ", on the home node",
                Step.Access.LOCKING_READ,
                List.of(analysis.layout().home()),
                "SELECT true FROM " + source.table().name().sql() + " WHERE (" + Quoting.identifiers(key)
                        + ") IN (SELECT * FROM " + Markers.rows(keys) + " AS " + analysis.names.relation()
                        + ") ORDER BY " + Quoting.identifiers(key) + lock));
    }
}
