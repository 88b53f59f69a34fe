package io.shardwright.router.cache;

import static java.util.stream.Collectors.toUnmodifiableMap;

import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodePools;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A router's cache, which exists only while a table is cached. */
public final class SharedCache implements AutoCloseable {
    private final Cluster cluster;
    private final NodePools pools;
    private volatile @Nullable CachePolicy policy;
    private long version;
    private boolean closed;

    public SharedCache(Cluster cluster, NodePools pools) {
        this.cluster = cluster;
        this.pools = pools;
    }

    /** Null if no table is cached. It is another object after each change of the schema. */
    public @Nullable CachePolicy policy() {
        return policy;
    }

    /** Follows a version of the schema that has been published. No answer from before it is kept. */
    public void published(long latest) {
        if (latest != version) {
            String home = cluster.state().home().name();
            adopt(
                    latest,
                    CachedTables.read(sql -> pools.selectValue(home, sql)).stream()
                            .map(CachedTables.Entry::design)
                            .collect(toUnmodifiableMap(CacheDesign::table, design -> design)));
            version = latest;
        }
    }

    private synchronized void adopt(long latest, Map<TableName, CacheDesign> tables) {
        CachePolicy old = policy;
        if (tables.isEmpty() || closed) {
            policy = null;
            if (old != null) {
                old.results().close();
            }
        } else {
            ResultCache results = old == null ? new ResultCache(cluster) : old.results();
            results.restart(tables.values());
            policy = new CachePolicy(latest, tables, results);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        adopt(0, Map.of());
    }
}
