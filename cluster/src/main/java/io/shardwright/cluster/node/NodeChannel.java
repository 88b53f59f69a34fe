package io.shardwright.cluster.node;

import io.shardwright.core.text.Quoting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A connection to a node, as the protocols that span nodes need it: a request is sent to each before any reply is read. A
 * router's pooled connections and the commands' JDBC connections are both channels.
 */
public interface NodeChannel {
    String node();

    /** Sends statements without parameters. */
    void query(String sql);

    /** As {@link #query}, after a frequent statement with one parameter, which a connection may keep prepared. */
    default void query(String frequent, String parameter, String sql) {
        query(frequent.replace("$1", Quoting.literal(parameter)) + "; " + sql);
    }

    /** Reads the reply, or throws its error. Gives the first value of its last row, or nothing if it has none. */
    String lastValue();

    /** Waits for a reply to begin that only a frozen or cut-off node can be slow with. */
    default void awaitPromptly() {}

    boolean inTransaction();

    boolean isBroken();

    /**
     * Sends a request on each connection, and then reads every reply, even after one has failed.
     *
     * @return what {@code read} made of each reply, in the order of the connections
     * @throws RuntimeException the first failure
     */
    static <C, T> List<T> gather(Collection<C> connections, Consumer<C> send, Function<C, T> read) {
        List<RuntimeException> failures = new ArrayList<>(0);
        List<T> results = new ArrayList<>(connections.size());
        List<C> asked = new ArrayList<>(connections.size());
        for (C connection : connections) {
            try {
                send.accept(connection);
                asked.add(connection);
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        // Also one that another thread has closed meanwhile is read, so that its silence never passes for success.
        for (C connection : asked) {
            try {
                results.add(read.apply(connection));
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        return results;
    }

    /** Runs the same statements on each connection. */
    static void run(Collection<? extends NodeChannel> connections, String sql) {
        gather(connections, connection -> connection.query(sql), NodeChannel::lastValue);
    }

    /** As {@link #run}, where a failure changes nothing: a connection that is left unfinished is closed by its owner. */
    static void runQuietly(Collection<? extends NodeChannel> connections, String sql) {
        try {
            run(connections, sql);
        } catch (RuntimeException expected) {
            // See above.
        }
    }
}
