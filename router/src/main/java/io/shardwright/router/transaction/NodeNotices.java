package io.shardwright.router.transaction;

import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.foreignkey.ForeignKeyFeed;
import io.shardwright.cluster.index.IndexFeed;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Passes the nodes' notices and notifications on to a client, except those that are signals for the router. */
public final class NodeNotices {
    private final Consumer<MessageReader> client;
    private final SequenceLender lender;
    private final Set<String> withChanges = new HashSet<>();
    private final Set<String> withEntries = new HashSet<>();
    private final Set<String> withChecks = new HashSet<>();

    NodeNotices(Consumer<MessageReader> client, SequenceLender lender) {
        this.client = client;
        this.lender = lender;
    }

    /** Passes a connection's notices and notifications on to the client. */
    void listenTo(NodeConnection connection) {
        connection.listen(message -> {
            if (!takeSignal(connection, message)) {
                client.accept(message);
            }
        });
    }

    /** Drops a connection's notices until it is next asked for, as they only repeat the home node's. */
    public void silence(NodeConnection connection) {
        connection.listen(message -> takeSignal(connection, message));
    }

    private boolean takeSignal(NodeConnection connection, MessageReader message) {
        if (message.type() != Backend.NOTICE) {
            return false;
        }
        SqlError notice = SqlError.read(message);
        String state = notice.state();
        if (state.equals(ChangeFeed.PENDING_NOTICE)) {
            withChanges.add(connection.node());
        } else if (state.equals(IndexFeed.PENDING_NOTICE)) {
            withEntries.add(connection.node());
        } else if (state.equals(ForeignKeyFeed.PENDING_NOTICE)) {
            withChecks.add(connection.node());
        } else if (state.equals(NodeConnection.WAITING_NOTICE)) {
            lender.serve(connection, notice);
        } else {
            return false;
        }
        return true;
    }

    /** The nodes that have said, since this was last asked, that they have changes for other nodes. */
    public Set<String> takeNodesWithChanges() {
        return take(withChanges);
    }

    /** The same, for entries of global indexes. */
    public Set<String> takeNodesWithEntries() {
        return take(withEntries);
    }

    /** The same, for the checks and actions of foreign keys. */
    public Set<String> takeNodesWithChecks() {
        return take(withChecks);
    }

    private static Set<String> take(Set<String> noted) {
        Set<String> nodes = noted.isEmpty() ? Set.of() : Set.copyOf(noted);
        noted.clear();
        return nodes;
    }

    void clear() {
        withChanges.clear();
        withEntries.clear();
        withChecks.clear();
    }
}
