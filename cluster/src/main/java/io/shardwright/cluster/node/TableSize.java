package io.shardwright.cluster.node;

import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.List;
import java.util.stream.Collectors;

/** What a node's statistics say of a table with all its partitions, without reading it. */
public record TableSize(long estimatedRows, long bytes) {
    private static final int ROW_HEADER_BYTES = 24;

    /** The SQL for the stored size of one row of the table with this alias, without its index entries. */
    public static String ofRow(String alias, List<String> columns) {
        return columns.stream()
                .map(column -> "coalesce(pg_column_size(" + alias + "." + Quoting.identifier(column) + "), 0)")
                .collect(Collectors.joining(" + ", ROW_HEADER_BYTES + "::int8 + ", ""));
    }

    public static TableSize of(NodeSession node, TableName table) {
        return node.row("""
                        SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(c.oid))::int8), sum(pg_table_size(c.oid))
                        FROM (SELECT ?::regclass) t (root), pg_class c
                        WHERE c.relkind = 'r' AND c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))""", row -> new TableSize(row.getLong(1), row.getLong(2)), table.sql());
    }
}
