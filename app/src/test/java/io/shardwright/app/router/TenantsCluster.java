package io.shardwright.app.router;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.ObjectArrays;
import com.google.common.io.Resources;
import io.shardwright.app.Commands;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.Router;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** The schema in tenants/ behind a router. A test leaves the tenants that it finds, and their places, as they are. */
final class TenantsCluster {
    static final String THINGS = "\"odd schema\".\"thing \"\"1\"\"\"";
    static final List<String> TABLES = List.of("projects", THINGS, "events", "stars", "history");

    private static TenantsCluster shared;

    final TestCluster nodes = TestCluster.start(3);
    final Reshapes accounts = new Reshapes(nodes, "account");
    private final Router router = startRouter(Router.Limits.DEFAULT);

    private TenantsCluster() throws IOException, SQLException {
        run(file("schema.sql"));
        nodes.apply(file("design.yaml"));
        // Tenants acme and zeta are on node1, and mid is on node3.
        ShardMap map = accounts.map();
        accounts.to(map.reassign(shard -> "node" + (map.indexOf(shard.lower()) % 3 + 1)));
    }

    static synchronized TenantsCluster shared() throws IOException, SQLException {
        if (shared == null) {
            shared = new TenantsCluster();
        }
        return shared;
    }

    static String file(String name) throws IOException {
        return Resources.toString(Resources.getResource("tenants/" + name), UTF_8);
    }

    Router startRouter(Router.Limits limits) {
        return Router.start(nodes.cluster(), new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), limits);
    }

    NodeLogin routed() {
        return nodes.user(router.port());
    }

    /** A role that was made with the password "secret", at the server of another login. */
    static NodeLogin as(String role, NodeLogin server) {
        return new NodeLogin(server.address().withUser(role), "secret");
    }

    void run(String sql) throws SQLException {
        TestCluster.execute(routed(), sql);
    }

    List<String> rows(String sql) throws SQLException {
        return TestCluster.rows(routed(), sql);
    }

    /** Every row of group account as text, read from the nodes themselves. */
    List<String> stored(String conditionOnTenant) throws SQLException {
        List<String> rows = new ArrayList<>();
        String query = String.join(
                " UNION ALL ",
                TABLES.stream()
                        .map(table -> "SELECT tableoid::regclass || ' ' || t FROM %s t WHERE %s %s"
                                .formatted(table, table.equals(THINGS) ? "\"Tenant\"" : "tenant", conditionOnTenant))
                        .toList());
        for (int node = 0; node < nodes.cluster().refresh().nodes().size(); node++) {
            rows.addAll(TestCluster.rows(nodes.node(node), query));
        }
        Collections.sort(rows);
        return rows;
    }

    /** Runs a tenant command, on group account unless it names one. */
    String succeeds(Object... arguments) {
        return Commands.succeeds(tenantCommand(arguments));
    }

    String fails(Object... arguments) {
        return Commands.fails(tenantCommand(arguments));
    }

    JsonNode json(Object... arguments) throws IOException {
        return new ObjectMapper().readTree(succeeds(ObjectArrays.concat(arguments, "--json")));
    }

    private String[] tenantCommand(Object[] arguments) {
        List<String> words = new ArrayList<>(List.of("tenant"));
        Stream.of(arguments).forEach(argument -> words.add(argument.toString()));
        if (Collections.disjoint(words, List.of("--group", "continue", "cancel"))) {
            words.addAll(List.of("--group", "account"));
        }
        words.addAll(List.of("--dir", folder()));
        return words.toArray(String[]::new);
    }

    String folder() {
        return nodes.folder().toString();
    }
}
