package io.shardwright.router.backend;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.SqlError;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;

/** Every node has the roles, the schema and the settings, so another can answer for the home node while that is down. */
public final class HomeFallback {
    private HomeFallback() {}

    /**
     * Asks one node after another until one is up. If none is, the first one's failure is thrown.
     *
     * @param dispensable whether the caller can go on without a node that has turned out to be down
     */
    public static <T> T ask(List<String> nodes, Function<String, T> question, Predicate<String> dispensable) {
        RuntimeException first = null;
        for (String node : nodes) {
            try {
                return question.apply(node);
            } catch (SqlError | ShardwrightException e) {
                if (!isDown(e) || !dispensable.test(node)) {
                    throw e;
                }
                first = first == null ? e : first;
            }
        }
        throw Objects.requireNonNull(first);
    }

    public static <T> T ask(List<String> nodes, Function<String, T> question) {
        return ask(nodes, question, node -> true);
    }

    /** Whether a failure says that a server cannot be reached, or has ended the connection as it stopped. */
    public static boolean isDown(RuntimeException failure) {
        return failure instanceof SqlError error
                ? error.state().startsWith("57P0")
                : failure instanceof ShardwrightException own && own.state() == SqlState.CONNECTION_FAILURE;
    }
}
