package io.shardwright.cluster.move;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.GeneratedValues;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;

/** Lets a command find, before it changes anything, what would stop the rows that it is about to spread or copy. */
public final class MoveCheck {
    private MoveCheck() {}

    /** For a table that is to be sharded, or to become a reference table. The router's role must be able to read it. */
    public static List<Obstacle> ofNewTable(Maintenance maintenance, TableName table, boolean sharded) {
        List<Obstacle> obstacles = new ArrayList<>();
        NodeSession home = maintenance.home();
        if (maintenance.nodes().size() > 1) {
            obstacles.addAll(GeneratedValues.obstacles(home, table, "true"));
            maintenance.nodes().stream()
                    .filter(node -> sharded || !node.equals(home))
                    .forEach(node -> obstacles.addAll(Publications.obstacles(home, node, List.of(table))));
        }
        return obstacles;
    }
}
