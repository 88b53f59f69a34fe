package io.shardwright.cluster.tenant;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Announcement;
import io.shardwright.cluster.topology.Cluster;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How many statements of a tenant each router runs at once. The home node keeps the limits. */
public final class TenantLimits {
    /** One row for each {@link Limit}, for the router's role. */
    public static final String QUERY = "SELECT group_name, tenant, statements FROM shardwright.tenant_limit";

    /**
     * One limit.
     *
     * @param tenant null for each of the group's tenants that has no limit of its own
     * @param statements 0 for none
     */
    public record Limit(String group, @Nullable String tenant, int statements) {}

    private TenantLimits() {}

    static List<Limit> read(NodeSession home) {
        return home.query(QUERY, row -> new Limit(row.getString(1), row.getString(2), row.getInt(3)));
    }

    /** Sets or removes a limit, also while a plan runs, and names the routers that have not yet heard of it. */
    public static List<String> set(Cluster cluster, Limit limit) {
        try (NodeSession home = cluster.homeSession()) {
            return Announcement.publish(cluster, home, () -> {
                home.execute(
                        "DELETE FROM shardwright.tenant_limit WHERE group_name = ? AND tenant IS NOT DISTINCT FROM ?::text",
                        limit.group(),
                        limit.tenant());
                if (limit.statements() > 0) {
                    home.execute(
                            "INSERT INTO shardwright.tenant_limit VALUES (?, ?::text, ?)",
                            limit.group(),
                            limit.tenant(),
                            limit.statements());
                }
            });
        }
    }
}
