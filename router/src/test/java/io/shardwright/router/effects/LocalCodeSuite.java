package io.shardwright.router.effects;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.text.Json;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.PGConnection;

/** Functions, triggers, policies and materialized views that no design declares. */
class LocalCodeSuite {
    private static TestCluster nodes;
    private static Router router;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        execute(nodes.plain(), file("schema.sql"));
        execute(routed(), file("schema.sql"));
        nodes.apply(file("design.yaml"));
    }

    private static String file(String name) {
        return Resource.text(LocalCodeSuite.class, "/local-code/" + name);
    }

    private static NodeLogin routed() {
        return nodes.user(router.port());
    }

    @AfterEach
    void verifyFindsNothing() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void oneClientGetsWhatOnePostgresGives(Protocol protocol) throws Exception {
        String cases = file("cases.sql");
        Comparison comparison = Comparison.of(nodes.plain(), routed()::connect, protocol, cases);

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused())
                .allMatch(refusal -> refusal.startsWith("refused/"))
                .hasSize(cases.split("-- case: refused/", -1).length - 1);
    }

    @Test
    void notificationsOfAllNodesArriveAtTheCommitOnceAndInOrder() throws Exception {
        assertThat(notifications(routed()))
                .isEqualTo(notifications(nodes.plain()))
                .hasSize(5);
    }

    private static List<String> notifications(NodeLogin login) throws Exception {
        try (Connection listener = login.connect();
                Connection writer = login.connect();
                Statement listens = listener.createStatement();
                Statement writes = writer.createStatement()) {
            listens.execute("LISTEN rows; LISTEN tallies");
            writes.execute("BEGIN; UPDATE tallies SET n = 0; ROLLBACK");
            writes.execute("""
                    BEGIN;
                    UPDATE tallies SET n = n WHERE org_id = 4;
                    SAVEPOINT undone; UPDATE tallies SET n = 0; ROLLBACK TO undone;
                    UPDATE tallies SET n = n WHERE org_id = 1;
                    UPDATE tallies SET n = n WHERE org_id IN (2, 4);
                    NOTIFY rows, 'last';
                    DELETE FROM audit""");
            listens.execute("SELECT");
            assertThat(listener.unwrap(PGConnection.class).getNotifications()).isEmpty();
            writes.execute("COMMIT");
            List<String> heard = new ArrayList<>();
            while (!heard.contains("rows last")) {
                Stream.of(listener.unwrap(PGConnection.class).getNotifications(0))
                        .forEach(sent -> heard.add(sent.getName() + " " + sent.getParameter()));
            }
            return heard;
        }
    }

    @Test
    void aRefreshedViewShowsItsQueryAsWritten() throws Exception {
        execute(routed(), "REFRESH MATERIALIZED VIEW totals");

        assertThat(rows(routed(), "SELECT pg_get_viewdef('totals')").get(0))
                .contains("GROUP BY")
                .doesNotContain("shardwright");
    }

    @Test
    void plansAcrossNodesCanBeShownAsJson() throws Exception {
        execute(routed(), "ANALYZE orgs");

        assertThat(plan("(FORMAT JSON) TABLE orgs").path("Plan Rows").asInt()).isEqualTo(6);
        assertThat(plan("(ANALYZE, FORMAT JSON) SELECT count(*) FROM orgs").findValuesAsText("Node"))
                .containsExactly("node1", "node2", "node3");
    }

    private static JsonNode plan(String explained) throws Exception {
        return Json.MAPPER
                .readTree(rows(routed(), "EXPLAIN " + explained).get(0))
                .path(0)
                .path("Plan");
    }
}
