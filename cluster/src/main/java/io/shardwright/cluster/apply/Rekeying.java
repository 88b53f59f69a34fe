package io.shardwright.cluster.apply;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Undoes the groups to which a design gives another key, placement or set of groups, so that it can shard their tables
 * afresh. With all rows on the home node every key gives the same answers, so nothing has to pause; the price is that
 * they must fit there, and move twice.
 */
final class Rekeying {
    private final Maintenance maintenance;
    private final Design design;
    private final Progress progress;
    private final List<Group> groups;
    private final List<Placed> tables;

    /** @param awaited the groups that child tables are to join which are too large to do so while those are spread */
    Rekeying(Maintenance maintenance, Design design, Set<String> awaited, Progress progress) {
        this.maintenance = maintenance;
        this.design = design;
        this.progress = progress;
        List<Placed> placed = maintenance.placed();
        this.groups = maintenance.state().groups().values().stream()
                .filter(group -> awaited.contains(group.name())
                        || placed.stream().anyMatch(table -> table.isIn(group.name()) && changes(table, group)))
                .toList();
        this.tables = members(placed);
    }

    private List<Placed> members(List<Placed> placed) {
        return placed.stream()
                .filter(table -> groups.stream().anyMatch(group -> table.isIn(group.name())))
                .toList();
    }

    private boolean changes(Placed table, Group group) {
        for (GroupDesign asked : design.groups()) {
            ShardKey key = asked.tables().get(table.table());
            ParentDesign parent = asked.children().get(table.table());
            if (asked.members().contains(table.table())) {
                return !asked.name().equals(group.name())
                        || !asked.placement().equals(group.placement())
                        || !table.parent().map(ParentDesign::of).equals(Optional.ofNullable(parent))
                        || (key != null && !key.equals(group.keyIn(table.keyColumns())));
            }
        }
        return design.reference().contains(table.table());
    }

    boolean isNeeded() {
        return !groups.isEmpty();
    }

    /** What the home node will say once the groups are undone. */
    ClusterSchema after(ClusterSchema current) {
        return new ClusterSchema(
                current.version(),
                current.catalogRevision(),
                current.schema(),
                current.placed().stream()
                        .filter(table -> !tables.contains(table))
                        .toList());
    }

    List<Obstacle> obstacles() {
        List<Obstacle> obstacles = new ArrayList<>();
        for (Group group : groups) {
            if (!group.directives().isEmpty()) {
                obstacles.add(new Obstacle(
                        "In group %s, %s, and a new key would take all rows through the home node."
                                .formatted(group.name(), group.directives().get(0)),
                        "Undo the group's pins, isolations and salted keys first. \"shardwright status\" lists them."));
            }
        }
        groups.forEach(group -> obstacles.addAll(TenantRoles.obstaclesToRekeying(maintenance.home(), group.name())));
        for (Placed placed : tables) {
            if (!design.placedTables().contains(placed.table())) {
                obstacles.add(new Obstacle(
                        placed.table() + " is in a group whose key changes, but not in the design.",
                        "Give it a key in the design, or make it a reference table."));
            }
        }
        return obstacles;
    }

    /** Brings the groups' rows to the home node, and returns how many moved. */
    long gather() {
        String home = maintenance.state().home().name();
        try (Reshaper reshaper = Reshaper.open(maintenance, progress)) {
            long moved = 0;
            for (Group group : groups) {
                moved += reshaper.reshape(group.name(), group.map().reassign(shard -> home), Pace.FULL)
                        .rows();
            }
            return moved;
        }
    }

    /** Makes the gathered tables unsharded. Routers are right after each step, and so is whatever runs after a crash. */
    void release() {
        // DDL may have renamed or dropped some between two slices.
        List<Placed> gathered = members(maintenance.placed()).stream()
                .sorted(PlacedTables.parentsFirst(tables).reversed())
                .toList();
        for (NodeSession node : maintenance.nodes()) {
            for (Placed placed : gathered) {
                WriteGuards.withRelatedTables(
                        node,
                        List.of(placed.table()),
                        progress,
                        () -> node.run(connection -> NodeRules.release(connection, placed.table())));
            }
        }
        maintenance.publish(
                maintenance.state(),
                () -> gathered.forEach(placed -> PlacedTables.remove(maintenance.home(), placed.table())));
        maintenance.requireCurrentLayout();
        Map<String, Group> kept = new LinkedHashMap<>(maintenance.state().groups());
        groups.forEach(group -> kept.remove(group.name()));
        List<LocalFunction> functions = maintenance.state().functions().stream()
                .filter(function -> kept.containsKey(function.group()))
                .toList();
        maintenance.publish(maintenance.state().withGroups(kept).withFunctions(functions));
    }
}
