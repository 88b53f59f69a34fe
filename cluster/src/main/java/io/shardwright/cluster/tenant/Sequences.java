package io.shardwright.cluster.tenant;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The sequences of serial and identity columns. After a restore, none may give a value that the rows already have. */
record Sequences(NodeSession home, ClusterSchema schema) {
    private static final String IS_BEHIND = """
            SELECT CASE WHEN seqincrement > 0 THEN coalesce(last < wanted, seqstart <= wanted)
                        ELSE coalesce(last > wanted, seqstart >= wanted) END AND NOT seqcycle
            FROM (SELECT ?::regclass, ?::int8) given (sequence, wanted)
            JOIN pg_sequence ON seqrelid = sequence, pg_sequence_last_value(sequence) last""";

    /** By column, for those whose sequence has given a value. */
    Map<String, Long> lastValues(TableName table) {
        Map<String, Long> values = new LinkedHashMap<>();
        for (Column column : schema.table(table).columns()) {
            column.sequence().flatMap(this::lastValue).ifPresent(value -> values.put(column.name(), value));
        }
        return values;
    }

    private Optional<Long> lastValue(TableName sequence) {
        String query = "SELECT last FROM pg_sequence_last_value(?::regclass) last WHERE last IS NOT NULL";
        return home.find(query, row -> row.getLong(1), sequence.sql());
    }

    /** Moves the sequences on that are behind these values, as in another cluster they may be. None goes back. */
    void advance(TableName table, Map<String, Long> lastValues, Progress progress) {
        lastValues.forEach((column, value) -> schema.schema()
                .table(table)
                .flatMap(found -> found.column(column))
                .flatMap(Column::sequence)
                .filter(sequence -> home.test(IS_BEHIND, sequence.sql(), value))
                .ifPresent(sequence -> LockWaits.withTables(home, List.of(sequence), progress, () -> {
                    // This changes nothing, but is the only way to keep nextval out between the test and setval.
                    home.execute("ALTER SEQUENCE " + sequence.sql() + " NO CYCLE");
                    if (home.test(IS_BEHIND, sequence.sql(), value)) {
                        home.execute("SELECT setval(?::regclass, ?)", sequence.sql(), value);
                    }
                })));
    }
}
