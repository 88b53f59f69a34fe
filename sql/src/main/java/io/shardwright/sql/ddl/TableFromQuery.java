package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Splice;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.With;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * CREATE TABLE AS, SELECT INTO and CREATE MATERIALIZED VIEW. The new relation is unsharded: every node has it, and only
 * the home node has its rows.
 */
final class TableFromQuery {
    private static final String NO_DATA = " WITH NO DATA";

    private TableFromQuery() {}

    static void plan(DdlPlanBuilder builder, Statement.CreateTableAs create) {
        DdlContext context = builder.context;
        if (!(create.source() instanceof Query query)) {
            throw refusal(
                    "CREATE TABLE ... AS EXECUTE is not supported.",
                    "Write the prepared statement's query in its place.");
        }
        boolean temporary = create.temporary() || NamedObjects.createsInTemporarySchema(builder, create.name());
        if (temporary) {
            builder.temporary();
        } else {
            temporarySource(context, query).ifPresent(source -> {
                throw fromTemporary(source);
            });
        }
        Span into = create.into();
        String text = into == null
                ? query.span().of(builder.sql)
                : builder.sql.substring(query.span().start(), into.start()) + " " + builder.sql.substring(into.end());
        Effects effects = context.effects(text);
        if (into != null) {
            String lifetime = temporary ? "TEMPORARY " : create.unlogged() ? "UNLOGGED " : "";
            builder.replace(
                    create.span(),
                    "CREATE " + lifetime + "TABLE " + create.name().span().of(builder.sql) + " AS " + text);
        }
        Span tail = new Span(query.span().end(), builder.sql.length());
        if (create.materializedView() && (create.withData() || effects.may(Trait.DDL))) {
            checkMaterializedView(context, create.name(), effects);
        }
        if (!create.withData()) {
            return;
        } else if (context.reachesShards(effects).isEmpty() && (create.materializedView() || !effects.may(Trait.DDL))) {
            builder.replaceOnOthers(tail, NO_DATA);
            builder.addEffects(effects);
            return;
        }
        builder.replace(tail, NO_DATA);
        Optional<Table> namesake = context.table(create.name());
        if (!create.ifNotExists()
                || namesake.filter(table -> table.temporary() == temporary).isEmpty()) {
            builder.fill(insert(context, create.name(), temporary, text));
        }
    }

    /** A temporary relation that a statement names, unless one of its common table expressions has that name. */
    static Optional<Name> temporarySource(DdlContext context, Node statement) {
        Set<String> hidden = commonTables(statement);
        return statement.findAll(FromItem.TableRef.class).stream()
                .map(FromItem.TableRef::name)
                .filter(name ->
                        context.isTemporary(name) && (name.schema().isPresent() || !hidden.contains(name.simple())))
                .findFirst();
    }

    private static Set<String> commonTables(Node statement) {
        return statement.findAll(With.CommonTable.class).stream()
                .map(table -> table.name().simple())
                .collect(Collectors.toSet());
    }

    static ShardwrightException fromTemporary(Name source) {
        return refusal(
                "A lasting table cannot be defined from the temporary relation %s, which only the home node has."
                        .formatted(source),
                "Create the table with its columns written out, and fill it with INSERT ... SELECT.");
    }

    static void checkMaterializedView(DdlContext context, Name name, Effects effects) {
        String remedy =
                "Create or refresh it in a statement of its own, and let it call only code that can be analysed.";
        if (effects.may(Trait.DDL)
                && context.reachesShards(effects).isEmpty()
                && context.layout().nodes().size() > 1) {
            throw refusal(
                    "The materialized view %s runs DDL, or code that cannot be analysed, on the home node alone."
                            .formatted(name),
                    remedy);
        }
        context.reachesShards(effects).ifPresent(obstacle -> {
            throw refusal(
                    "The materialized view %s would hold only the home node's rows: it %s.".formatted(name, obstacle),
                    remedy);
        });
    }

    private static String insert(DdlContext context, Name name, boolean temporary, String text) {
        String target = temporary
                ? Schema.TEMPORARY + "." + Quoting.identifier(name.simple())
                : name.parts().stream().map(Quoting::identifier).collect(Collectors.joining("."));
        String source = unshadowed(context, name, temporary, text);
        Query query = Parser.parseQuery(source);
        With with = query.with();
        // A WITH that writes has to stay outermost.
        int split = with == null
                        || with.findAll(Dml.Write.class).isEmpty()
                        || !query.span().equals(query.bare())
                ? 0
                : with.span().end();
        return (source.substring(0, split) + " INSERT INTO " + target + " " + source.substring(split)).strip();
    }

    /** Qualifies the relations that the new table is about to hide. */
    private static String unshadowed(DdlContext context, Name name, boolean temporary, String text) {
        Optional<Table> hidden = context.schema().table(null, name.simple(), context.searchPath());
        Query query = Parser.parseQuery(text);
        if (hidden.isEmpty()) {
            return text;
        } else if (commonTables(query).contains(name.simple())
                || (hidden.get().temporary() && !temporary && name.schema().isEmpty())) {
            throw refusal(
                    "The new table " + name + " has the name of another relation that the statement can see.",
                    "Give it another name.");
        }
        Splice qualified = new Splice(text);
        for (FromItem.TableRef table : query.findAll(FromItem.TableRef.class)) {
            if (table.name().parts().equals(List.of(name.simple()))) {
                qualified.replace(table.name().span(), hidden.get().name().sql());
            }
        }
        return qualified.toString();
    }
}
