package io.shardwright.cluster.setup;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.index.IndexUpkeep;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Takes a node that owns nothing out of its cluster. Its database stays as it is, with copies that go stale. */
public final class Leave {
    private Leave() {}

    /** Refuses the only node, and a name that is no node's. */
    public static void requireRemovable(ClusterState state, String name) {
        state.requireNode(name);
        if (state.nodes().size() == 1) {
            throw ShardwrightException.refusal(
                    name + " is the only node, and cannot leave.", "Add another first, with: shardwright node add");
        }
    }

    /** Does nothing if the node has already left. */
    public static void run(Maintenance maintenance, String name, Progress progress) {
        ClusterState state = maintenance.state();
        boolean wasMember = IntStream.range(0, state.nextNodeNumber())
                .mapToObj(Node::nameOf)
                .anyMatch(name::equals);
        if (wasMember && !state.nodeNames().contains(name)) {
            return;
        }
        requireRemovable(state, name);
        if (state.home().name().equals(name)) {
            throw ShardwrightException.refusal(
                    name + " is still the home node.", "Run: shardwright node drain " + name);
        }
        NodeSession leaver = maintenance.node(name);
        List<Placed> placed = maintenance.placed();
        Map<String, Group> groups = new LinkedHashMap<>(state.groups());
        groups.keySet().removeIf(group -> placed.stream().noneMatch(table -> table.isIn(group)));
        for (Group group : groups.values()) {
            if (group.map().nodes().contains(name)
                    || !new OwnershipList(leaver, group.name()).read().isEmpty()) {
                throw ShardwrightException.notReady(
                        name + " still owns shards of group " + group.name() + ".",
                        "Run: shardwright node drain " + name);
            }
        }
        progress.step("Removing " + name);
        // Whatever used its shards has ended, and must not be left in doubt with this node as the decider.
        maintenance.requireCurrentLayout();
        IndexUpkeep.emptyBacklogs(maintenance.cluster(), name);
        maintenance.home().execute("""
                DELETE FROM shardwright.target_shard
                WHERE group_name IN (SELECT group_name FROM shardwright.target_shard WHERE node = ?)""", name);
        // Its copies go stale as soon as one router stops feeding them, so the others must be refused first.
        OwnershipLocks.requireLayout(leaver, maintenance.home().number(ClusterSchema.VERSION) + 1);
        maintenance.publish(state.withGroups(groups)
                .withNodes(state.nodes().stream()
                        .filter(node -> !node.name().equals(name))
                        .toList()));
        maintenance.requireCurrentLayout();
        if (maintenance.state().nodes().size() == 1) {
            NodeSession home = maintenance.home();
            LockWaits.withTables(home, List.of(), progress, () -> NodeRules.setOnlyNode(home, true));
        }
    }
}
