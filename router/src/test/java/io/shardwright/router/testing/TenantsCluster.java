package io.shardwright.router.testing;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The schema in tenants/ behind a router. A test leaves the tenants that it finds, and their places, as they are. */
public final class TenantsCluster {
    public static final String THINGS = "\"odd schema\".\"thing \"\"1\"\"\"";
    static final List<String> TABLES = List.of("projects", THINGS, "events", "stars", "history");

    private static TenantsCluster shared;

    public final TestCluster nodes = TestCluster.start(3);
    public final Reshapes accounts = new Reshapes(nodes, "account");
    private final Router router = startRouter(Router.Limits.DEFAULT);

    private TenantsCluster() throws IOException, SQLException {
        run(file("schema.sql"));
        nodes.apply(file("design.yaml"));
        // Tenants acme and zeta are on node1, and mid is on node3.
        ShardMap map = accounts.map();
        accounts.to(map.reassign(shard -> "node" + (map.indexOf(shard.lower()) % 3 + 1)));
    }

    public static synchronized TenantsCluster shared() throws IOException, SQLException {
        if (shared == null) {
            shared = new TenantsCluster();
        }
        return shared;
    }

    public static String file(String name) {
        return Resource.text(TenantsCluster.class, "/tenants/" + name);
    }

    public Router startRouter(Router.Limits limits) {
        return Router.start(nodes.cluster(), Loopback.address(0), limits);
    }

    public NodeLogin routed() {
        return nodes.user(router.port());
    }

    /** A role that was made with the password "secret", at the server of another login. */
    public static NodeLogin as(String role, NodeLogin server) {
        return new NodeLogin(server.address().withUser(role), "secret");
    }

    public void run(String sql) throws SQLException {
        Jdbc.execute(routed(), sql);
    }

    public List<String> rows(String sql) throws SQLException {
        return Jdbc.rows(routed(), sql);
    }

    /** Every row of group account as text, read from the nodes themselves. */
    public List<String> stored(String conditionOnTenant) throws SQLException {
        List<String> rows = new ArrayList<>();
        String query = String.join(
                " UNION ALL ",
                TABLES.stream()
                        .map(table -> "SELECT tableoid::regclass || ' ' || t FROM %s t WHERE %s %s"
                                .formatted(table, table.equals(THINGS) ? "\"Tenant\"" : "tenant", conditionOnTenant))
                        .toList());
        for (int node = 0; node < nodes.cluster().refresh().nodes().size(); node++) {
            rows.addAll(Jdbc.rows(nodes.node(node), query));
        }
        Collections.sort(rows);
        return rows;
    }
}
