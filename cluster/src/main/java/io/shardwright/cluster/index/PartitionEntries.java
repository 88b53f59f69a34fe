package io.shardwright.cluster.index;

import static io.shardwright.core.text.Quoting.literal;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import java.util.List;

/** Does the triggers' work for rows that enter or leave a table with their partition. Each statement is for every node. */
public final class PartitionEntries {
    private PartitionEntries() {}

    /** @param indexes the root's */
    public static String added(List<GlobalIndex> indexes, TableName root, TableName partition) {
        return note(indexes, partition, 1) + """
                SELECT shardwright.note_ids(t, c), shardwright.note_silent_write(t, c, true)
                FROM CAST(%s AS regclass) t, coalesce(pg_get_partition_constraintdef(%s::regclass), 'true') c;
                """.formatted(literal(root.sql()), literal(partition.sql()));
    }

    public static String removed(List<GlobalIndex> indexes, TableName partition) {
        return note(indexes, partition, -1);
    }

    private static String note(List<GlobalIndex> indexes, TableName partition, int sign) {
        return indexes.stream()
                .map(index -> new IndexSql(index.with(partition, index.options(), index.source())).note("true", sign))
                .collect(joining());
    }
}
