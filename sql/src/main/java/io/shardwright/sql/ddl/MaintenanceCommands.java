package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.ForeignKeyReach;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Name;
import java.util.List;

/** Commands that work on tables' contents and leave their definitions alone. */
final class MaintenanceCommands {
    private MaintenanceCommands() {}

    static void truncate(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        DdlContext context = builder.context;
        in.accept("table");
        List<NamedObjects.Listed> tables = in.list(() -> NamedObjects.Listed.read(builder));
        NamedObjects.leaveTemporaryToHome(builder, tables);
        boolean mayLeaveHome = in.tokens().is(in.tokens().size() - 1, "cascade")
                && ForeignKeyReach.beyondNode(context.schema(), context.layout()).stream()
                        .anyMatch(key -> !context.layout().shardedTables().containsKey(key.parent()))
                && tables.stream().noneMatch(table -> context.isTemporary(table.name()));
        if (!mayLeaveHome
                && tables.stream().noneMatch(table -> context.isDistributed(table.name()))
                && tables.stream().allMatch(table -> context.table(table.name()).isPresent())) {
            builder.homeOnly();
            builder.keepsSchema();
            tables.forEach(table ->
                    AttachedCode.truncate(builder, context.table(table.name()).orElseThrow()));
            return;
        } else if (!in.at("restart", "identity")) {
            // A restart undoes the sequences' fences, which are renewed when the schema changes.
            builder.keepsSchema();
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

    static void vacuumOrAnalyze(DdlPlanBuilder builder, boolean vacuum) {
        Cursor in = builder.in;
        builder.keepsSchema();
        if (vacuum) {
            builder.outsideTransaction();
        }
        while (in.atAny("(", "full", "freeze", "verbose", "analyze", "analyse")) {
            in.skip();
        }
        if (!in.atEnd()) {
            NamedObjects.leaveTemporaryToHome(builder, in.list(() -> NamedObjects.Listed.read(builder)));
        }
    }

    static void cluster(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        builder.keepsSchema();
        while (in.atAny("(", "verbose")) {
            in.skip();
        }
        if (in.peek(1).equals("on")) {
            in.next();
            in.next();
        }
        if (in.atEnd() || isPartitioned(builder, builder.target())) {
            builder.outsideTransaction();
        }
    }

    static void reindex(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        builder.keepsSchema();
        boolean concurrently = in.tokens().indexes().anyMatch(i -> in.tokens().is(i, "concurrently"));
        if (in.at("(")) {
            in.skip();
        }
        String kind = in.expectAny("index", "table", "schema", "database", "system");
        in.accept("concurrently");
        boolean single = kind.equals("index") || (kind.equals("table") && !isPartitioned(builder, builder.target()));
        if (concurrently || !single) {
            builder.outsideTransaction();
        }
    }

    private static boolean isPartitioned(DdlPlanBuilder builder, Name name) {
        return builder.context
                .table(name)
                .filter(table -> table.kind() == Table.Kind.PARTITIONED)
                .isPresent();
    }

    /** A materialized view holds rows on the home node only, as an unsharded table does. */
    static void refresh(DdlPlanBuilder builder) {
        builder.in.accept("concurrently");
        Name name = builder.in.qualifiedName();
        builder.homeOnly();
        builder.keepsSchema();
        if (!builder.in.at("with", "no", "data")) {
            builder.context
                    .table(name)
                    .flatMap(Table::view)
                    .map(view -> builder.context.effects(view.definition()))
                    .ifPresent(effects -> {
                        TableFromQuery.checkMaterializedView(builder.context, name, effects);
                        builder.addEffects(effects);
                    });
        }
    }
}
