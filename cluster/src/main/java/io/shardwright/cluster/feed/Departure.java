package io.shardwright.cluster.feed;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.schema.TableName;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rows that {@code shardwright.remove_moved} has taken from a node.
 *
 * @param relation the table or its partition, as SQL
 * @param doubts about the rows that must follow; see {@link ChildRows}
 */
record Departure(TableName table, String relation, String group, List<Row> rows, List<JsonNode> doubts) {
    /**
     * @param key its fields as text; none for a row of a child table
     * @param row the whole row as text
     */
    record Row(String place, List<@Nullable String> key, String row) {}

    /** The node that owns a row's key. Fields that it lacks count as NULL. */
    String ownerOf(Row row, Group in) {
        List<KeyValue> key = new ArrayList<>();
        // A table without salt columns sends only its key.
        for (KeyField placing : in.salted() ? in.tokenFields() : in.fields()) {
            String field = key.size() < row.key().size() ? row.key().get(key.size()) : null;
            key.add(
                    field == null
                            ? KeyValue.NULL
                            : placing.type()
                                    .widest()
                                    .parse(field, ZoneOffset.UTC)
                                    .orElseThrow(() -> ShardwrightException.refusal(
                                            "cannot tell which node owns the new shard key of a row of " + relation,
                                            "Delete the row and insert it again.")));
        }
        return in.nodeFor(key);
    }
}
