package io.shardwright.app.report;

import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.hotkey.AdaptiveSettings;
import io.shardwright.cluster.hotkey.HotKey;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.cluster.load.KeyMeter.Use;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The hot keys, the cached tables and adaptive mode in JSON. */
public record HotReport(
        List<Key> keys,
        List<Cached> cache,
        @Nullable AdaptiveSettings adaptive,
        @Nullable String adaptiveNote) {
    /** The rates are of statements a second. */
    public record Key(
            String group,
            String key,
            List<String> nodes,
            double reads,
            double cachedReads,
            double writes,
            double share,
            String remedy,
            String advice) {}

    /** @param redis null if each router keeps its own answers */
    public record Cached(
            String table, int stalenessSeconds, @Nullable String redis, boolean adaptive) {}

    public static HotReport read(Remedies remedies) {
        return new HotReport(
                remedies.hotKeys().stream().map(HotReport::key).toList(),
                cached(remedies.cached()),
                remedies.adaptive().orElse(null),
                remedies.adaptiveNote().orElse(null));
    }

    public static List<Cached> cached(List<CachedTables.Entry> entries) {
        return entries.stream()
                .map(entry -> new Cached(
                        entry.design().table().toString(),
                        entry.design().staleness(),
                        entry.design().redis().map(RedisUrl::toString).orElse(null),
                        entry.adaptive()))
                .toList();
    }

    private static Key key(HotKey hot) {
        Group group = hot.group();
        KeyLoad load = hot.load();
        return new Key(
                group.name(),
                group.describeKey(load.key()),
                group.map().shardsOf(group.tokensOf(load.key())).stream()
                        .map(Shard::node)
                        .distinct()
                        .sorted()
                        .toList(),
                rounded(load.reads(), 10),
                rounded(load.rate(Use.CACHED_READ), 10),
                rounded(load.writes(), 10),
                rounded(hot.share(), 1000),
                hot.remedies().isEmpty() ? "none" : hot.remedies().get(0).label(),
                RemedyText.of(hot));
    }

    private static double rounded(double value, int steps) {
        return (double) Math.round(steps * value) / steps;
    }
}
