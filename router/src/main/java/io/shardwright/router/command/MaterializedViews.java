package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Json;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.ddl.DdlPlan;
import io.shardwright.sql.ddl.ViewRefresh;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.plan.PlanningContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Fills materialized views over sharded tables, as {@code views.sql} describes. PostgreSQL's own REFRESH stores the rows.
 */
record MaterializedViews(Transaction transaction, Settings settings, SchemaView schema, Executor executor, Ddl ddl) {

    /** Runs a plan as the client's statement. */
    interface Ddl {
        Outcome run(DdlPlan plan);
    }

    /** It keeps a second refresh from reading its rows before the first has stored its own. */
    private static final String LOCK = """
            SELECT current_user = $2::pg_catalog.name,
                   pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended('shardwright.rows ' || $1, 0))""";

    private static final String SUPPLY = "SELECT pg_catalog.set_config('shardwright.rows', $1, true) IS NULL";

    /** The view must exist by now. */
    Outcome run(Request request, ViewRefresh refresh) {
        boolean remade = StandIns.queryOfFillable(definition(refresh)).isEmpty();
        Table view = view(refresh);
        NodeConnection home = transaction.joinForSchema(transaction.home(), true);
        if (!home.select(LOCK, Value.text(view.name().sql()), Value.text(view.owner()))
                .get(0)
                .isTrue(0)) {
            throw ShardwrightException.refusal(
                    "the query of " + view.name()
                            + " uses sharded tables, so it would run as the client and not as its owner",
                    "Run SET ROLE " + Quoting.identifier(view.owner()) + " first.");
        }
        if (remade) {
            // Another client may have done so while this one waited.
            String sql =
                    "SELECT shardwright.make_fillable(%1$s) WHERE pg_catalog.pg_get_viewdef(%1$s::pg_catalog.regclass) NOT LIKE '%%shardwright_query%%'"
                            .formatted(Quoting.literal(view.name().sql()));
            ddl.run(new DdlPlan(
                    List.of(), sql, Optional.of(sql), List.of(), Optional.empty(), false, true, Effects.NONE));
        }
        if (!refresh.withData()) {
            return new Outcome.Done("CREATE MATERIALIZED VIEW");
        }
        List<String> rows =
                rows(request, StandIns.queryOfFillable(definition(refresh)).orElseThrow());
        String plain = "REFRESH MATERIALIZED VIEW " + view.name().sql();
        transaction.join(transaction.home()).select(SUPPLY, Value.text("[" + String.join(",", rows) + "]"));
        boolean created = refresh.creation().isPresent();
        // Only a plain refresh shows its rows to the snapshots from before the view was made anew.
        List<String> after = remade && !created ? List.of(plain) : List.of();
        Outcome outcome = ddl.run(new DdlPlan(
                List.of(),
                created ? plain : request.sql().text(),
                Optional.empty(),
                after,
                Optional.empty(),
                false,
                false,
                Effects.NONE));
        transaction.join(transaction.home()).select(SUPPLY, Value.text(""));
        return created ? new Outcome.Done("SELECT " + rows.size()) : outcome;
    }

    private Table view(ViewRefresh refresh) {
        PlanningContext context = schema.refresh();
        return context.schema()
                .table(refresh.view().schema().orElse(null), refresh.view().simple(), context.searchPath())
                .filter(table -> table.kind() == Table.Kind.MATERIALIZED_VIEW)
                .orElseThrow(() -> ShardwrightException.refusal(
                        "another relation hides the materialized view " + refresh.view(),
                        "Give its name with its schema."));
    }

    private String definition(ViewRefresh refresh) {
        return view(refresh).view().orElseThrow().definition();
    }

    /** Each as a JSON array of texts. */
    private List<String> rows(Request request, String query) {
        if (!settings.textIsExact()) {
            throw ShardwrightException.refusal(
                    "the rows of a materialized view over sharded tables travel as text, which these settings would change",
                    "Set DateStyle to ISO, and extra_float_digits to at least 1.");
        }
        List<String> rows = new ArrayList<>();
        try (GatherBudget.Account budget = executor.openBudget()) {
            executor.select(request, query, Formats.TEXT, row -> {
                rows.add(Json.write(row.texts()));
                budget.spend(row.length());
            });
        }
        return rows;
    }
}
