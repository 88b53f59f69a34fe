package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Locks the rows of tables that are not together on their nodes, one table after another. The query itself locks the last,
 * and joins it to the latest versions of the other tables' rows, as one server does when it has had to wait.
 *
 * <pre>
 * SELECT a.x FROM a JOIN b ON b.id = a.b WHERE p FOR UPDATE
 *
 * 1: SELECT a.id FROM a JOIN b ON b.id = a.b WHERE p
 * 2: SELECT x, b FROM a WHERE id IN {1} FOR UPDATE
 *    SELECT a.x FROM {2} AS a JOIN b ON b.id = a.b WHERE p FOR UPDATE OF b
 * </pre>
 */
record LockApart(Planning planning, Analysis analysis, Block block, QueryBody.Select select) {
    /** Adds the steps for all tables but one, and gives the query that is left. Empty if that cannot be done. */
    static Optional<String> apply(Planning planning, Analysis analysis) {
        Block block = analysis.root();
        return block.select().flatMap(select -> new LockApart(planning, analysis, block, select).apply());
    }

    private Optional<String> apply() {
        List<Source> locked = LockRows.locked(analysis);
        List<Source> ahead = new ArrayList<>(locked);
        // Every node has a copy of these to lock.
        ahead.removeIf(source -> source.kind() == Source.Kind.TABLE
                && analysis.context.distribution(source.table()) instanceof Distribution.Reference);
        if (ahead.size() < 2
                || !isRepeatable()
                || locked.stream().anyMatch(source -> source.name().isEmpty() || source.isRenamed())) {
            return Optional.empty();
        }
        ahead.remove(
                ahead.stream().filter(source -> !canGoAhead(source)).findFirst().orElse(ahead.get(ahead.size() - 1)));
        if (!ahead.stream().allMatch(this::canGoAhead)) {
            return Optional.empty();
        }
        Map<Field, String> names = new HashMap<>();
        List<String> keys = new ArrayList<>();
        ahead.stream().flatMap(source -> primaryKey(source).stream()).forEach(field -> {
            String name = analysis.names.column();
            names.put(field, name);
            keys.add(field.sql() + " AS " + name);
        });
        int candidates = withinLimit(planning.part(analysis.withPrefix() + "SELECT " + String.join(", ", keys) + " "
                + select.from().span().through(select.where().span()).of(analysis.text)));
        Edits edits = new Edits(analysis.text);
        for (Source source : ahead) {
            String wanted = primaryKey(source).stream().map(names::get).collect(joining(", "));
            int rows = planning.part(lock(source, "SELECT " + wanted + " FROM " + analysis.rowsOf(candidates)));
            edits.replace(source.span(), Markers.rows(rows) + " AS " + Quoting.identifier(source.name()));
        }
        List<Source> left =
                locked.stream().filter(source -> !ahead.contains(source)).toList();
        block.locking().forEach(locking -> edits.replace(locking.span(), clause(locking, left)));
        return edits.result(analysis.bindings);
    }

    /** Whether FROM and WHERE give the same rows twice, and do nothing else. */
    private boolean isRepeatable() {
        Needs needs = Needs.ofAll(Stream.concat(
                        block.from().stream().map(analysis.partNeeds::of),
                        select.where().item().stream().map(analysis.partNeeds::in))
                .toList());
        return !needs.has(Needs.Mark.VOLATILE) && !needs.has(Needs.Mark.UNREPEATABLE) && !needs.changesRows();
    }

    private boolean canGoAhead(Source source) {
        return source.kind() == Source.Kind.TABLE
                && !source.isPositional()
                && source.table().primaryKey().isPresent()
                && source.references().stream().allMatch(LockApart::isPlain);
    }

    private static boolean isPlain(Reference reference) {
        return reference.field() != null
                && !reference.field().isSystem()
                && !(reference.node() instanceof Expression.ColumnRef column
                        && column.name().parts().size() > 2)
                && !(reference.node() instanceof Expression.Star star
                        && star.qualifier().size() > 1);
    }

    private static List<Field> primaryKey(Source source) {
        return source.table().primaryKey().map(UniqueIndex::columns).orElseThrow().stream()
                .map(source::field)
                .toList();
    }

    /** Which rows a LIMIT leaves depends on what the waits for their locks bring, so it must leave them all. */
    private int withinLimit(int candidates) {
        Optional<String> limit = block.limiting()
                .flatMap(query -> query.impliedOne()
                        ? Optional.of("1")
                        : query.limit().item().map(analysis::sql));
        return limit.map(most -> planning.builder.add(analysis.onHome(
                        "the rows to lock, unless they exceed the limit",
                        Step.Access.READ,
                        "SELECT * FROM " + analysis.rowsOf(candidates)
                                + " WHERE shardwright.is_within_limit((SELECT pg_catalog.count(*) FROM "
                                + analysis.rowsOf(candidates) + "), CAST(" + most + " AS pg_catalog.int8))")))
                .orElse(candidates);
    }

    private String lock(Source source, String keys) {
        List<Field> used = source.references().stream().map(Reference::field).toList();
        Stream<String> filters = ImpliedFilters.own(analysis, source).stream();
        String among = primaryKey(source).stream().map(Field::sql).collect(joining(", ", "(", ") IN (" + keys + ")"));
        return source.fields().stream()
                        .filter(used::contains)
                        .map(Field::sql)
                        .collect(joining(", ", "SELECT ", " FROM "))
                + analysis.sql(source.item())
                + Stream.concat(filters, Stream.of(among)).collect(joining(" AND ", " WHERE ", " "))
                + block.locking().stream()
                        .map(locking -> clause(locking, List.of(source)))
                        .collect(joining(" "));
    }

    /** The part of a locking clause that is about these sources, which may be nothing. */
    private static String clause(Query.Locking locking, List<Source> sources) {
        List<String> names =
                sources.stream().map(Source::name).filter(locking::appliesTo).toList();
        return names.isEmpty()
                ? ""
                : "FOR " + locking.strength() + " OF " + Quoting.identifiers(names)
                        + (locking.noWait() ? " NOWAIT" : locking.skipLocked() ? " SKIP LOCKED" : "");
    }
}
