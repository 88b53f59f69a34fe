package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.cache.CacheCheck;
import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.cache.CachedTables.Entry;
import io.shardwright.cluster.cache.Caches;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.Design;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.List;
import java.util.Optional;

/** What an operator can learn and do about hot keys without moving rows. Changes give warnings, in sentences. */
public record Remedies(Cluster cluster, Plans plans) {

    public List<HotKey> hotKeys() {
        ClusterSchema schema = ClusterSchema.read(plans.home());
        return HotKeys.find(cluster.refresh(), schema, cached(), plans.keyLoads());
    }

    public List<Entry> cached() {
        return CachedTables.read(plans.home());
    }

    public List<String> cache(List<CacheDesign> wanted) {
        ClusterSchema schema = ClusterSchema.read(plans.home());
        List<CacheDesign> designs = spelled(wanted, schema);
        Obstacle.refuseIfAny(
                "cache that",
                CacheCheck.obstacles(
                        designs,
                        schema.schema(),
                        schema.placed().stream().map(Placed::table).toList()));
        return Caches.follow(cluster, plans.home(), designs).orElse(List.of());
    }

    public List<String> uncache(List<TableName> tables) {
        ClusterSchema schema = ClusterSchema.read(plans.home());
        List<CacheDesign> designs = spelled(tables.stream().map(CacheDesign::of).toList(), schema);
        List<TableName> names = designs.stream().map(CacheDesign::table).toList();
        Obstacle.refuseIfAny("stop caching that", CacheCheck.obstacles(designs, schema.schema(), names));
        return remove(cached().stream()
                .filter(entry -> names.contains(entry.design().table()))
                .toList());
    }

    private static List<CacheDesign> spelled(List<CacheDesign> designs, ClusterSchema schema) {
        return new Design(List.of(), List.of(), List.of(), List.of(), designs)
                .spelledAs(schema.schema())
                .cache();
    }

    private List<String> remove(List<Entry> entries) {
        return entries.isEmpty() ? List.of() : Caches.remove(cluster, plans.home(), entries);
    }

    public Optional<AdaptiveSettings> adaptive() {
        return AdaptiveSettings.TABLE.read(plans.home());
    }

    /** What adaptive mode last did, or could not do. */
    public Optional<String> adaptiveNote() {
        return AdaptiveSettings.TABLE.note(plans.home());
    }

    public void turnOn(AdaptiveSettings settings) {
        AdaptiveSettings.TABLE.write(plans.home(), settings);
    }

    /** The caches that adaptive mode has made end at once. The coordinator undoes its moves by plans. */
    public List<String> turnOff() {
        AdaptiveSettings.TABLE.remove(plans.home());
        return remove(cached().stream().filter(Entry::adaptive).toList());
    }
}
