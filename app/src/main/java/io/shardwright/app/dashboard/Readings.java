package io.shardwright.app.dashboard;

import io.shardwright.app.report.HotReport;
import io.shardwright.app.report.PlanReport;
import io.shardwright.app.report.ScatterReport;
import io.shardwright.app.report.ShardReport;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.inspect.Status.NodeStatus;
import io.shardwright.cluster.load.MeasuredLoad;
import io.shardwright.cluster.load.Reach;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.tenant.TenantList;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Census;
import io.shardwright.core.balance.Weight;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** What the API says of the cluster. The records' components are the names in its JSON. */
final class Readings {
    private static final Duration LIVE = Duration.ofSeconds(1);
    private static final Duration SLOW = Duration.ofSeconds(30);
    private static final int MOST_LISTED = 10;

    /** @param routers empty while the catalog is down */
    record Nodes(String database, List<NodeStatus> nodes, boolean catalogUp, List<String> routers) {}

    /** The rates are of statements a second. */
    record Traffic(double cached, double oneNode, double severalNodes, List<ScatterReport> scattered) {}

    /** @param unmeasured the groups whose sizes could not be read, and are given as 0 */
    record Shards(List<ShardReport> shards, List<String> unmeasured) {}

    record Heat(long stepSeconds, List<HeatMap.Picture> groups) {}

    private record Sizes(ShardMap map, Supplier<Map<Integer, Weight>> byShard) {}

    private final Cluster cluster;
    private final Health health;
    private final HeatMap heat = new HeatMap();
    private final Map<String, Sizes> sizes = new HashMap<>();
    private final Supplier<MeasuredLoad> load = recent(LIVE, Plans::load);

    final Supplier<Optional<Plan>> unfinishedPlan = recent(Duration.ofSeconds(2), Plans::unfinished);
    final Supplier<HotReport> hot;
    final Supplier<List<TenantList.Entry>> tenants = recent(SLOW, this::readTenants);
    final Supplier<List<IndexStatus>> indexes;

    Readings(Cluster cluster, Health health) {
        this.cluster = cluster;
        this.health = health;
        hot = recent(LIVE, plans -> HotReport.read(new Remedies(cluster, plans)));
        indexes = new Recent<>(LIVE, () -> IndexStatus.read(cluster));
    }

    private <T> Supplier<T> recent(Duration age, Function<Plans, T> reader) {
        return new Recent<>(age, () -> read(reader));
    }

    private <T> T read(Function<Plans, T> reader) {
        try (Plans plans = Plans.open(cluster)) {
            return reader.apply(plans);
        }
    }

    /** For a reading that can be done without. */
    static <T> Optional<T> attempt(Supplier<T> reading) {
        try {
            return Optional.of(reading.get());
        } catch (ShardwrightException unavailable) {
            return Optional.empty();
        }
    }

    Nodes nodes() {
        Optional<List<String>> routers =
                cluster.catalog().isConnected() ? attempt(cluster.catalog()::routers) : Optional.empty();
        return new Nodes(
                cluster.state().home().address().database(),
                health.nodes(),
                routers.isPresent(),
                routers.orElse(List.of()));
    }

    Traffic traffic() {
        MeasuredLoad now = load.get();
        return new Traffic(
                now.rate(Reach.CACHE),
                now.rate(Reach.ONE_NODE),
                now.rate(Reach.SEVERAL_NODES),
                now.scattered().stream()
                        .limit(MOST_LISTED)
                        .map(ScatterReport::of)
                        .toList());
    }

    synchronized Shards shards() {
        Map<String, Group> groups = cluster.state().groups();
        sizes.keySet().retainAll(groups.keySet());
        Optional<MeasuredLoad> now = attempt(load);
        Shards all = new Shards(new ArrayList<>(), new ArrayList<>());
        for (Group group : groups.values()) {
            Map<Integer, Weight> weights = attempt(sizesOf(group)).orElse(Map.of());
            Map<Integer, Double> rates = now.map(seen -> seen.rates(group)).orElse(Map.of());
            if (weights.isEmpty()) {
                all.unmeasured.add(group.name());
            }
            for (Shard shard : group.map().shards()) {
                Weight size = weights.getOrDefault(shard.id(), Weight.NONE);
                all.shards.add(ShardReport.of(
                        group, shard, new Weight(size.rows(), size.bytes(), rates.getOrDefault(shard.id(), 0.0))));
            }
        }
        return all;
    }

    private Supplier<Map<Integer, Weight>> sizesOf(Group group) {
        Sizes known = sizes.get(group.name());
        if (known == null || !known.map.equals(group.map())) {
            known = new Sizes(group.map(), recent(SLOW, plans -> weigh(plans, group)));
            sizes.put(group.name(), known);
        }
        return known.byShard;
    }

    private static Map<Integer, Weight> weigh(Plans plans, Group group) {
        Census census = plans.planner(Progress.NONE).measure(group).census();
        return group.map().shards().stream().collect(Collectors.toMap(Shard::id, census::of));
    }

    /** To be called once in each of the heat map's steps. */
    void recordHeat() {
        Collection<Group> groups = cluster.state().groups().values();
        Optional<MeasuredLoad> now = groups.isEmpty() ? Optional.empty() : attempt(() -> read(Plans::load));
        heat.add(groups, group -> now.map(seen -> seen.latestRates(group)).orElse(Map.of()));
    }

    Heat heat() {
        return new Heat(
                HeatMap.STEP.toSeconds(),
                cluster.state().groups().values().stream().map(heat::draw).toList());
    }

    private List<TenantList.Entry> readTenants(Plans plans) {
        return TenantList.read(
                cluster, cluster.state().groups().values(), plans.keyLoads(), TenantList.Order.SIZE, MOST_LISTED);
    }

    /** The oldest first. */
    List<PlanReport> plans() {
        return read(Plans::list).stream().map(PlanReport::of).toList();
    }
}
