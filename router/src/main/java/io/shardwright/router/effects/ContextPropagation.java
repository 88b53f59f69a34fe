package io.shardwright.router.effects;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import org.jspecify.annotations.Nullable;

/**
 * Gives the code on each node of a transaction the same start of the transaction and of the statement, and the same
 * transaction id. The clock is that of the node that the transaction used first, and the id is the home node's. The
 * values travel ahead of the statement, in its own round trip, and {@code clock.sql} keeps them.
 */
public final class ContextPropagation {
    private static final String PIN = "SELECT shardwright.pin($1, $2, $3, $4)";
    private static final String PIN_QUERY = "SELECT pg_catalog.set_config('shardwright.query', $1, true),"
            + " pg_catalog.set_config('shardwright.query_signature', $2, true)";
    private static final String STATEMENT_START = "SELECT pg_catalog.to_char(pg_catalog.timezone('UTC',"
            + " pg_catalog.statement_timestamp()), 'YYYY-MM-DD HH24:MI:SS.US\"+00\"')";

    private final Transaction transaction;
    private final SchemaView schema;
    private final ChangeFeed feed;
    private String transactionId = "";
    private @Nullable Request timed;
    private String statementStart = "";

    public ContextPropagation(Transaction transaction, SchemaView schema, ChangeFeed feed) {
        this.transaction = transaction;
        this.schema = schema;
        this.feed = feed;
    }

    /** Whether a statement cannot be its own transaction on its node, as it needs the home node's id. */
    static boolean needTransaction(Effects code) {
        return code.has(Trait.OWN_TRANSACTION_ID) && code.has(Trait.PINNED);
    }

    void transactionEnded() {
        transactionId = "";
        timed = null;
    }

    /**
     * Precedes a statement's use of a node that has joined. The first call for a statement may use the other nodes'
     * connections, so nothing of that statement may be queued or running by then.
     *
     * @param spanning the statement, if it may run on several nodes
     */
    void before(Effects code, NodeConnection connection, @Nullable Request spanning) {
        if (code.has(Trait.QUERY_TEXT) && !transaction.isAbsent()) {
            String text = spanning == null ? "" : spanning.sql().text();
            String message = "query:%d/%s".formatted(connection.processId(), text);
            connection.prefixOnce(PIN_QUERY, text, feed.sign(connection.node(), message));
        }
        if (!isConcerned(code)) {
            return;
        }
        String node = connection.node();
        boolean wrongId = code.has(Trait.OWN_TRANSACTION_ID) && !node.equals(transaction.home());
        if (code.has(Trait.UNPINNED) && (wrongId || isLate(node))) {
            throw ShardwrightException.refusal(
                    "this statement runs code that would read node " + node + "'s own "
                            + (wrongId ? "transaction id" : "clock") + ", and not the transaction's",
                    "Call now() or its kin in the statement, or in a function whose owner is granted to the router's"
                            + " role, and not in a DO block or a trigger's WHEN."
                            + " Or keep the transaction to one shard key.");
        }
        if (code.has(Trait.TRANSACTION_IDS)) {
            beforeInspection(spanning != null);
        }
        pin(code, connection, spanning);
    }

    /** As {@link #before}, for a node that may run none of the code, and so must refuse nothing. */
    void pin(Effects code, NodeConnection connection, @Nullable Request spanning) {
        if (!isConcerned(code)) {
            return;
        }
        String node = connection.node();
        boolean needsId = code.has(Trait.OWN_TRANSACTION_ID);
        if (needsId) {
            assignId();
        }
        // A start that an earlier statement has pinned must go, too.
        boolean timesStatement = code.has(Trait.STATEMENT_TIME);
        if (!timesStatement && !code.may(Trait.PINNED)) {
            return;
        }
        String start = timesStatement && spanning != null ? statementStart(spanning, node) : "";
        String now = spanning != null || isLate(node) ? transaction.now(node) : "";
        if (timesStatement || isLate(node) || (needsId && !node.equals(transaction.home()))) {
            String message = "pin:%d/%s/%s/%s".formatted(connection.processId(), now, start, transactionId);
            connection.prefixOnce(PIN, now, start, transactionId, feed.sign(node, message));
        }
    }

    private boolean isConcerned(Effects code) {
        return !transaction.isAbsent()
                && (code.may(Trait.CURRENT_TIME)
                        || code.has(Trait.OWN_TRANSACTION_ID)
                        || code.has(Trait.TRANSACTION_IDS))
                && schema.context().layout().nodes().size() > 1;
    }

    private boolean isLate(String node) {
        return !transaction.firstNode().orElse(node).equals(node);
    }

    @SuppressWarnings("ReferenceEquality") // two runs of one statement are equal
    private String statementStart(Request statement, String node) {
        if (timed != statement) {
            String now = transaction.now(node);
            statementStart = transaction.status() == Transaction.Status.IDLE
                    ? now
                    : select(transaction.firstNode().orElse(node), STATEMENT_START);
            timed = statement;
        }
        return statementStart;
    }

    /** The home node then commits along with the others, so the id is in progress there just as long. */
    private void assignId() {
        if (transactionId.isEmpty()) {
            transaction.joinForEntries(transaction.home(), AccessSet.NOTHING);
            transactionId = select(transaction.home(), "SELECT pg_catalog.pg_current_xact_id()");
        }
    }

    /** The home node must know that the transaction has written, even if only elsewhere. */
    private void beforeInspection(boolean spansNodes) {
        if (spansNodes && transaction.isReadCommitted()) {
            throw ShardwrightException.refusal(
                    "this statement would compare rows of other nodes with the home node's transactions of a later moment",
                    "Read the snapshot or status in a statement of its own first, and pass it in as a value.");
        }
        if (transactionId.isEmpty()
                && schema.context().layout().nodes().stream()
                        .filter(node -> !node.equals(transaction.home()) && transaction.hasJoined(node))
                        .anyMatch(node -> select(node, "SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL")
                                .equals("t"))) {
            assignId();
        }
    }

    private String select(String node, String sql) {
        return transaction.joinForSchema(node, false).selectValue(sql);
    }
}
