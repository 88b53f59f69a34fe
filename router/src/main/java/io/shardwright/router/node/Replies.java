package io.shardwright.router.node;

import io.shardwright.cluster.node.NodeChannel;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs requests on several nodes at once. */
public final class Replies {
    private Replies() {}

    public static <C, T> List<T> gather(Collection<C> connections, Consumer<C> send, Function<C, T> read) {
        return NodeChannel.gather(connections, send, read);
    }

    public static void run(Collection<NodeConnection> connections, String sql) {
        NodeChannel.run(connections, sql);
    }

    public static void runQuietly(Collection<NodeConnection> connections, String sql) {
        NodeChannel.runQuietly(connections, sql);
    }
}
