package io.shardwright.cluster.move;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.Quoting;
import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * Runs statements that evaluate a table's checks, generated columns and index expressions. Functions in those often name
 * others without a schema, and would fail on the bare search path of a {@link NodeSession}.
 */
public final class TableCode {
    private TableCode() {}

    static void run(NodeSession node, TableName table, Runnable statements) {
        node.execute("SET " + searchPath(List.of(table)));
        statements.run();
        node.execute("RESET search_path");
    }

    /** A statement that does the same for the rest of its transaction. */
    public static String allowing(List<TableName> tables) {
        return "SET LOCAL " + searchPath(tables);
    }

    private static String searchPath(List<TableName> tables) {
        List<String> schemas = tables.stream().map(TableName::schema).distinct().toList();
        return "search_path = pg_catalog, " + Quoting.identifiers(schemas) + ", public, pg_temp";
    }

    static void execute(NodeSession node, TableName table, String sql) {
        run(node, table, () -> node.execute(sql));
    }
}
