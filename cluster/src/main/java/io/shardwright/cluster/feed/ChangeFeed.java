package io.shardwright.cluster.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.google.common.hash.Hashing;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.text.Json;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Carries a statement's effects to other nodes, within the client's transaction: changed rows of reference tables to
 * their copies, and rows whose shard key changed to their new owner. One serves all of a router's clients.
 *
 * <p>The calls run as the client, who could make them too. So each needs a signature, by a secret that only the router's
 * role can read, over a challenge that the node accepts once.
 */
public final class ChangeFeed {
    /**
     * The SQLSTATE of the notice that a node sends when a transaction first has changes to take. It is not for the
     * client. If they are never taken, the commit fails with 0A000.
     */
    public static final String PENDING_NOTICE = "01SW1";

    private static final String CHALLENGE = "SELECT shardwright.challenge()";
    private static final String PENDING = "SELECT shardwright.pending_changes()";
    private static final String TAKE = "SELECT shardwright.take_changes($1)";
    private static final String APPLY = "SELECT shardwright.apply_changes($1, $2)";

    /** A client's transaction, which opens on a node when first used there. */
    @FunctionalInterface
    public interface Transaction<E extends Exception> {
        /**
         * Runs a query that gives one value of type text, never NULL. The value and the parameters, which are of type
         * text too, are ASCII.
         */
        String query(String node, String sql, List<String> parameters) throws E;
    }

    private final NodeConnector connector;
    private final Map<String, String> secrets = new ConcurrentHashMap<>();

    public ChangeFeed(NodeConnector connector) {
        this.connector = connector;
    }

    /**
     * Applies all pending changes, and those that applying them causes. Call it when a statement has ended on all its
     * nodes, and before the next.
     *
     * @param nodes those that may have pending changes: the ones written, or just those that sent the notice
     * @return the nodes that this wrote to, which must take part in the commit
     */
    public <E extends Exception> Set<String> drain(Collection<String> nodes, Layout layout, Transaction<E> transaction)
            throws E {
        Set<String> written = new LinkedHashSet<>();
        Set<String> unchecked = new LinkedHashSet<>(layout.inOrder(nodes));
        while (!unchecked.isEmpty()) {
            String source = unchecked.iterator().next();
            unchecked.remove(source);
            String challenge = transaction.query(source, PENDING, List.of());
            while (!challenge.isEmpty()) {
                String taken = transaction.query(source, TAKE, List.of(sign(source, challenge, "take")));
                JsonNode batch = Base64Json.decode(taken, new TypeReference<>() {});
                Map<String, ArrayNode> moves = route(batch.path("moves"), layout);
                written.add(source);
                for (String target : layout.nodes()) {
                    JsonNode copies = target.equals(source) ? Json.MAPPER.createArrayNode() : batch.path("copies");
                    if (!copies.isEmpty() || moves.containsKey(target)) {
                        String payload = Base64Json.encode(Map.of(
                                "copies", copies,
                                "complete", batch.path("complete"),
                                "moves", moves.getOrDefault(target, Json.MAPPER.createArrayNode())));
                        String signature = sign(target, transaction.query(target, CHALLENGE, List.of()), payload);
                        if (Boolean.parseBoolean(transaction.query(target, APPLY, List.of(payload, signature)))) {
                            unchecked.add(target);
                        }
                        written.add(target);
                    }
                }
                challenge = batch.path("challenge").asText();
            }
        }
        return written;
    }

    /** Calls a function that takes a payload and its signature. */
    public <E extends Exception> String call(String node, String function, String payload, Transaction<E> transaction)
            throws E {
        String signature = sign(node, transaction.query(node, CHALLENGE, List.of()), payload);
        return transaction.query(node, "SELECT " + function + "($1, $2)", List.of(payload, signature));
    }

    private static Map<String, ArrayNode> route(JsonNode moves, Layout layout) {
        Map<String, ArrayNode> byNode = new HashMap<>();
        for (JsonNode move : moves) {
            Group group = layout.group(move.path("group").asText());
            List<KeyValue> key = new ArrayList<>();
            // A table without salt columns sends only its key.
            for (KeyField placing : group.salted() ? group.tokenFields() : group.fields()) {
                JsonNode field = move.path("key").path(key.size());
                key.add(
                        field.isNull() || field.isMissingNode()
                                ? KeyValue.NULL
                                : placing.type()
                                        .widest()
                                        .parse(field.asText(), ZoneOffset.UTC)
                                        .orElseThrow(() -> ShardwrightException.refusal(
                                                "cannot tell which node owns the new shard key of a row of "
                                                        + move.path("relation").asText(),
                                                "Delete the row and insert it again.")));
            }
            byNode.computeIfAbsent(group.nodeFor(key), node -> Json.MAPPER.createArrayNode())
                    .add(move);
        }
        return byNode;
    }

    /** As {@code shardwright.check_signature} computes it. */
    private String sign(String node, String challenge, String message) {
        return sign(node, challenge + ":" + message);
    }

    /** As {@code shardwright.signature_of} computes it. The message must begin with a word that names its purpose. */
    public String sign(String node, String message) {
        String secret = secrets.computeIfAbsent(node, this::readSecret);
        return sha256(secret + sha256(secret + message));
    }

    private static String sha256(String text) {
        return Hashing.sha256().hashString(text, UTF_8).toString();
    }

    private String readSecret(String node) {
        try (Connection connection = connector.connect(node)) {
            return TextStatements.rows(connection, "SELECT secret FROM shardwright.feed_setting")
                    .get(0)
                    .get(0);
        } catch (SQLException failure) {
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "cannot send changes to " + node + ": " + failure.getMessage(),
                    null,
                    failure);
        }
    }
}
