package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.route.Needs;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes the query by which a step learns that a row which it meant to lock has gone to another node. */
public final class MovedRowsCheck {
    private static final String ANY = String.valueOf(Long.MAX_VALUE);

    private MovedRowsCheck() {}

    /** For a step that cannot tell how many rows it should have found. Empty unless the table is sharded. */
    public static Optional<String> ofAny(Analysis analysis, Table table) {
        return query(analysis, List.of(table), ANY);
    }

    /** Empty unless the query waits for locks on sharded rows. */
    public static Optional<String> of(Analysis query) {
        List<Block> waiting = query.bindings.blocks().stream()
                .filter(block -> block.locking().stream().anyMatch(locking -> !locking.skipLocked()))
                .toList();
        Block root = query.root();
        String count = ANY;
        if (waiting.equals(List.of(root)) && !root.isLimited() && !query.needs().has(Needs.Mark.VOLATILE)) {
            Edits edits = new Edits(query.text);
            root.locking().forEach(locking -> edits.replace(locking.span(), ""));
            count = "(SELECT pg_catalog.count(*) FROM (" + edits.render(root.span()) + "\n) AS "
                    + query.names.relation() + ")";
        }
        List<Table> locked = waiting.stream()
                .flatMap(block -> block.sources().stream())
                .filter(source -> LockRows.isLocked(query, source))
                .flatMap(MovedRowsCheck::tablesUnder)
                .toList();
        return query(query, locked, count);
    }

    private static Stream<Table> tablesUnder(Source source) {
        Block body = source.body();
        if (body != null && source.commonTable() == null) {
            return body.sources().stream().flatMap(MovedRowsCheck::tablesUnder);
        }
        return source.kind() == Source.Kind.TABLE ? Stream.of(source.table()) : Stream.empty();
    }

    /** It has as many rows as are fetched, and looks for departures anew for each. */
    private static Optional<String> query(Analysis analysis, List<Table> tables, String count) {
        Schema schema = analysis.context.schema();
        String names = tables.stream()
                .filter(table -> analysis.layout().distribution(schema, table) instanceof Distribution.Sharded)
                .map(table -> Quoting.literal(schema.root(table).name().name()))
                .distinct()
                .collect(joining(", "));
        return names.isEmpty()
                ? Optional.empty()
                : Optional.of("SELECT CASE WHEN shardwright.rows_left(pg_catalog.pg_current_snapshot(), CAST(ARRAY["
                        + names
                        + "] AS pg_catalog.name[])) THEN " + count
                        + " END FROM " + Step.ENDLESS + " AS " + analysis.names.relation());
    }
}
