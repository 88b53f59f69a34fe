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
    static boolean declaresTemporary(DdlPlanBuilder draft) {
        return IntStream.range(0, draft.in.index())
                .mapToObj(draft.in.tokens()::symbol)
                .anyMatch(word -> word.equals("temp") || word.equals("temporary"));
    }

    static boolean createsInTemporarySchema(DdlPlanBuilder draft, Name name) {
        return name.schema()
                .or(() -> draft.context.searchPath().stream().findFirst())
                .filter(Schema.TEMPORARY::equals)
                .isPresent();
    }

    /** Any object is temporary if it is in pg_temp, or depends on what is. */
    static void any(DdlPlanBuilder draft) {
        Tokens tokens = draft.in.tokens();
        if (IntStream.range(0, tokens.size()).anyMatch(i -> tokens.is(i, Schema.TEMPORARY) && tokens.is(i + 1, "."))) {
            draft.temporary();
        }
    }

    static void defineRelation(DdlPlanBuilder draft) {
        boolean temporary = declaresTemporary(draft);
        boolean create = draft.in.tokens().is(0, "create");
        draft.acceptIfExists();
        Name name = draft.in.qualifiedName();
        if (create ? temporary || createsInTemporarySchema(draft, name) : draft.context.isTemporary(name)) {
            draft.temporary();
        }
    }

    static void createView(DdlPlanBuilder draft) {
        defineRelation(draft);
        draft.in.skipTo("as");
        draft.in.expect("as");
        String query = draft.rest().replaceFirst("(?i)\\s*with\\s+((local|cascaded)\\s+)?check\\s+option$", "");
        if (TableFromQuery.temporarySource(draft.context, Parser.parse(query)).isPresent()) {
            draft.temporary();
        }
    }

    static void dropRelations(DdlPlanBuilder draft) {
        draft.acceptIfExists();
        List<Listed> relations = draft.in.list(() -> Listed.read(draft));
        leaveTemporaryToHome(draft, relations);
        DdlContext context = draft.context;
        List<Table> tables = relations.stream()
                .flatMap(listed -> context.table(listed.name()).stream())
                .toList();
        for (Table table : tables) {
            Table root = context.schema().root(table);
            if (!tables.contains(root)
                    && !context.layout().indexesOf(root.name()).isEmpty()) {
                // DROP fires no trigger, so the partition's entries would stay in the table's global indexes.
                draft.firstRun("TRUNCATE " + table.name().sql());
            }
        }
    }

    /** A relation in a list, with its ONLY and its columns. */
    record Listed(Name name, Span span) {
        static Listed read(DdlPlanBuilder draft) {
            int start = draft.in.start();
            Name name = draft.relation();
            if (draft.in.at("(")) {
                draft.in.skip();
            }
            return new Listed(name, draft.in.spanFrom(start));
        }
    }

    static void leaveTemporaryToHome(DdlPlanBuilder draft, List<Listed> relations) {
        List<String> lasting = relations.stream()
                .filter(relation -> !draft.context.isTemporary(relation.name()))
                .map(relation -> relation.span().of(draft.sql))
                .toList();
        if (lasting.isEmpty()) {
            draft.temporary();
        } else if (lasting.size() < relations.size()) {
            Span list = relations
                    .get(0)
                    .span()
                    .through(relations.get(relations.size() - 1).span());
            draft.replaceOnOthers(list, " " + String.join(", ", lasting) + " ");
            draft.addEffects(Effects.of(Trait.TEMPORARY_OBJECTS));
        }
    }

    static void createStatistics(DdlPlanBuilder draft) {
        draft.in.skipTo("from");
        draft.in.expect("from");
        draft.target();
    }

    static void createSchema(DdlPlanBuilder draft) {
        Tokens tokens = draft.in.tokens();
        for (int index = draft.in.index(); index < tokens.size(); index++) {
            if (tokens.is(index, "references") || tokens.is(index, "inherits") || tokens.is(index, "partition")) {
                Effects effects = draft.context.effects(draft.rest());
                effects.distributed(draft.context.layout()).stream().findFirst().ifPresent(table -> {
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
    static void dropKeyDependency(DdlPlanBuilder draft, String command) {
        any(draft);
        draft.acceptIfExists();
        List<Name> names = draft.in.list(draft.in::dottedName);
        if (!draft.in.at("cascade")) {
            return;
        }
        Set<String> dropped = names.stream().map(Name::simple).collect(Collectors.toSet());
        boolean schemas = command.equals("DROP SCHEMA");
        draft.context.layout().shardedTables().forEach((name, sharded) -> {
            boolean loses = !(schemas && dropped.contains(name.schema()))
                    && sharded.tokenColumns().stream()
                            .flatMap(key ->
                                    draft.context.schema().table(name).flatMap(table -> table.column(key)).stream())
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
    static void describe(DdlPlanBuilder draft) {
        Cursor in = draft.in;
        draft.keepsSchema();
        in.skipTo("on");
        in.expect("on");
        if (in.accept("database")) {
            database(draft);
        } else if (in.accept("large", "object")) {
            largeObject(draft);
        } else if (in.accept("column")) {
            List<String> parts = in.qualifiedName().parts();
            Name table = new Name(in.spanFrom(0), parts.subList(0, Math.max(1, parts.size() - 1)));
            if (draft.context.isTemporary(table)) {
                draft.temporary();
            }
        } else if (in.acceptAny("table", "view", "sequence")
                || (in.skipTo("on") && in.accept("on") && !in.at("domain"))) {
            draft.target();
        } else {
            any(draft);
        }
    }

    static void largeObject(DdlPlanBuilder draft) {
        draft.homeOnly();
        draft.keepsSchema();
    }

    static void alterDatabase(DdlPlanBuilder draft) {
        database(draft);
        if (draft.in.at("rename") || draft.in.skipTo("tablespace", "allow_connections")) {
            throw refusal(
                    "This ALTER DATABASE would cut the routers off from the nodes.",
                    "Stop the routers, and run it on each node directly.");
        }
    }

    /** Reads the name of a database, which must be the cluster's. */
    static void database(DdlPlanBuilder draft) {
        Name name = draft.in.simpleName();
        if (!name.simple().equals(draft.context.database())) {
            throw refusal(
                    "The database %s is not the cluster's, which is %s.".formatted(name, draft.context.database()),
                    "Run the statement on that database's server directly.");
        }
        draft.replaceDatabaseOnOthers(name.span());
    }
}
