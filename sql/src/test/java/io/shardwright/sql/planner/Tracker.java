package io.shardwright.sql.planner;

import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.plan.PlanningContext;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The schema of tracker.sql, whose tables are linked by id, on three nodes. Orgs are placed as the customers of {@link Shop}. */
final class Tracker {
    private static PlanningContext context;

    private Tracker() {}

    static synchronized PlanningContext context() throws IOException, SQLException {
        if (context == null) {
            try (Connection connection = LiveServer.newDatabase("tracker")) {
                LiveServer.execute(connection, Shop.resource("tracker.sql"));
                context = new PlanningContext(LiveServer.schema(connection), layout(), List.of("public"));
            }
        }
        return context;
    }

    private static Layout layout() throws IOException, SQLException {
        Layout shop = Shop.context().layout();
        ShardedTable byOrg = new ShardedTable("customer", List.of("org_id"));
        return new Layout(
                shop.nodes(),
                shop.groups(),
                Map.of(
                        TableName.of("projects"), byOrg,
                        TableName.of("sprints"), byOrg,
                        TableName.of("drafts"), byOrg,
                        TableName.of("mentions"), byOrg,
                        TableName.of("tasks"), new ShardedTable("customer", link("tasks", "project_id", "projects")),
                        TableName.of("comments"), new ShardedTable("customer", link("comments", "task_id", "tasks"))),
                Set.of(),
                List.of(),
                false,
                List.of(),
                List.of(
                        link("projects", "parent_id", "projects"),
                        link("sprints", "project_id", "projects"),
                        link("drafts", "project_id", "projects")));
    }

    private static Link link(String child, String column, String parent) {
        return new Link(TableName.of(child), List.of(column), TableName.of(parent), List.of("id"));
    }
}
