package io.shardwright.cluster.move;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.List;

/**
 * Indexes on tokens, kept while rows move, so that a slice costs its own rows and not a scan of the table. A child table
 * is reached from its root, and gets an index on its link unless it has one. They are built
 * and dropped concurrently, which PostgreSQL does only for one partition at a time.
 */
final class TokenIndexes {
    private static final String PREFIX = "shardwright_token_";
    private static final long BYTES_WORTH_AN_INDEX = 256 << 10;

    /** Without indexes, a join costs the product of the tables' sizes. */
    private static final long JOINED_BYTES_WORTH_AN_INDEX = 64 << 10;

    private static final String UNINDEXED_PARTITIONS = """
            SELECT c.oid, c.oid::regclass FROM (SELECT ?::regclass) t (root), pg_class c
            WHERE c.relkind = 'r' AND c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
                AND NOT EXISTS (SELECT FROM pg_index i JOIN pg_class n ON n.oid = i.indexrelid
                                WHERE i.indrelid = c.oid AND i.indisvalid AND (n.relname = ? || c.oid OR
                                    i.indpred IS NULL AND n.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
                                    AND i.indkey[0] = ANY (shardwright.column_numbers(c.oid, ?::text[]))))""";

    private static final String INDEXES = """
            SELECT indexrelid::regclass FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE starts_with(relname, ?) AND relkind = 'i' AND NOT relispartition AND relpersistence <> 't'
                AND pg_has_role(relowner, 'USAGE') AND (? OR NOT indisvalid)""";

    private record Partition(long oid, String name) {}

    private TokenIndexes() {}

    static void create(NodeSession node, KeyedTable table, Progress progress) {
        Ancestry ancestry = table.ancestry();
        long worth = ancestry.isChild() ? JOINED_BYTES_WORTH_AN_INDEX : BYTES_WORTH_AN_INDEX;
        if (ancestry.tables().stream().allMatch(each -> TableSize.of(node, each).bytes() < worth)) {
            return;
        }
        String elements = table.tokens().expressions().stream()
                .map(expression -> "(" + expression + ")")
                .collect(joining(", "));
        drop(node, false);
        create(node, ancestry.root(), elements, List.of(), progress);
        for (Link link : ancestry.links()) {
            // An index that leads with one of several columns might tell little.
            List<String> leading = link.columns().size() == 1 ? link.columns() : List.of();
            create(node, link.child(), Quoting.identifiers(link.columns()), leading, progress);
        }
    }

    /** @param leading a column with which another index may start, and then serves as well */
    private static void create(
            NodeSession node, TableName table, String elements, List<String> leading, Progress progress) {
        for (Partition partition : node.query(
                UNINDEXED_PARTITIONS,
                row -> new Partition(row.getLong(1), row.getString(2)),
                table.sql(),
                PREFIX,
                leading.toArray(String[]::new))) {
            progress.step("Indexing " + table + " on " + node.name() + " for the move");
            try {
                node.execute("CREATE INDEX CONCURRENTLY %s%d ON %s (%s)"
                        .formatted(PREFIX, partition.oid(), partition.name(), elements));
            } catch (ShardwrightException e) {
                boolean keyIsTooLongToIndex = e.state() == SqlState.PROGRAM_LIMIT_EXCEEDED;
                if (!keyIsTooLongToIndex) {
                    throw e;
                }
                drop(node, false);
            }
        }
    }

    /** Drops the invalid ones or all, including those that an interrupted move left. */
    static void drop(NodeSession node, boolean evenIfValid) {
        node.texts(INDEXES, PREFIX, evenIfValid)
                .forEach(index -> node.execute("DROP INDEX CONCURRENTLY IF EXISTS " + index));
    }
}
