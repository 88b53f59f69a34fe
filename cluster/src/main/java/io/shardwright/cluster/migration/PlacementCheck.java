package io.shardwright.cluster.migration;

import io.shardwright.cluster.inspect.RunningDesign;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.DesignCheck;
import io.shardwright.sql.design.DesignFinding;
import io.shardwright.sql.design.Obstacle;
import io.shardwright.sql.design.ParentCheck;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Judges a migration's placements by the rules that {@code apply} has for a design. */
public final class PlacementCheck {
    private PlacementCheck() {}

    /**
     * Refuses to place an unsharded table, if that would give the design in use a new obstacle.
     *
     * @return the placement with its group's salt, if the table has those columns
     */
    public static Placed approve(Placed wanted, Schema schema, Layout layout) {
        Design design = RunningDesign.of(layout);
        Design changed = with(design, wanted, layout);
        DesignCheck.Result result = DesignCheck.check(changed, schema);
        List<Obstacle> added = obstacles(result, layout);
        if (!added.isEmpty()) {
            added.removeAll(obstacles(DesignCheck.check(design, schema), layout));
        }
        added.stream().findFirst().ifPresent(PlacementCheck::refuse);
        for (GroupDesign group : changed.groups()) {
            DesignCheck.Salt salt = result.salts().get(group.name());
            if (salt != null && wanted.parent().isEmpty() && salt.tables().contains(wanted.table())) {
                return wanted.withSalt(group.salt());
            }
        }
        return wanted;
    }

    /** Refuses a schema change after which a child table's rows could no longer be traced to their key. */
    public static void requireLinks(Layout before, Schema schema, Layout after) {
        after.shardedTables().forEach((name, table) -> {
            ShardedTable earlier = before.shardedTables().get(name);
            if (earlier != null && isLost(table, after) && !isLost(earlier, before)) {
                refuse(
                        new Obstacle(
                                "This would take away a table or column that places the rows of " + name + ".",
                                "Drop that table too, or first place it in another way, as with CALL shardwright.make_unsharded."));
            }
            Link link = table.parent().orElse(null);
            if (link != null) {
                ParentCheck.obstacle(
                                link,
                                schema.table(name).orElseThrow(),
                                schema.table(link.parent()).orElseThrow())
                        .ifPresent(obstacle -> refuse(new Obstacle(
                                "After this change, " + obstacle.cause(),
                                "Keep what places %s, or first place it in another way.".formatted(name))));
            }
        });
    }

    /** Refuses a schema change that has taken partitions from a parent table without looking at their rows. */
    public static void requirePartitions(Schema before, Schema after, Layout layout) {
        layout.shardedTables().values().stream()
                .flatMap(table -> table.parent().stream())
                .filter(link -> after.descendants(link.parent()).size()
                        < before.descendants(link.parent()).size())
                .findFirst()
                .ifPresent(link -> refuse(new Obstacle(
                        "This would take a partition from %s, which has the parents of %s."
                                .formatted(link.parent(), link.child()),
                        "Drop or detach the partition in a statement of its own.")));
    }

    private static boolean isLost(ShardedTable table, Layout layout) {
        return layout.group(table.group()).isPlaceholder();
    }

    private static void refuse(Obstacle obstacle) {
        throw ShardwrightException.refusal(obstacle.cause(), obstacle.remedy());
    }

    /** A unique key is judged when it gets its global index. */
    private static List<Obstacle> obstacles(DesignCheck.Result result, Layout layout) {
        List<Obstacle> obstacles = new ArrayList<>();
        result.obstacles().stream()
                .filter(finding -> finding.kind() != DesignFinding.Kind.UNIQUE_KEY)
                .forEach(finding -> obstacles.add(new Obstacle(finding.cause(), finding.remedy())));
        result.salts().forEach((group, salt) -> {
            if (layout.group(group).salted()) {
                obstacles.addAll(salt.obstacles());
            }
        });
        return obstacles;
    }

    private static Design with(Design design, Placed placed, Layout layout) {
        List<TableName> reference = new ArrayList<>(design.reference());
        if (placed.isReference()) {
            reference.add(placed.table());
        }
        List<GroupDesign> groups = design.groups().stream()
                .map(group -> placed.isIn(group.name()) ? with(group, placed, layout) : group)
                .toList();
        if (!placed.isReference() && groups.equals(design.groups())) {
            refuse(new Obstacle(
                    "Group %s has no other table, and would end."
                            .formatted(placed.group().orElseThrow()),
                    "Change its key with shardwright apply --rekey."));
        }
        return new Design(groups, reference, design.indexes(), design.functions());
    }

    private static GroupDesign with(GroupDesign group, Placed placed, Layout layout) {
        Map<TableName, ShardKey> tables = new LinkedHashMap<>(group.tables());
        Map<TableName, ParentDesign> children = new LinkedHashMap<>(group.children());
        placed.parent()
                .ifPresentOrElse(
                        link -> children.put(placed.table(), ParentDesign.of(link)),
                        () -> tables.put(
                                placed.table(), layout.group(group.name()).keyIn(placed.keyColumns())));
        return new GroupDesign(group.name(), group.placement(), tables, group.splitAt(), group.salt(), children);
    }
}
