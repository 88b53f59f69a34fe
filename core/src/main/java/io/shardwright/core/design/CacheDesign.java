package io.shardwright.core.design;

import io.shardwright.core.schema.TableName;
import java.util.Optional;

/**
 * A table whose hot reads the routers may answer from a cache.
 *
 * @param staleness in seconds: a cached answer is of a query that began at most this long before
 * @param redis empty to keep the answers in each router
 */
public record CacheDesign(TableName table, int staleness, Optional<RedisUrl> redis) {
    public static final int USUAL_STALENESS = 5;
    public static final int MOST_STALENESS = 3600;

    public static CacheDesign of(TableName table) {
        return new CacheDesign(table, USUAL_STALENESS, Optional.empty());
    }

    CacheDesign withTable(TableName other) {
        return new CacheDesign(other, staleness, redis);
    }
}
