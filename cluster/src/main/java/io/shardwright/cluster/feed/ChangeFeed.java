package io.shardwright.cluster.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Carries a statement's effects to other nodes, within the client's transaction: changed rows of reference tables to
 * their copies, and rows whose shard key changed, with their descendants, to their new owner. One serves all of a router's clients.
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
    public <E extends Exception> Set<String> drain(
            Collection<String> nodes, Layout layout, FeedTransaction<E> transaction) throws E {
        return new Drain<>(this, layout, transaction, nodes).run();
    }

    /** Calls a function that takes a payload and its signature. */
    public <E extends Exception> String call(String node, String function, String payload, Transaction<E> transaction)
            throws E {
        String signature = sign(node, transaction.query(node, CHALLENGE, List.of()), payload);
        return transaction.query(node, "SELECT " + function + "($1, $2)", List.of(payload, signature));
    }

    /** As {@code shardwright.check_signature} computes it. */
    String sign(String node, String challenge, String message) {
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
