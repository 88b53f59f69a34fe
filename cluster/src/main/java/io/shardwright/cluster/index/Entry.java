package io.shardwright.cluster.index;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A change of an index, on its way from the row's node to the node that owns its terms.
 *
 * @param index its id
 * @param n how many rows have gained these terms and this key or, if negative, lost them
 * @param rowKey a JSON array of the shard key's values as texts
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"index", "n", "terms", "rowKey"})
record Entry(String index, long n, List<@Nullable String> terms, String rowKey) {
    /**
     * What a node gives at a time.
     *
     * @param truncated the indexes whose table was truncated there, and whose entries there have gone with it
     */
    record Batch(List<Entry> entries, List<String> truncated, boolean more) {
        static Batch decode(String base64) {
            return Base64Json.decode(base64, new TypeReference<>() {});
        }
    }

    /** The argument of {@code shardwright.write_entries}. */
    static String encode(List<Entry> entries) {
        Map<String, List<Entry>> byIndex =
                entries.stream().collect(Collectors.groupingBy(Entry::index, TreeMap::new, Collectors.toList()));
        return Base64Json.encode(byIndex);
    }

    String nodeIn(Group group) {
        return group.nodeFor(values(terms, group.fields()));
    }

    /** Reads the texts that a node has made of a key's values. */
    static List<KeyValue> values(List<@Nullable String> texts, List<KeyField> fields) {
        List<KeyValue> values = new ArrayList<>(texts.size());
        for (String text : texts) {
            values.add(
                    text == null
                            ? KeyValue.NULL
                            : fields.get(values.size())
                                    .type()
                                    .widest()
                                    .parse(text, ZoneOffset.UTC)
                                    .orElseThrow(() -> ShardwrightException.refusal(
                                            "a global index cannot place the value " + text,
                                            "Use another value, or drop the index.")));
        }
        return values;
    }
}
