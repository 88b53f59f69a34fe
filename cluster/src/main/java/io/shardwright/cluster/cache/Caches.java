package io.shardwright.cluster.cache;

import io.shardwright.cluster.cache.CachedTables.Entry;
import io.shardwright.cluster.metadata.Scripts;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Announcement;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.error.ShardwrightException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * What can be done to the routers' caches. Each change is announced as a new version of the schema, at which a router
 * drops all that it has cached. Each gives warnings, in sentences, about what it could not reach.
 */
public final class Caches {
    private Caches() {}

    /** Caches tables, or changes how. The caller has made sure that they are sharded or reference tables. */
    public static List<String> add(Cluster cluster, NodeSession home, Collection<Entry> entries) {
        return change(cluster, home, () -> entries.forEach(entry -> CachedTables.put(home, entry)));
    }

    public static List<String> remove(Cluster cluster, NodeSession home, Collection<Entry> entries) {
        return change(cluster, home, () -> entries.forEach(entry -> CachedTables.remove(home, entry)));
    }

    /** Drops every cached row, from all routers and from Redis. It is for after a write that bypassed the routers. */
    public static List<String> clear(Cluster cluster) {
        try (NodeSession home = cluster.homeSession()) {
            return CachedTables.read(home).isEmpty() ? List.of() : change(cluster, home, () -> {});
        }
    }

    /** Caches tables as a user wants, and tries each Redis that they name. Empty if they are cached so already. */
    public static Optional<List<String>> follow(Cluster cluster, NodeSession home, List<CacheDesign> designs) {
        List<Entry> entries =
                designs.stream().map(design -> new Entry(design, false)).toList();
        if (CachedTables.read(home).containsAll(entries)) {
            return Optional.empty();
        }
        List<String> warnings = new ArrayList<>(add(cluster, home, entries));
        for (RedisUrl url : urls(designs)) {
            try (RedisStore store = new RedisStore(url, cluster.state().id())) {
                store.check();
            } catch (ShardwrightException e) {
                warnings.add(e.getMessage() + " " + e.remedy().orElse("") + " Until then, reads go to the nodes.");
            }
        }
        return Optional.of(warnings);
    }

    private static List<String> change(Cluster cluster, NodeSession home, Runnable change) {
        List<CacheDesign> before =
                CachedTables.read(home).stream().map(Entry::design).toList();
        List<String> warnings = new ArrayList<>();
        List<String> behind = Announcement.publish(cluster, home, () -> {
            home.execute(Scripts.CACHED_TABLE);
            change.run();
        });
        if (!behind.isEmpty()) {
            warnings.add("The change to the cache has not yet reached " + String.join(", ", behind) + ".");
        }
        for (RedisUrl url : urls(before)) {
            try (RedisStore store = new RedisStore(url, cluster.state().id())) {
                store.purge();
            } catch (ShardwrightException e) {
                warnings.add(
                        e.getMessage() + " No router will use the rows that it holds, and they expire by themselves.");
            }
        }
        return warnings;
    }

    private static List<RedisUrl> urls(Collection<CacheDesign> designs) {
        return designs.stream()
                .flatMap(design -> design.redis().stream())
                .distinct()
                .toList();
    }
}
