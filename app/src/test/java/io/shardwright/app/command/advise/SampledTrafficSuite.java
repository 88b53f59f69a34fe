package io.shardwright.app.command.advise;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.load.TrafficSample;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.Router;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Advice on a running cluster, from what its router has seen. */
class SampledTrafficSuite {
    @Test
    void itSaysWhenABetterDesignHasAppeared() throws Exception {
        try (TestCluster nodes = TestCluster.start(3);
                Router router = Router.start(nodes.cluster(), Loopback.address(0));
                Connection client = nodes.user(router.port()).connect()) {
            Jdbc.run(client, """
                    CREATE TABLE visits (visitor int NOT NULL, page int NOT NULL, note text, at timestamptz);
                    INSERT INTO visits SELECT n % 1000, n * 7 % 997, 'x', now() FROM generate_series(1, 20000) n""");
            nodes.apply("groups: {g: {tables: {visits: {visitor: hashed}}}}");
            Console console = new Console(nodes.folder());

            assertThat(console.prints(0, "advise")).contains("too little traffic");

            traffic(
                    nodes,
                    client,
                    "SELECT count(*) FROM visits WHERE visitor = %d AND note <> 'top secret' /* hidden */",
                    60);
            assertThat(console.prints(0, "advise")).contains("Keep the design in use", "the routers' sample");

            traffic(
                    nodes,
                    client,
                    "SELECT note::varchar(5) FROM visits WHERE page IN (%d) AND at > now() - interval '1 day' ORDER BY 1 LIMIT 5",
                    600);
            JsonNode advice = console.json("advise");

            assertThat(advice.at("/current/surpassed").asBoolean())
                    .as(advice.path("workload").toString())
                    .isTrue();
            assertThat(advice.at("/current/design/groups/g/tables/visits")).hasToString("{\"visitor\":\"hashed\"}");
            assertThat(advice.at("/current/singleNodeShare").asDouble()).isLessThan(0.25);
            assertThat(advice.path("design")
                            .findValue("tables")
                            .path("visits")
                            .fieldNames()
                            .next())
                    .isEqualTo("page");
            assertThat(advice.at("/workload/patterns").asInt()).isEqualTo(3);
            assertThat(TrafficSample.read(nodes.cluster()).toString()).doesNotContain("top secret", "hidden");
        }
    }

    private static void traffic(TestCluster nodes, Connection client, String statement, int runs) throws SQLException {
        for (int run = 0; run < runs; run++) {
            Jdbc.run(client, statement.formatted(run));
        }
        await().atMost(Duration.ofSeconds(60))
                .until(() -> TrafficSample.read(nodes.cluster()).stream()
                        .anyMatch(entry ->
                                entry.text().startsWith(statement.substring(0, 12)) && entry.calls() > 0.7 * runs));
    }
}
