package io.shardwright.router.transaction;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.router.backend.NodeConnection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One node's part in a transaction. */
final class Participant {
    final NodeConnection connection;

    /** Whether a statement here may have written or locked rows. */
    boolean wrote;

    /** Whether it has changed rows for certain, and has no deferred constraint that could wait. */
    boolean readyToPrepare;

    /** The rows that it may have changed. */
    AccessSet written = AccessSet.NOTHING;

    /** Whether it has written entries of a global index. */
    boolean wroteEntries;

    /** Whether a query has fixed its snapshot, at SERIALIZABLE. */
    boolean hasSnapshot;

    /** The client's settings as this node has them; null if they are not known. */
    @Nullable
    Map<String, String> settings;

    Participant(NodeConnection connection, Map<String, String> settings) {
        this.connection = connection;
        this.settings = settings;
    }

    String node() {
        return connection.node();
    }

    /** Those of the participants whose transactions are still open. */
    static List<NodeConnection> connections(Collection<Participant> participants) {
        List<NodeConnection> connections = new ArrayList<>(participants.size());
        for (Participant participant : participants) {
            if (!participant.connection.isAtRest()) {
                connections.add(participant.connection);
            }
        }
        return connections;
    }
}
