package io.shardwright.app.command.cluster;

import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.CatalogServer;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.layout.Group;
import io.shardwright.router.Router;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(180)
class CatalogRebuildSuite {
    private AutoCloseable server;

    @AfterEach
    void stop() throws Exception {
        server.close();
    }

    @ParameterizedTest
    @EnumSource
    void routersServeWithoutTheCatalogAndFollowItOnceItIsRebuilt(CatalogServer kind, @TempDir Path directory)
            throws Exception {
        int port = Loopback.freePort(0);
        server = kind.start(directory.resolve("first"), port);
        CatalogUrl url = kind.url(port, "/shop");
        try (TestCluster nodes = TestCluster.start(2)) {
            nodes.onEveryNode("""
                    CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE later (id int PRIMARY KEY);
                    CREATE FUNCTION spend(id int) RETURNS int LANGUAGE sql AS 'SELECT 1'""");
            nodes.apply(
                    "{groups: {g: {tables: {orders: {id: hashed}}}}, functions: {spend: {group: g, argument: id}}}");
            ClusterState before = nodes.cluster().refresh();
            String rebuild = "catalog rebuild --catalog " + url + " --node "
                    + nodes.cluster().login("node1").urlWithPassword();
            assertThat(Console.PLAIN.succeeds(rebuild)).contains("rebuilt: 2 nodes and 1 group");
            assertThat(Console.PLAIN.succeeds(rebuild)).contains("lacks nothing");

            try (Cluster cluster = Cluster.open(url, nodes.cluster().passwords());
                    Router router = Router.start(cluster, Loopback.address(0))) {
                NodeLogin client = nodes.user(router.port());
                // As after a crash between a move's commit and its publication.
                Group group = before.groups().get("g");
                cluster.replace(
                        cluster.state().withGroup(group.withMap(group.map().reassign(shard -> "node1"))));
                server.close();
                await(() -> !cluster.catalog().isConnected());
                Jdbc.execute(client, "INSERT INTO orders SELECT generate_series(1, 100)");
                Jdbc.execute(client, "ALTER TABLE orders ADD note text");
                assertThat(Jdbc.rows(client, "SELECT count(*), count(note) FROM orders"))
                        .containsExactly("100|0");
                assertThatThrownBy(cluster::refresh).hasMessageContaining("The catalog at " + url);

                server = kind.start(directory.resolve("empty"), port);
                assertThat(Console.PLAIN.succeeds(rebuild)).contains("has been rebuilt");
                try (Cluster command = Cluster.open(url, nodes.cluster().passwords())) {
                    assertThat(command.state())
                            .usingRecursiveComparison()
                            .ignoringFields("revision")
                            .isEqualTo(before);
                    await(() -> cluster.state().equals(command.state())
                            && !command.catalog().routers().isEmpty());
                    Apply.run(
                            command, DesignFile.parse("{groups: {h: {tables: {later: {id: hashed}}}}}"), Progress.NONE);
                    Jdbc.execute(client, "INSERT INTO later SELECT generate_series(1, 100)");
                    assertThat(Jdbc.rows(nodes.node(1), "SELECT count(*) > 0 FROM later"))
                            .containsExactly("t");
                    assertThat(Verification.run(command, Progress.NONE).problems())
                            .isEmpty();
                }
            }
        }
    }
}
