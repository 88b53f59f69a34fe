package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.hotkey.HotKey.Remedy;
import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.cluster.load.KeyLoads;
import io.shardwright.cluster.load.KeyMeter.Use;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Picks the hot keys from the routers' counts, and chooses their remedies. */
final class HotKeys {
    /** A key is hot with this share of its group's reads or writes, given the least rate, or with the sure rate. */
    private static final double HOT_SHARE = 0.05;

    private static final double LEAST_RATE = 5;
    private static final double SURE_RATE = 500;

    private final ClusterState state;
    private final ClusterSchema schema;
    private final Layout layout;
    private final List<TableName> cached;
    private final KeyLoads loads;

    private HotKeys(ClusterState state, ClusterSchema schema, List<CachedTables.Entry> cached, KeyLoads loads) {
        this.state = state;
        this.schema = schema;
        this.layout = schema.layout(state);
        this.cached = cached.stream().map(entry -> entry.design().table()).toList();
        this.loads = loads;
    }

    /** The busiest first. */
    static List<HotKey> find(
            ClusterState state, ClusterSchema schema, List<CachedTables.Entry> cached, KeyLoads loads) {
        HotKeys finder = new HotKeys(state, schema, cached, loads);
        return state.groups().values().stream()
                .flatMap(group -> finder.of(group).stream())
                .sorted(Comparator.comparingDouble((HotKey key) -> key.load().statements())
                        .reversed())
                .toList();
    }

    private List<HotKey> of(Group group) {
        KeyLoad total = loads.of(group, List.of());
        List<KeyLoad> hot = loads.all(group).stream()
                .filter(load -> isHot(load.reads(), total.reads()) || isHot(load.writes(), total.writes()))
                .toList();
        return hot.stream()
                .filter(load -> !isExplained(load, hot))
                .map(load -> judge(group, load, Math.min(1, load.statements() / total.statements())))
                .toList();
    }

    private static boolean isHot(double rate, double total) {
        return rate >= SURE_RATE || (rate >= LEAST_RATE && rate >= HOT_SHARE * total);
    }

    /** Whether a first field is hot mostly through one longer key, which then speaks for it. */
    private static boolean isExplained(KeyLoad first, List<KeyLoad> hot) {
        return first.key().size() == 1
                && hot.stream()
                        .anyMatch(load -> load.key().size() > 1
                                && load.key().get(0).equals(first.key().get(0))
                                && load.statements() >= first.statements() / 2);
    }

    private HotKey judge(Group group, KeyLoad load, double share) {
        List<KeyValue> key = load.key();
        Set<TableName> uncached = load.tables(Use::suitsCache);
        uncached.removeIf(
                table -> cached.contains(table) || schema.schema().table(table).isEmpty());
        Set<TableName> written = load.tables(Use::writes);
        boolean oneRow = !written.isEmpty() && written.stream().allMatch(table -> namesOneRow(table, key.size()));
        boolean spread = group.directive(Directive.Kind.SPREAD, key).isPresent();
        boolean alone = Stream.of(key, key.subList(0, 1))
                .flatMap(prefix -> group.directive(Directive.Kind.ISOLATE, prefix).stream())
                .anyMatch(directive -> directive.ownNode().isPresent());
        boolean movable = layout.nodes().size() > 1 && !spread;
        double cacheable = load.rate(Use.CACHEABLE_READ) + load.rate(Use.CACHED_READ);

        List<Remedy> remedies = new ArrayList<>();
        // Each write costs a miss, so a cache needs several reads for each.
        if (!uncached.isEmpty() && cacheable >= 2 * (load.statements() - cacheable)) {
            remedies.add(Remedy.CACHE);
        }
        // Salting makes each read of the key ask several nodes.
        if (movable
                && !oneRow
                && load.writes() >= load.onNodes() / 2
                && load.writes() >= LEAST_RATE
                && mayBeSpread(group, key)) {
            remedies.add(Remedy.SALT);
        }
        // Once the cache answers most of what it can, the rest is mostly the fading count from before it.
        double left = load.statements() - (load.rate(Use.CACHED_READ) >= cacheable / 2 ? cacheable : 0);
        if (movable && !alone && left >= Math.min(SURE_RATE, load.statements() / 4)) {
            remedies.add(Remedy.ISOLATE);
        }
        return new HotKey(group, load, share, List.copyOf(remedies), uncached, oneRow);
    }

    /** A group without salt counts, as its design may be given some. */
    private boolean mayBeSpread(Group group, List<KeyValue> key) {
        return key.size() < group.fields().size()
                || group.saltFields().isEmpty()
                || KeyPlanner.saltObstacles(schema, state, group).isEmpty();
    }

    private boolean namesOneRow(TableName name, int fields) {
        return Optional.ofNullable(layout.shardedTables().get(name))
                .map(ShardedTable::keyColumns)
                .filter(columns -> schema.table(name).uniqueIndexes().stream()
                        .anyMatch(index -> index.expressions().isEmpty()
                                && index.predicate().isEmpty()
                                && columns.stream().limit(fields).toList().containsAll(index.columns())))
                .isPresent();
    }
}
