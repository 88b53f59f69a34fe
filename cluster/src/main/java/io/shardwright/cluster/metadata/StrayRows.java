package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.postgresql.copy.CopyOut;

/** Finds rows in tables that should be empty on a node. */
public final class StrayRows {
    /** Leaves out extensions' tables, which each node fills for itself, and those that the router's role cannot read. */
    private static final String TABLES = """
            SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p') AND NOT relispartition
                AND nspname NOT IN ('information_schema', 'shardwright') AND NOT starts_with(nspname, 'pg_')
                AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
                AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
            ORDER BY 1, 2""";

    private static final String WRITTEN_PARTITIONS = """
            SELECT c.oid::regclass FROM (SELECT ?::regclass) t (root), pg_class c
            WHERE c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
                AND CASE relkind WHEN 'r' THEN pg_relation_size(c.oid) > 0 AND has_table_privilege(c.oid, 'SELECT') END""";

    private StrayRows() {}

    public static List<TableName> tablesWithRows(NodeSession node, Set<TableName> except) {
        return node.query(TABLES, row -> new TableName(row.getString(1), row.getString(2))).stream()
                .filter(table -> !except.contains(table))
                .filter(table -> hasRows(node, table))
                .toList();
    }

    /** It uses COPY, which needs no plan and so runs none of the table's code, even on a database that is no node yet. */
    public static boolean hasRows(NodeSession node, TableName table) {
        for (String partition : node.texts(WRITTEN_PARTITIONS, table.sql())) {
            try {
                CopyOut rows = node.copies().copyOut("COPY " + partition + " TO STDOUT");
                boolean found = false;
                while (rows.readFromCopy() != null) {
                    found = true;
                }
                if (found) {
                    return true;
                }
            } catch (SQLException e) {
                throw node.failure(e);
            }
        }
        return false;
    }
}
