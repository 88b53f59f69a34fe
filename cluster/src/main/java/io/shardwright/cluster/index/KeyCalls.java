package io.shardwright.cluster.index;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.Base64Json;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reaches {@code shardwright.serve_keys} on the nodes. Each call takes and gives a JSON object in base 64. */
public interface KeyCalls {
    /** The function that a router calls on a client's connection, with a signature. */
    String SIGNED = "shardwright.call_for_keys";

    /** The function that the router's role calls. */
    String OWN = "shardwright.serve_keys";

    /**
     * What a node answers. Each request fills a few of the fields.
     *
     * @param found the positions of those of the request's values that a row has
     * @param doubtful the same for rows that the asking transaction may have deleted
     * @param horizon the xmin of the transaction's snapshot, if that lasts longer than a statement
     * @param ids multiranges by the name of their key
     */
    record Reply(
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<Integer> found,
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<Integer> doubtful,
            @Nullable String horizon,
            @Nullable Unrecorded unrecorded,
            @JsonSetter(nulls = Nulls.AS_EMPTY) Map<String, String> ids) {}

    /** Ids that a node does not hold suspect yet, or whose key's suspects are not complete there. */
    record Unrecorded(long token, String ids, boolean complete) {}

    /** All nodes, in the cluster's order. */
    List<String> names();

    /** Sees to it that no shard moves until the transaction ends. */
    void keepRowsInPlace();

    /** In the open transaction. It leaves nothing there that would have to be committed. */
    String inTransaction(String node, String payload);

    /** In a transaction of its own. */
    String aside(String node, String payload);

    default Reply ask(String node, Map<String, ?> request) {
        return Base64Json.decode(inTransaction(node, Base64Json.encode(request)), new TypeReference<>() {});
    }

    default Reply askAside(String node, Map<String, ?> request) {
        return Base64Json.decode(aside(node, Base64Json.encode(request)), new TypeReference<>() {});
    }
}
