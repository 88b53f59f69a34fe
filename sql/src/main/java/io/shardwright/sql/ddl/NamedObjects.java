package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Span;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Statements of which routing needs little more than the names: mostly to tell whether they are temporary. */
final class NamedObjects {
    private NamedObjects() {}

    /** Whether the words that have been passed include TEMPORARY. */
    static boolean declaresTemporary(DdlPlanBuilder builder) {
        return IntStream.range(0, builder.in.index())
                .mapToObj(builder.in.tokens()::symbol)
                .anyMatch(word -> word.equals("temp") || word.equals("temporary"));
    }

    static boolean createsInTemporarySchema(DdlPlanBuilder builder, Name name) {
        return name.schema()
                .or(() -> builder.context.searchPath().stream().findFirst())
                .filter(Schema.TEMPORARY::equals)
                .isPresent();
    }

    /** Any object is temporary if it is in pg_temp, or depends on what is. */
    static void any(DdlPlanBuilder builder) {
        Tokens tokens = builder.in.tokens();
        if (tokens.indexes().anyMatch(i -> tokens.is(i, Schema.TEMPORARY) && tokens.is(i + 1, "."))) {
            builder.temporary();
        }
    }

    static void defineRelation(DdlPlanBuilder builder) {
        boolean temporary = declaresTemporary(builder);
        boolean create = builder.in.tokens().is(0, "create");
        builder.acceptIfExists();
        Name name = builder.in.qualifiedName();
        if (create ? temporary || createsInTemporarySchema(builder, name) : builder.context.isTemporary(name)) {
            builder.temporary();
        }
    }

    static void createView(DdlPlanBuilder builder) {
        defineRelation(builder);
        builder.in.skipPast("as");
        String query = builder.rest().replaceFirst("(?i)\\s*with\\s+((local|cascaded)\\s+)?check\\s+option$", "");
        if (TableFromQuery.temporarySource(builder.context, Parser.parse(query)).isPresent()) {
            builder.temporary();
        }
    }

    static void dropRelations(DdlPlanBuilder builder) {
        builder.acceptIfExists();
        List<Listed> relations = builder.in.list(() -> Listed.read(builder));
        leaveTemporaryToHome(builder, relations);
        DdlContext context = builder.context;
        List<Table> tables = relations.stream()
                .flatMap(listed -> context.table(listed.name()).stream())
                .toList();
        PlacingRules.checkDrop(builder, tables);
        for (Table table : tables) {
            Table root = context.schema().root(table);
            if (!tables.contains(root)
                    && !context.layout().indexesOf(root.name()).isEmpty()) {
                // DROP fires no trigger, so the partition's entries would stay in the table's global indexes.
                builder.firstRun("TRUNCATE " + table.name().sql());
            }
        }
    }

    /** A relation in a list, with its ONLY and its columns. */
    record Listed(Name name, Span span) {
        static Listed read(DdlPlanBuilder builder) {
            int start = builder.in.start();
            Name name = builder.relation();
            if (builder.in.at("(")) {
                builder.in.skip();
            }
            return new Listed(name, builder.in.spanFrom(start));
        }
    }

    static void leaveTemporaryToHome(DdlPlanBuilder builder, List<Listed> relations) {
        List<String> lasting = relations.stream()
                .filter(relation -> !builder.context.isTemporary(relation.name()))
                .map(relation -> relation.span().of(builder.sql))
                .toList();
        if (lasting.isEmpty()) {
            builder.temporary();
        } else if (lasting.size() < relations.size()) {
            Span list = relations
                    .get(0)
                    .span()
                    .through(relations.get(relations.size() - 1).span());
            builder.replaceOnOthers(list, " " + String.join(", ", lasting) + " ");
            builder.addEffects(Effects.of(Trait.TEMPORARY_OBJECTS));
        }
    }

    static void createStatistics(DdlPlanBuilder builder) {
        builder.in.skipPast("from");
        builder.target();
    }

    static void createSchema(DdlPlanBuilder builder) {
        Tokens tokens = builder.in.tokens();
        for (int index = builder.in.index(); index < tokens.size(); index++) {
            if (tokens.is(index, "references") || tokens.is(index, "inherits") || tokens.is(index, "partition")) {
                Effects effects = builder.context.effects(builder.rest());
                effects.distributed(builder.context.layout()).stream()
                        .findFirst()
                        .ifPresent(table -> {
                            throw refusal(
                                    "The objects inside this CREATE SCHEMA may depend on " + table
                                            + ", which is on many nodes.",
                                    "Create the schema, and then each object with a statement of its own.");
                        });
                return;
            }
        }
    }

    /** A cascade from a domain or collation takes columns with it. */
    static void dropKeyDependency(DdlPlanBuilder builder, String command) {
        any(builder);
        builder.acceptIfExists();
        List<Name> names = builder.in.list(builder.in::dottedName);
        if (!builder.in.at("cascade")) {
            return;
        }
        Set<String> dropped = names.stream().map(Name::simple).collect(Collectors.toSet());
        boolean schemas = command.equals("DROP SCHEMA");
        builder.context.layout().shardedTables().forEach((name, sharded) -> {
            boolean loses = !(schemas && dropped.contains(name.schema()))
                    && sharded.tokenColumns().stream()
                            .flatMap(key ->
                                    builder.context.schema().table(name).flatMap(table -> table.column(key)).stream())
                            .flatMap(key ->
                                    Stream.concat(Stream.of(key.type()), key.collation().map(Collation::name).stream()))
                            .map(Tokens::of)
                            .anyMatch(used -> dropped.contains(used.value(used.size() - (schemas ? 3 : 1))));
            if (loses) {
                throw refusal(
                        command + " ... CASCADE would drop a column of the shard key of " + name + ".",
                        "Drop the table first, or keep what its key depends on.");
            }
        });
    }

    /** COMMENT and SECURITY LABEL, which no router needs to know of. */
    static void describe(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        builder.keepsSchema();
        in.skipPast("on");
        if (in.accept("database")) {
            database(builder);
        } else if (in.accept("large", "object")) {
            largeObject(builder);
        } else if (in.accept("column")) {
            List<String> parts = in.qualifiedName().parts();
            Name table = new Name(in.spanFrom(0), parts.subList(0, Math.max(1, parts.size() - 1)));
            if (builder.context.isTemporary(table)) {
                builder.temporary();
            }
        } else if (in.acceptAny("table", "view", "sequence")
                || (in.skipTo("on") && in.accept("on") && !in.at("domain"))) {
            builder.target();
        } else {
            any(builder);
        }
    }

    static void largeObject(DdlPlanBuilder builder) {
        builder.homeOnly();
        builder.keepsSchema();
    }

    static void alterDatabase(DdlPlanBuilder builder) {
        database(builder);
        if (builder.in.at("rename") || builder.in.skipTo("tablespace", "allow_connections")) {
            throw refusal(
                    "This ALTER DATABASE would cut the routers off from the nodes.",
                    "Stop the routers, and run it on each node directly.");
        }
    }

    /** Reads the name of a database, which must be the cluster's. */
    static void database(DdlPlanBuilder builder) {
        Name name = builder.in.simpleName();
        if (!name.simple().equals(builder.context.database())) {
            throw refusal(
                    "The database %s is not the cluster's, which is %s.".formatted(name, builder.context.database()),
                    "Run the statement on that database's server directly.");
        }
        builder.replaceDatabaseOnOthers(name.span());
    }
}
