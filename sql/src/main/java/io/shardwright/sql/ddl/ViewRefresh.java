package io.shardwright.sql.ddl;

import io.shardwright.core.schema.Table;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.SyntaxException;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Statement;
import java.util.Optional;

/**
 * A statement that creates or refreshes a materialized view over sharded tables. The router runs the view's query, and
 * hands the home node the rows.
 *
 * @param creation the statement that makes it without rows, if it is new
 */
public record ViewRefresh(Name view, Optional<String> creation, boolean withData) {

    /** Empty for any other statement, and for a view whose code no plan could run. */
    public static Optional<ViewRefresh> of(String sql, Statement statement, DdlContext context) {
        if (statement instanceof Statement.CreateTableAs create
                && create.materializedView()
                && create.source() instanceof Query query) {
            return needsPlan(query.span().of(sql), context)
                            && !(create.ifNotExists()
                                    && context.table(create.name()).isPresent())
                    ? Optional.of(new ViewRefresh(
                            create.name(),
                            Optional.of(sql.substring(0, query.span().end()) + " WITH NO DATA"),
                            create.withData()))
                    : Optional.empty();
        } else if (!(statement instanceof Statement.Utility utility)
                || !utility.command().equals("REFRESH MATERIALIZED VIEW")) {
            return Optional.empty();
        }
        Cursor in = new Cursor(Tokens.of(sql));
        try {
            in.expect("refresh", "materialized", "view");
            in.accept("concurrently");
            Name name = in.qualifiedName();
            return context.table(name)
                    .filter(table -> table.kind() == Table.Kind.MATERIALIZED_VIEW && !in.at("with", "no", "data"))
                    .flatMap(Table::view)
                    .filter(view -> needsPlan(view.definition(), context))
                    .map(view -> new ViewRefresh(name, Optional.empty(), true));
        } catch (SyntaxException e) {
            // The planner or the server will report it.
            return Optional.empty();
        }
    }

    private static boolean needsPlan(String query, DdlContext context) {
        Effects effects = context.effects(query);
        return !effects.may(Trait.DDL) && context.namesShards(effects).isPresent();
    }
}
