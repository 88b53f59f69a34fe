package io.shardwright.cluster.owner;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;

/**
 * Runs the statements for which PostgreSQL itself switches to a table's owner, such as ANALYZE. Functions in the table's
 * indexes often name others without a schema, and would fail on the bare search path of a {@link NodeSession}.
 */
public final class TableCode {
    private TableCode() {}

    public static void execute(NodeSession node, TableName table, String sql) {
        node.execute("SET search_path = pg_catalog, " + Quoting.identifier(table.schema()) + ", public, pg_temp");
        try {
            node.execute(sql);
        } catch (RuntimeException e) {
            // The rollback of an open transaction restores the path.
            node.run(connection -> {
                if (!connection.isClosed() && connection.getAutoCommit()) {
                    node.execute("RESET search_path");
                }
            });
            throw e;
        }
        node.execute("RESET search_path");
    }
}
