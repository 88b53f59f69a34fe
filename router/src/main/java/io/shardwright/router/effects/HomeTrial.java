package io.shardwright.router.effects;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.plan.PlanningContext;
import java.util.List;
import java.util.function.Supplier;

/**
 * Runs code that cannot be analysed on the home node, and proves afterwards that it has used no sharded table.
 *
 * <p>A session counts its scans and writes of each table and index, and no rollback takes those back, so they show even
 * what an exception handler has undone. Its locks show DDL and LOCK. The code runs in a savepoint, since an error that
 * comes of missing rows must be told from one that a single server would raise too.
 */
public record HomeTrial(PlanningContext context, NodeConnection home) {
    private static final String SAVEPOINT = "SAVEPOINT shardwright_trial";

    /** A parallel worker's scans count in its own session. */
    private static final String WITHOUT_WORKERS = """
            SELECT pg_catalog.current_setting('max_parallel_workers'), pg_catalog.set_config('max_parallel_workers', '0', true)""";

    private static final String WITH_WORKERS = """
            SELECT pg_catalog.set_config('max_parallel_workers', $1, true)
            WHERE pg_catalog.current_setting('max_parallel_workers') = '0'""";

    /** A cursor can read its tables later, or may have read them earlier. */
    private static final String USES = """
            WITH held AS MATERIALIZED (SELECT relation, mode FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid())
            SELECT c.oid::pg_catalog.regclass,
                   (SELECT pg_catalog.sum(pg_catalog.pg_stat_get_xact_numscans(part) + pg_catalog.pg_stat_get_xact_tuples_returned(part)
                               + pg_catalog.pg_stat_get_xact_tuples_fetched(part) + pg_catalog.pg_stat_get_xact_tuples_inserted(part)
                               + pg_catalog.pg_stat_get_xact_tuples_updated(part) + pg_catalog.pg_stat_get_xact_tuples_deleted(part))
                    FROM (SELECT c.oid UNION ALL SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = c.oid) parts (part)),
                   ARRAY(SELECT mode FROM held WHERE relation = c.oid ORDER BY mode),
                   c.oid IN (SELECT relation FROM held) AND EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE name <> '')
            FROM pg_catalog.json_array_elements($1::pg_catalog.json) listed
            JOIN pg_catalog.pg_namespace n ON n.nspname = (listed ->> 0)::pg_catalog.name
            JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = (listed ->> 1)::pg_catalog.name
            ORDER BY c.oid""";

    /** The triggers that may have been left for the commit, with their tables. */
    private static final String DEFERRED = """
            SELECT n.nspname, c.relname, t.tgname
            FROM pg_catalog.pg_trigger t JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE t.tgdeferrable AND NOT t.tgisinternal AND c.oid IN (
                SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND mode = 'RowExclusiveLock')""";

    private static final String REMEDY = "Write its queries in the statement itself or, if it touches only the rows of"
            + " one key, declare it under functions in the design.";

    /** The caller must hold back what the code gives until this returns. */
    public <T> T run(Supplier<T> code) {
        if (context.layout().nodes().size() == 1
                || context.layout().shardedTables().isEmpty()) {
            return code.get();
        }
        List<Row> before = uses();
        home.prefix(SAVEPOINT);
        String workers = home.select(WITHOUT_WORKERS).get(0).string(0);
        T result;
        try {
            result = code.get();
        } catch (SqlError e) {
            throw explain(e, before);
        }
        home.prefix(WITH_WORKERS, Value.text(workers));
        home.prefix("RELEASE " + SAVEPOINT);
        requireSame(before, uses());
        refuseDeferredCode();
        return result;
    }

    private RuntimeException explain(SqlError failure, List<Row> before) {
        if (failure.is(SqlState.INVALID_CURSOR_NAME)) {
            return ShardwrightException.refusal(
                    "code that cannot be analysed has asked for a cursor that the home node does not have",
                    "Fetch from the cursor in a statement of its own.");
        }
        try {
            if (!home.isBroken() && !failure.is(SqlState.QUERY_CANCELED)) {
                home.abandon();
                home.run("ROLLBACK TO " + SAVEPOINT);
                requireSame(before, uses());
            }
        } catch (SqlError later) {
            failure.addSuppressed(later);
        }
        return failure;
    }

    private List<Row> uses() {
        List<List<String>> names = context.schema().tables().stream()
                .filter(this::isSharded)
                .map(table -> List.of(table.name().schema(), table.name().name()))
                .toList();
        return home.select(USES, Value.text(Json.MAPPER.valueToTree(names).toString()));
    }

    private boolean isSharded(Table table) {
        return context.distribution(table) instanceof Distribution.Sharded;
    }

    private static void requireSame(List<Row> before, List<Row> after) {
        for (int index = 0; index < before.size(); index++) {
            if (index >= after.size()
                    || !before.get(index).texts().equals(after.get(index).texts())
                    || after.get(index).isTrue(3)) {
                throw ShardwrightException.refusal(
                        "code that cannot be analysed has used the sharded table "
                                + before.get(index).string(0) + ", of which it saw only the home node's rows",
                        REMEDY);
            }
        }
    }

    private void refuseDeferredCode() {
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        for (Row row : home.select(DEFERRED)) {
            context
                    .schema()
                    .table(new TableName(row.string(0), row.string(1)))
                    .filter(table -> !isSharded(table))
                    .stream()
                    .flatMap(table -> table.triggers().stream())
                    .filter(trigger -> trigger.name().equals(row.string(2))
                            && context.layout()
                                    .localFunction(trigger.function())
                                    .isEmpty())
                    .map(analysis::trigger)
                    .filter(effects -> effects.isOpaque()
                            || effects.tables().stream()
                                    .anyMatch(context.layout().shardedTables()::containsKey))
                    .findFirst()
                    .ifPresent(effects -> {
                        throw ShardwrightException.refusal(
                                "the deferrable trigger " + row.string(2) + " may use a sharded table at the commit",
                                "Make it NOT DEFERRABLE, or declare its function under functions in the design.");
                    });
        }
    }
}
