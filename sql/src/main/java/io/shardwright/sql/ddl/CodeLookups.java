package io.shardwright.sql.ddl;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.SyntaxException;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the unsharded tables that code on a sharded table only reads. As reference tables they are on every node. */
public final class CodeLookups {
    private static final Set<String> ATTACHING =
            Set.of("CREATE TRIGGER", "CREATE POLICY", "ALTER POLICY", "ALTER TABLE");

    private CodeLookups() {}

    /** Those of the code that a statement attaches. */
    public static List<TableName> of(String sql, Statement statement, DdlContext context) {
        if (!(statement instanceof Statement.Utility utility) || !ATTACHING.contains(utility.command())) {
            return List.of();
        }
        Cursor in = new Cursor(Tokens.of(sql));
        try {
            boolean alters = utility.command().equals("ALTER TABLE");
            in.skipPast(alters ? "table" : "on");
            in.accept("if", "exists");
            boolean attaches = context.distribution(DdlPlanBuilder.relation(in)) instanceof Distribution.Sharded
                    && (!alters || in.skipTo("check", "generated"));
            return attaches && !in.atEnd()
                    ? onlyRead(context.expressions(sql.substring(in.start())), context.schema(), context.layout())
                            .toList()
                    : List.of();
        } catch (SyntaxException e) {
            // The planner or the server will report it.
            return List.of();
        }
    }

    /** Those of all code in a schema, in which a function, view or cast may have been replaced. */
    public static List<TableName> of(Schema schema, Layout layout) {
        CodeAnalysis analysis = CodeAnalysis.of(schema);
        return schema.tables().stream()
                .filter(table -> layout.distribution(schema, table) instanceof Distribution.Sharded)
                .flatMap(table ->
                        Stream.of(Trigger.Event.values()).flatMap(event -> Attachment.of(table, event).stream()))
                .flatMap(code -> onlyRead(analysis.attachment(code), schema, layout))
                .distinct()
                .toList();
    }

    private static Stream<TableName> onlyRead(Effects code, Schema schema, Layout layout) {
        return code.reads().stream()
                .filter(table -> layout.nodes().size() > 1
                        && !code.writes().contains(table)
                        && schema.table(table).filter(Table::isTable).isPresent()
                        && layout.distribution(table) instanceof Distribution.Unsharded);
    }
}
