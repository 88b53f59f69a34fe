package io.shardwright.cluster.tenant;

import com.google.common.collect.MinMaxPriorityQueue;
import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.cluster.load.KeyLoads;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.tenant.TenantLimits.Limit;
import io.shardwright.cluster.tenant.TenantRoles.Binding;
import io.shardwright.cluster.tenant.TenantSizes.Size;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A group's largest or busiest tenants, followed by the others that have a role or a limit of their own. */
public final class TenantList {
    /** What comes first. */
    public enum Order {
        SIZE,
        LOAD
    }

    /**
     * One tenant; its shape is the JSON of {@code tenant list}.
     *
     * @param estimated whether rows and bytes come from a sample
     * @param reads each second, on all routers, as are the writes
     * @param limit of statements at once; null if there is none
     */
    public record Entry(
            String group,
            String tenant,
            long rows,
            long bytes,
            boolean estimated,
            double reads,
            double writes,
            List<String> nodes,
            @Nullable Integer limit,
            List<String> roles) {}

    private record Weighed(Size size, double reads, double writes) {}

    private final Group group;
    private final Map<KeyValue, KeyLoad> loads = new HashMap<>();
    private final Map<String, Integer> limits = new HashMap<>();
    private final Map<String, List<String>> roles = new HashMap<>();
    private @Nullable Integer defaultLimit;

    private TenantList(Group group, NodeSession home, KeyLoads measured) {
        this.group = group;
        measured.firstFields(group).forEach(load -> loads.put(load.key().get(0), load));
        for (Limit limit : TenantLimits.read(home)) {
            if (limit.group().equals(group.name()) && limit.tenant() == null) {
                defaultLimit = limit.statements();
            } else if (limit.group().equals(group.name())) {
                limits.put(limit.tenant(), limit.statements());
            }
        }
        for (Binding binding : TenantRoles.read(home)) {
            if (binding.group().equals(group.name())) {
                roles.computeIfAbsent(binding.tenant(), unused -> new ArrayList<>())
                        .add(binding.role());
            }
        }
    }

    /** The tenants of each group in turn. The groups of indexes have none. */
    public static List<Entry> read(Cluster cluster, Collection<Group> groups, KeyLoads loads, Order order, int most) {
        List<Entry> entries = new ArrayList<>();
        for (Group group : groups) {
            if (!GlobalIndex.isIndexGroup(group.name())) {
                try (NodeSession home = cluster.homeSession()) {
                    entries.addAll(new TenantList(group, home, loads).entries(cluster, order, most));
                }
            }
        }
        return entries;
    }

    private List<Entry> entries(Cluster cluster, Order order, int most) {
        Comparator<Weighed> bySize =
                Comparator.comparingLong(tenant -> -tenant.size().bytes());
        Comparator<Weighed> byLoad = Comparator.comparingDouble(tenant -> -tenant.reads() - tenant.writes());
        Comparator<Weighed> ranking = (order == Order.SIZE
                        ? bySize.thenComparing(byLoad)
                        : byLoad.thenComparing(bySize))
                .thenComparing(tenant -> tenant.size().tenant());

        Set<KeyValue> configured = new HashSet<>();
        for (Set<String> texts : List.of(limits.keySet(), roles.keySet())) {
            texts.forEach(text -> Tenant.typeIn(group).parse(text).ifPresent(configured::add));
        }
        Set<KeyValue> unseen = new HashSet<>(configured);
        unseen.addAll(loads.keySet());
        unseen.remove(KeyValue.NULL);

        MinMaxPriorityQueue<Weighed> top =
                MinMaxPriorityQueue.orderedBy(ranking).maximumSize(most).create();
        Set<Weighed> shown = new HashSet<>();
        Consumer<Size> rank = size -> {
            KeyLoad load = loads.get(size.tenant());
            Weighed tenant = load == null ? new Weighed(size, 0, 0) : new Weighed(size, load.reads(), load.writes());
            top.add(tenant);
            if (configured.contains(size.tenant())) {
                shown.add(tenant);
            }
        };
        boolean estimated = TenantSizes.measure(cluster, group, rank.andThen(size -> unseen.remove(size.tenant())));
        unseen.forEach(tenant -> rank.accept(new Size(tenant, 0, 0, Holding.expectedNodes(new Tenant(group, tenant)))));
        shown.addAll(top);
        return shown.stream()
                .sorted(ranking)
                .map(tenant -> entry(tenant, estimated))
                .toList();
    }

    private Entry entry(Weighed tenant, boolean estimated) {
        String text = new Tenant(group, tenant.size().tenant()).text();
        return new Entry(
                group.name(),
                text,
                tenant.size().rows(),
                tenant.size().bytes(),
                estimated,
                Math.rint(10 * tenant.reads()) / 10,
                Math.rint(10 * tenant.writes()) / 10,
                tenant.size().nodes(),
                limits.containsKey(text) ? limits.get(text) : defaultLimit,
                roles.getOrDefault(text, List.of()));
    }
}
