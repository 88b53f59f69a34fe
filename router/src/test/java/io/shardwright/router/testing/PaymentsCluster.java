package io.shardwright.router.testing;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;

/** The schema and data of the SQL cases, sharded over three nodes behind a router, and on one plain server. */
public final class PaymentsCluster implements AutoCloseable {
    private static PaymentsCluster shared;

    private final TestCluster nodes;
    private final Router router;

    /** @param design the text of a design file */
    public PaymentsCluster(String design) throws IOException, SQLException {
        nodes = TestCluster.start(3);
        router = startRouter(Router.Limits.DEFAULT);
        for (NodeLogin login : List.of(routed(), plain())) {
            Jdbc.execute(login, file("schema.sql"));
            Jdbc.execute(login, file("data.sql"));
        }
        nodes.apply(design);
    }

    /** One for all the tests of a run. A test leaves the data and the schema as it found them. */
    public static synchronized PaymentsCluster shared() throws IOException, SQLException {
        if (shared == null) {
            shared = new PaymentsCluster(file("design.yaml"));
        }
        return shared;
    }

    public static String file(String name) {
        return Resource.text(PaymentsCluster.class, "/sql-cases/" + name);
    }

    public TestCluster nodes() {
        return nodes;
    }

    /** One more router, for the caller to close. */
    public Router startRouter(Router.Limits limits) {
        return Router.start(nodes.cluster(), Loopback.address(0), limits);
    }

    public NodeLogin routed() {
        return nodes.user(router.port());
    }

    public NodeLogin plain() throws IOException {
        return nodes.plain();
    }

    /** The smallest customer id that a node holds; 0 is the home node. */
    public long customerOn(int node) throws SQLException {
        return Long.parseLong(
                Jdbc.rows(nodes.node(node), "SELECT min(customer_id) FROM customers WHERE customer_id > 0")
                        .get(0));
    }

    @Override
    public void close() {
        router.close();
        nodes.close();
    }
}
