package io.shardwright.app.clients;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.app.jdbc.Drivers;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.Router;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The example application, as {@code mvn package} has built it. Its later migrations run on sharded tables. */
class ExampleSuite {
    private static final Path EXAMPLE = Path.of("..", "example").toAbsolutePath();

    @Test
    void itRunsUnchangedOnPostgresTheProxyAndTheDriver(@TempDir Path directory) throws Exception {
        try (TestCluster nodes = TestCluster.start(3);
                Launcher launcher = new Launcher(directory)) {
            NodeLogin plain = nodes.plain();
            launcher.environment().put("SHOP_USER", plain.address().user());
            launcher.environment().put("SHOP_PASSWORD", plain.password());
            launcher.environment()
                    .put("SHOP_URL", "jdbc:postgresql://" + plain.address().location());
            String expected = shop(launcher).succeeds();
            assertThat(expected).contains("too dear: 23514", "changed meanwhile", "[tea, SHIPPED, ");

            try (Router router =
                    Router.start(nodes.cluster(), new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
                NodeLogin routed = nodes.user(router.port());
                launcher.environment()
                        .put("SHOP_URL", "jdbc:postgresql://" + routed.address().location());
                assertThat(sharded(nodes, launcher)).isEqualTo(expected);
                TestCluster.execute(
                        routed,
                        "DROP TABLE purchase, customer, product, flyway_schema_history; DROP SEQUENCE customer_seq");
            }

            launcher.environment().put("SHOP_URL", Drivers.url(nodes));
            launcher.environment()
                    .put(
                            "SHARDWRIGHT_CATALOG_PASSWORD",
                            Drivers.properties(nodes).getProperty("catalogPassword"));
            launcher.environment().put("PGPASSWORD", Drivers.properties(nodes).getProperty("routerPassword"));
            assertThat(sharded(nodes, launcher)).isEqualTo(expected);
        }
    }

    private static String sharded(TestCluster nodes, Launcher launcher) throws Exception {
        shop(launcher, "migrate", "1").succeeds();
        nodes.apply(Files.readString(EXAMPLE.resolve("design.yaml")));
        String output = shop(launcher).succeeds();
        assertThat(nodes.problems()).isEmpty();
        assertThat(TestCluster.rows(nodes.node(2), "SELECT count(*) > 0 FROM purchase"))
                .containsExactly("t");
        return output;
    }

    private static Launcher.Run shop(Launcher launcher, String... arguments) throws Exception {
        List<Object> command = new ArrayList<>(
                List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", EXAMPLE.resolve("target/shop.jar")));
        command.addAll(List.of(arguments));
        return launcher.program(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(), command.toArray());
    }
}
