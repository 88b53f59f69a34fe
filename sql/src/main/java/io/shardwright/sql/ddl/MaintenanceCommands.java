package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Name;
import java.util.List;
import java.util.stream.IntStream;

/** Commands that work on tables' contents and leave their definitions alone. */
final class MaintenanceCommands {
    private MaintenanceCommands() {}

    static void truncate(DdlPlanBuilder draft) {
        Cursor in = draft.in;
        DdlContext context = draft.context;
        in.accept("table");
        List<NamedObjects.Listed> tables = in.list(() -> NamedObjects.Listed.read(draft));
        NamedObjects.leaveTemporaryToHome(draft, tables);
        // No distributed table points at an unsharded one, so a cascade from those stays among them.
        if (tables.stream().noneMatch(table -> context.isDistributed(table.name()))
                && tables.stream().allMatch(table -> context.table(table.name()).isPresent())) {
            draft.homeOnly();
            draft.keepsSchema();
            tables.forEach(table ->
                    AttachedCode.truncate(draft, context.table(table.name()).orElseThrow()));
            return;
        } else if (!in.at("restart", "identity")) {
            // A restart undoes the sequences' fences, which are renewed when the schema changes.
            draft.keepsSchema();
        }
        for (NamedObjects.Listed listed : tables) {
            context.table(listed.name())
                    .map(table -> CodeAnalysis.of(context.schema()).writing(table, Trigger.Event.TRUNCATE))
                    .filter(effects -> !effects.writes().isEmpty())
                    .ifPresent(effects -> {
                        throw refusal(
                                "Truncating " + listed.name()
                                        + " would fire a trigger that writes, once on every node.",
                                "Truncate unsharded tables in a statement of their own, or use DELETE.");
                    });
        }
    }

    static void vacuumOrAnalyze(DdlPlanBuilder draft, boolean vacuum) {
        Cursor in = draft.in;
        draft.keepsSchema();
        if (vacuum) {
            draft.outsideTransaction();
        }
        while (in.atAny("(", "full", "freeze", "verbose", "analyze", "analyse")) {
            in.skip();
        }
        if (!in.atEnd()) {
            NamedObjects.leaveTemporaryToHome(draft, in.list(() -> NamedObjects.Listed.read(draft)));
        }
    }

    static void cluster(DdlPlanBuilder draft) {
        Cursor in = draft.in;
        draft.keepsSchema();
        while (in.atAny("(", "verbose")) {
            in.skip();
        }
        if (in.peek(1).equals("on")) {
            in.next();
            in.next();
        }
        if (in.atEnd() || isPartitioned(draft, draft.target())) {
            draft.outsideTransaction();
        }
    }

    static void reindex(DdlPlanBuilder draft) {
        Cursor in = draft.in;
        draft.keepsSchema();
        boolean concurrently =
                IntStream.range(0, in.tokens().size()).anyMatch(i -> in.tokens().is(i, "concurrently"));
        if (in.at("(")) {
            in.skip();
        }
        String kind = in.expectAny("index", "table", "schema", "database", "system");
        in.accept("concurrently");
        boolean single = kind.equals("index") || (kind.equals("table") && !isPartitioned(draft, draft.target()));
        if (concurrently || !single) {
            draft.outsideTransaction();
        }
    }

    private static boolean isPartitioned(DdlPlanBuilder draft, Name name) {
        return draft.context
                .table(name)
                .filter(table -> table.kind() == Table.Kind.PARTITIONED)
                .isPresent();
    }

    /** A materialized view holds rows on the home node only, as an unsharded table does. */
    static void refresh(DdlPlanBuilder draft) {
        draft.in.accept("concurrently");
        Name name = draft.in.qualifiedName();
        draft.homeOnly();
        draft.keepsSchema();
        if (!draft.in.at("with", "no", "data")) {
            draft.context
                    .table(name)
                    .flatMap(Table::view)
                    .map(view -> draft.context.effects(view.definition()))
                    .ifPresent(effects -> {
                        TableFromQuery.checkMaterializedView(draft.context, name, effects);
                        draft.addEffects(effects);
                    });
        }
    }
}
