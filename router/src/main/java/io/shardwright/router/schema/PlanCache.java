package io.shardwright.router.schema;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.shardwright.router.statement.Route;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The plans of reads across nodes, under one schema and layout. A plan depends on the values, so they are in its key. */
public final class PlanCache {
    private static final int BYTES = 4 << 20;
    private static final int BYTES_PER_TASK = 200;

    /** @param size of the text and the values */
    public record Key(
            String role, List<String> searchPath, String sql, List<Object> values, Optional<ZoneId> zone, int size) {}

    private final Cache<Key, Plan.Steps> plans = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(BYTES)
            .weigher(PlanCache::weigh)
            .build();

    /** Null if the statement is too long to be worth keeping, or its plan rests on what a lookup has found or on settings. */
    public static @Nullable Key key(Route route, PlanningContext context) {
        String sql = route.request().sql().text();
        List<Object> values = new ArrayList<>();
        long size = sql.length();
        for (Arguments.Parameter parameter : route.arguments().parameters()) {
            byte[] value = parameter.value();
            values.add(List.of(
                    parameter.type(),
                    parameter.binary(),
                    Optional.ofNullable(value).map(ByteBuffer::wrap)));
            size += value == null ? 0 : value.length;
        }
        return size > SchemaSnapshot.LONGEST_CACHED_TEXT
                        || route.arguments().restOnLookups()
                        || !route.arguments().session().settings().isEmpty()
                ? null
                : new Key(
                        context.privileges().role(),
                        context.searchPath(),
                        sql,
                        values,
                        route.arguments().zone(),
                        (int) size);
    }

    public Plan.@Nullable Steps find(Key key) {
        return plans.getIfPresent(key);
    }

    public void put(Key key, Plan.Steps plan) {
        plans.put(key, plan);
    }

    private static int weigh(Key key, Plan.Steps plan) {
        long tasks =
                plan.steps().stream().mapToLong(step -> step.tasks().size()).sum();
        return (int) Math.min(BYTES, (tasks + 1) * (BYTES_PER_TASK + key.size));
    }
}
