package io.shardwright.cluster.apply;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.index.IndexPlan;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.sql.design.Obstacle;
import java.util.List;
import java.util.Set;

/**
 * Brings tables into a group that is already spread, while clients go on using them. They first form a group of their
 * own, which is a twin of the other but wholly on the home node. That is reshaped as any group is, and once the two maps
 * are the same the tables change groups without a row moving. Each step leaves a cluster that serves as it is.
 */
final class Joining {
    private Joining() {}

    /** The group in which tables wait to join this one. */
    static Group twin(Group group, String home) {
        return new Group(
                        TwinGroup.nameFor(group.name()),
                        group.fields(),
                        group.placement(),
                        group.map().reassign(shard -> home))
                .withSalt(group.saltFields())
                .withDirectives(group.directives());
    }

    /** As {@link #finish}, after an interruption, which may have come before unique keys were made to hold across nodes. */
    static long resume(Maintenance maintenance, Progress progress) {
        if (maintenance.state().groups().keySet().stream().noneMatch(TwinGroup::isTwin)) {
            return 0;
        }
        ClusterSchema current = ClusterSchema.read(maintenance.home());
        IndexPlan indexes = IndexPlan.of(maintenance, current, Indexes.keys(current), List.of());
        Obstacle.refuseIfAny("finish the last apply", indexes.obstacles());
        indexes.run(Set.of(), progress);
        return finish(maintenance, progress);
    }

    /** Completes every joining that has begun, and returns how many rows moved. */
    static long finish(Maintenance maintenance, Progress progress) {
        long moved = 0;
        for (String twin : maintenance.state().groups().keySet()) {
            Group group = TwinGroup.isTwin(twin) ? maintenance.state().groups().get(TwinGroup.original(twin)) : null;
            if (group != null) {
                moved += join(maintenance, twin, group, progress);
                forget(maintenance, twin, progress);
            }
        }
        return moved;
    }

    private static long join(Maintenance maintenance, String twin, Group group, Progress progress) {
        if (maintenance.members(twin).isEmpty()) {
            return 0;
        }
        try (Reshaper reshaper = Reshaper.open(maintenance, progress)) {
            // After an interruption, an operator may have pinned, isolated or gathered keys of the group.
            Group present = maintenance.state().groups().getOrDefault(twin, group);
            if (!present.directives().equals(group.directives())) {
                maintenance.publish(maintenance.state().withGroup(present.withDirectives(group.directives())));
            }
            long moved = reshaper.reshape(twin, reshaper.settle(group.name()), Pace.FULL)
                    .rows();
            maintenance.publish(
                    maintenance.state(),
                    () -> maintenance
                            .members(twin)
                            .forEach(table -> PlacedTables.put(maintenance.home(), table.inGroup(group.name()))));
            return moved;
        }
    }

    private static void forget(Maintenance maintenance, String twin, Progress progress) {
        // This waits out the transactions that hold the twin's shards, and gives the tables their group's triggers.
        Reshaper.open(maintenance, progress).close();
        ClusterState rest = maintenance.state().withoutGroups(twin::equals);
        Set<String> kept = rest.groups().keySet();
        maintenance.requireOwnershipChecks();
        maintenance.publish(rest);
        maintenance.nodes().forEach(node -> WriteGuards.forgetGroupsExcept(node, kept));
    }
}
