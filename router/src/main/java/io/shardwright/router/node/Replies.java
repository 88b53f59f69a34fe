package io.shardwright.router.node;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.wire.SqlError;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs requests on several nodes at once. */
public final class Replies {
    private Replies() {}

    /**
     * Sends a request on each connection, and then reads every reply, even after one has failed.
     *
     * @return what {@code read} made of each reply, in the order of the connections
     * @throws RuntimeException the first failure
     */
    public static <T> List<T> gather(
            Collection<NodeConnection> connections, Consumer<NodeConnection> send, Function<NodeConnection, T> read) {
        List<RuntimeException> failures = new ArrayList<>(0);
        List<T> results = new ArrayList<>(connections.size());
        List<NodeConnection> asked = new ArrayList<>(connections.size());
        for (NodeConnection connection : connections) {
            attempt(
                    () -> {
                        send.accept(connection);
                        asked.add(connection);
                    },
                    failures);
        }
        // Also one that another thread has closed meanwhile is read, so that its silence never passes for success.
        for (NodeConnection connection : asked) {
            attempt(() -> results.add(read.apply(connection)), failures);
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        return results;
    }

    /** Runs the same statements on each connection. */
    public static void run(Collection<NodeConnection> connections, String sql) {
        gather(connections, connection -> connection.query(sql), NodeConnection::finish);
    }

    /** As {@link #run}, where a failure changes nothing for the client: the pool closes what is left unfinished. */
    public static void runQuietly(Collection<NodeConnection> connections, String sql) {
        try {
            run(connections, sql);
        } catch (SqlError | ShardwrightException expected) {
            // See above.
        }
    }

    private static void attempt(Runnable action, List<RuntimeException> failures) {
        try {
            action.run();
        } catch (SqlError | ShardwrightException e) {
            failures.add(e);
        }
    }
}
