package io.shardwright.router.effects;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Rows follow their key. Keys below 10 are on node 0, those below 20 on node 1, and the others and NULL on node 2. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FollowingSuite {
    private static TestCluster nodes;
    private static Router router;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        execute(nodes.plain(), file("schema.sql") + file("data.sql"));
        execute(routed(), file("schema.sql"));
        execute(routed(), file("data.sql"));
        nodes.apply(file("design.yaml"));
    }

    private static String file(String name) {
        return Resource.text(FollowingSuite.class, "/following/" + name);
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

    /** The other tests leave rows that the plain server lacks. */
    @Order(1)
    @ParameterizedTest
    @EnumSource(Protocol.class)
    void oneClientGetsWhatOnePostgresGives(Protocol protocol) throws Exception {
        Comparison comparison = Comparison.of(nodes.plain(), routed()::connect, protocol, file("cases.sql"));

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused()).isEmpty();
    }

    @Order(2)
    @Test
    void aGeneratedIdAdoptsTheRowsThatWaitForIt() throws SQLException {
        execute(routed(), "INSERT INTO journals (issue, note) VALUES (5, 'early')");
        for (int id = 4; id <= 6; id++) {
            execute(routed(), "INSERT INTO issues (org) VALUES (1)");
        }

        // The one for issue 6 was there before the design was applied.
        assertThat(nodesWith("journals WHERE issue IN (5, 6)")).containsExactly(0, 0);
        assertThat(nodesWith("details WHERE journal = 5")).containsExactly(0);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "UPDATE cards SET board = 1, title = 'saved' WHERE id = 1",
                "INSERT INTO issues (org) VALUES (1)",
                "INSERT INTO journals (issue) VALUES (1)"
            })
    void anOrdinaryWriteKeepsToItsNode(String write) throws SQLException {
        execute(routed(), write);
        try (Connection client = begin(write)) {
            assertThat(nodesWith("pg_stat_activity WHERE state = 'idle in transaction' AND usename = 'postgres'"))
                    .containsExactly(0);
            client.rollback();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            100 | INSERT INTO journals (issue) VALUES (100) | UPDATE issues SET org = 11 WHERE id = 100 | 1
            101 | UPDATE issues SET org = 11 WHERE id = 101 | INSERT INTO journals (issue) VALUES (101) | 1
            102 | INSERT INTO journals (issue) VALUES (102) | DELETE FROM issues WHERE id = 102         | 2
            103 | DELETE FROM issues WHERE id = 103         | INSERT INTO journals (issue) VALUES (103) | 2
            104 | INSERT INTO journals (issue) VALUES (204) | INSERT INTO issues VALUES (204, 11)       | 1
            105 | INSERT INTO issues VALUES (205, 11)       | INSERT INTO journals (issue) VALUES (205) | 1
            """)
    void aChildEndsUpWithItsParentWhicheverCommitsFirst(int issue, String first, String second, int node)
            throws Exception {
        execute(routed(), "INSERT INTO issues VALUES (" + issue + ", 1)");
        try (Connection client = begin(first)) {
            commitWhileItWaits(client, second);
        }

        assertThat(nodesWith("journals WHERE issue IN (%d, %d)".formatted(issue, issue + 100)))
                .containsExactly(node);
    }

    @ParameterizedTest
    @CsvSource({"issues, journals, issue", "files, chunks, file"})
    void aChildWaitsForAParentWhoseGeneratedIdIsNotCommitted(String parent, String child, String link)
            throws Exception {
        try (Connection client = begin("SELECT 1")) {
            String id = column(client, "INSERT INTO " + parent + " (org) VALUES (11) RETURNING id")
                    .get(0);
            commitWhileItWaits(client, "INSERT INTO %s (%s) VALUES ('%s')".formatted(child, link, id));

            assertThat(nodesWith("%s WHERE %s = '%s'".formatted(child, link, id)))
                    .containsExactly(1);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            300 | INSERT INTO journals (issue) VALUES (300) | UPDATE issues SET org = 11 WHERE id = 300
            301 | INSERT INTO journals (issue) VALUES (301) | DELETE FROM issues WHERE id = 301
            302 | INSERT INTO journals (issue) VALUES (402) | INSERT INTO issues VALUES (402, 1)
            303 | INSERT INTO issues VALUES (403, 1)        | INSERT INTO journals (issue) VALUES (403)
            """)
    void aSnapshotThatMissesAParentOrChildCannotPartThem(int issue, String unseen, String write) throws SQLException {
        execute(routed(), "INSERT INTO issues VALUES (" + issue + ", 1)");
        try (Connection client = begin("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")) {
            column(client, "SELECT count(*) FROM issues");
            execute(routed(), unseen);

            assertFails("40001", () -> run(client, write));
        }
    }

    @Test
    void anUpsertThatWaitsForAMovingRowGivesUp() throws Exception {
        execute(routed(), "INSERT INTO projects VALUES (500, 1)");
        execute(routed(), "INSERT INTO tasks (id, project, number) VALUES (500, 500, 1)");
        String upsert =
                "INSERT INTO tasks (project, number) VALUES (500, 1) ON CONFLICT (project, number) DO UPDATE SET weight = 2";
        try (Connection client = begin("UPDATE projects SET org = 11 WHERE id = 500")) {
            assertThatThrownBy(() -> commitWhileItWaits(client, upsert))
                    .cause()
                    .hasFieldOrPropertyWithValue("SQLState", "40001");
        }
        execute(routed(), upsert);

        assertThat(nodesWith("tasks WHERE project = 500 AND weight = 2")).containsExactly(1);
    }

    @Test
    void aRowDoesNotMoveAfterATriggerHasLookedForItsParentInVain() {
        assertFails("0A000", () -> execute(routed(), "UPDATE votes SET project = 2"));
    }

    @Test
    void aNodeDoesNotCommitAChildWhoseParentIsElsewhere() {
        assertFails("0A000", () -> execute(nodes.node(0), "INSERT INTO journals (id, issue) VALUES (9000, 2)"));
        assertFails("0A000", () -> execute(nodes.node(0), "UPDATE journals SET issue = NULL WHERE id = 1"));
        assertFails("0A000", () -> execute(nodes.node(0), "DELETE FROM issues WHERE id = 1"));
    }

    private static Connection begin(String statement) throws SQLException {
        Connection client = routed().connect();
        client.setAutoCommit(false);
        run(client, statement);
        return client;
    }

    private static void commitWhileItWaits(Connection client, String other) throws Exception {
        Future<?> later = inBackground(() -> {
            execute(routed(), other);
            return null;
        });
        await(() -> !nodesWith("pg_locks WHERE NOT granted").isEmpty());
        client.commit();
        later.get();
    }

    /** For each row, the number of its node. */
    private static List<Integer> nodesWith(String source) throws SQLException {
        List<Integer> found = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            rows(nodes.superuser(node), "SELECT " + node + " FROM " + source)
                    .forEach(number -> found.add(Integer.valueOf(number)));
        }
        return found;
    }
}
