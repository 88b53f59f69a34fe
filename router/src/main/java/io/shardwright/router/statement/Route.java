package io.shardwright.router.statement;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.KeyPoints;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.NamedRows;
import io.shardwright.sql.route.Routing;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where one run of a query or write goes.
 *
 * @param node the node that can run it as it is; null if it needs a plan
 */
public record Route(
        Request request,
        Routing routing,
        Arguments arguments,
        @Nullable String node) {
    public boolean has(Effect effect) {
        return routing.has(effect);
    }

    /** Whether it leaves nothing behind, in its transaction or its session. */
    public boolean onlyReads() {
        return Arrays.stream(Effect.values()).noneMatch(effect -> effect != Effect.READS_NOW && has(effect));
    }

    public boolean writes() {
        return has(Effect.WRITES) || has(Effect.LOCKS_ROWS);
    }

    public Map<String, Set<Shard>> shards() {
        return routing.shards(request.sql().shape()::value, arguments);
    }

    public NamedRows namedRows() {
        return routing.namedRows(request.sql().shape()::value, arguments);
    }

    public Map<Group, KeyCondition> keys() {
        return routing.keys(request.sql().shape()::value, arguments);
    }

    /** The first key fields of all sharded rows that it may depend on or change; empty if they cannot be listed. */
    public Optional<Set<KeyValue>> firstValues() {
        // Keys that a global index has found say only where such rows were a moment ago.
        return routing.tables().keyed() && arguments.found().isEmpty()
                ? KeyPoints.firstValues(keys().values().iterator().next())
                : Optional.empty();
    }

    public String reason() {
        return routing.reason(request.sql().shape()::value, arguments);
    }
}
