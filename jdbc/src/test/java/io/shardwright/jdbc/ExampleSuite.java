package io.shardwright.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.jdbc.testing.Drivers;
import io.shardwright.router.Router;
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
                Programs programs = new Programs(directory)) {
            NodeLogin plain = nodes.plain();
            programs.environment().put("SHOP_USER", plain.address().user());
            programs.environment().put("SHOP_PASSWORD", plain.password());
            programs.environment()
                    .put("SHOP_URL", "jdbc:postgresql://" + plain.address().location());
            String expected = shop(programs).succeeds();
            assertThat(expected).contains("too dear: 23514", "changed meanwhile", "[tea, SHIPPED, ");

            try (Router router = Router.start(nodes.cluster(), Loopback.address(0))) {
                NodeLogin routed = nodes.user(router.port());
                programs.environment()
                        .put("SHOP_URL", "jdbc:postgresql://" + routed.address().location());
                assertThat(sharded(nodes, programs)).isEqualTo(expected);
                Jdbc.execute(
                        routed,
                        "DROP TABLE purchase, customer, product, flyway_schema_history; DROP SEQUENCE customer_seq");
            }

            programs.environment().put("SHOP_URL", Drivers.url(nodes));
            programs.environment()
                    .put(
                            "SHARDWRIGHT_CATALOG_PASSWORD",
                            Drivers.properties(nodes).getProperty("catalogPassword"));
            programs.environment().put("PGPASSWORD", Drivers.properties(nodes).getProperty("routerPassword"));
            assertThat(sharded(nodes, programs)).isEqualTo(expected);
        }
    }

    private static String sharded(TestCluster nodes, Programs programs) throws Exception {
        shop(programs, "migrate", "1").succeeds();
        nodes.apply(Files.readString(EXAMPLE.resolve("design.yaml")));
        String output = shop(programs).succeeds();
        assertThat(nodes.problems()).isEmpty();
        assertThat(Jdbc.rows(nodes.node(2), "SELECT count(*) > 0 FROM purchase"))
                .containsExactly("t");
        return output;
    }

    private static Programs.Run shop(Programs programs, String... arguments) throws Exception {
        List<Object> command = new ArrayList<>(
                List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", EXAMPLE.resolve("target/shop.jar")));
        command.addAll(List.of(arguments));
        return programs.program(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(), command.toArray());
    }
}
