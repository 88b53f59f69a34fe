package io.shardwright.cluster.setup;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Constraints;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Says which zones a node is in. It moves no row. */
public final class Zones {
    private static final int MOST_PER_NODE = 16;
    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}][\\p{L}\\p{N}._/=:-]{0,62}");

    private Zones() {}

    private static void requireValid(List<String> zones) {
        if (zones.size() > MOST_PER_NODE) {
            throw ShardwrightException.badInput("A node can be in " + MOST_PER_NODE + " zones at most.", "Name fewer.");
        }
        for (String zone : zones) {
            if (!NAME.matcher(zone).matches()) {
                throw ShardwrightException.badInput(
                        "\"" + zone + "\" is no name for a zone.",
                        "Start with a letter or digit, and use up to 63 of them and . _ - / = : as in eu-west or cell-3.");
            }
        }
    }

    /** Puts a node in just these zones, unless it owns rows that are pinned to one that it would leave. */
    public static void set(Cluster cluster, String node, List<String> zones) {
        requireValid(zones);
        try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
            ClusterState before = maintenance.state();
            before.requireNode(node);
            ClusterState after =
                    before.withZones(node, zones.stream().distinct().toList());
            List<Obstacle> obstacles = new ArrayList<>();
            for (Group group : before.groups().values()) {
                List<Shard> owned = new OwnershipList(maintenance.node(node), group.name()).read();
                Set<String> known = Set.copyOf(new Constraints(group, before.sites()).brokenPins(owned));
                for (String problem : new Constraints(group, after.sites()).brokenPins(owned)) {
                    if (!known.contains(problem)) {
                        obstacles.add(
                                new Obstacle(
                                        "The change would break a pin: " + problem,
                                        "Move those shards to another node of the zone, or use: shardwright tenant pin --undo"));
                    }
                }
            }
            Obstacle.refuseIfAny("change the zones of " + node, obstacles);
            if (!after.equals(before)) {
                maintenance.publish(after);
            }
        }
    }
}
