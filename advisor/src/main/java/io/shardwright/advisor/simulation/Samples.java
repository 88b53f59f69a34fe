package io.shardwright.advisor.simulation;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.primitives.Ints;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;

/** Keyed rows and drawn conditions, which hold for any number of nodes. The latest are kept, within a bound on memory. */
public final class Samples {
    private static final int MOST_TOKENS = 1_000_000;
    private static final int MOST_CONDITIONS = 400_000;
    private static final int MOST_DRAWS = 1024;
    private static final int FEWEST_DRAWS = 64;

    private final Profiler profiler;
    private final LoadingCache<TableKey, KeyedRows> rows;
    private final LoadingCache<UseKey, Draws> draws;

    private record TableKey(TableName table, ShardKey key) {}

    private record UseKey(Use use, ShardKey key) {}

    /** @param patterns how many share the draws */
    public Samples(Profiler profiler, int patterns) {
        int sharers = Math.max(patterns, profiler.tables().size());
        int mostDraws = Ints.constrainToRange(MOST_CONDITIONS / 2 / sharers, FEWEST_DRAWS, MOST_DRAWS);
        this.profiler = profiler;
        this.rows = CacheBuilder.newBuilder()
                .concurrencyLevel(1)
                .maximumWeight(MOST_TOKENS)
                .weigher((TableKey key, KeyedRows keyed) -> keyed.size())
                .build(CacheLoader.from(key -> new KeyedRows(profiler.table(key.table()), key.key(), target())));
        this.draws = CacheBuilder.newBuilder()
                .concurrencyLevel(1)
                .maximumWeight(MOST_CONDITIONS)
                .weigher((UseKey key, Draws drawn) -> drawn.shares().size())
                .build(CacheLoader.from(
                        key -> new Draws(key.use(), rows(key.use().table(), key.key()), mostDraws)));
    }

    public Profiler profiler() {
        return profiler;
    }

    public Target target() {
        return profiler.dataset().target();
    }

    public KeyedRows rows(TableName table, ShardKey key) {
        TableProfile profile = profiler.table(table);
        // Scanned here, since the cache would wrap a failure that the user is meant to read.
        key.names().forEach(name -> profile.sample().column(profile.field(name)));
        return rows.getUnchecked(new TableKey(table, key));
    }

    Draws draws(Use use, ShardKey key) {
        return draws.getUnchecked(new UseKey(use, key));
    }
}
