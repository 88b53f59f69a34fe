package io.shardwright.router.locate;

import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.backend.Tracer;
import io.shardwright.router.testing.Comparison;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.RowId;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements that name rows by their ids, and new rows of child tables. */
class ByIdSuite {
    private static final List<String> SENT = new CopyOnWriteArrayList<>();

    private static TestCluster nodes;
    private static List<Router> routers;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        routers = List.of(
                Router.start(nodes.cluster(), Loopback.address(0)), Router.start(nodes.cluster(), Loopback.address(0)));
        execute(nodes.plain(), file("schema.sql"));
        execute(routed(0), file("schema.sql"));
        nodes.apply(file("design.yaml"));
    }

    private static String file(String name) {
        return Resource.text(ByIdSuite.class, "/by-id/" + name);
    }

    private static NodeLogin routed(int client) {
        return nodes.user(routers.get(client % 2).port());
    }

    @AfterAll
    static void stop() {
        try {
            assertThat(nodes.problems()).isEmpty();
        } finally {
            routers.forEach(Router::close);
            nodes.close();
        }
    }

    /** The node of each request that the first router makes for a statement. */
    private static List<String> requests(Connection connection, String sql) throws SQLException {
        SENT.clear();
        routers.get(0).trace((node, fragment) -> SENT.add(node));
        try {
            run(connection, sql);
        } finally {
            routers.get(0).trace(Tracer.NONE);
        }
        return List.copyOf(SENT);
    }

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void oneClientGetsWhatOnePostgresGives(Protocol protocol) throws Exception {
        Comparison comparison = Comparison.of(nodes.plain(), routed(0)::connect, protocol, file("cases.sql"));

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM tasks WHERE id = 41",
                "SELECT count(*) FROM tasks WHERE id IN (41, 42)",
                "SELECT * FROM tasks WHERE id = ANY ('{41, 43}') FOR UPDATE",
                "SELECT * FROM tasks WHERE project = 4",
                "SELECT * FROM notes WHERE task = 43",
                "SELECT * FROM tasks t JOIN projects p ON p.id = t.project WHERE t.id = 42 FOR UPDATE",
                "SELECT name FROM labels JOIN taggings ON id = label WHERE task = 41",
                "DECLARE c CURSOR FOR SELECT * FROM notes WHERE task = 41",
                "UPDATE tasks SET points = 0 WHERE id = 42",
                "DELETE FROM notes WHERE task = 41",
                "INSERT INTO notes VALUES (41, 'x'), (42, 'y')"
            })
    void rowsThatAnyQueryHasReturnedTakeOneRequest(String sql) throws Exception {
        rows(routed(0), "SELECT id, project FROM tasks");
        try (Connection connection = routed(0).connect()) {
            run(connection, "BEGIN");

            assertThat(requests(connection, sql)).containsExactly("node2");
        }
    }

    @Test
    void aRowThatAnotherRouterInsertedTakesTwoRequests() throws Exception {

        String id = rows(routed(1), "INSERT INTO tokens (org) VALUES (2) RETURNING id")
                .get(0);
        String sql = "UPDATE tokens SET uses = 1 WHERE id = '" + id + "'";
        IdColumns tokens = new IdColumns(new TableName("public", "tokens"), List.of("id"), List.of(KeyType.UUID));
        String entry = "SELECT 1 FROM shardwright.row_directory WHERE hash = "
                + RowHints.hash(new RowId(tokens, List.of(KeyValue.of(UUID.fromString(id)))));
        Waiting.await(() -> {
            List<String> entries = new ArrayList<>();
            for (int node = 0; node < 3; node++) {
                entries.addAll(rows(nodes.superuser(node), entry));
            }
            return !entries.isEmpty();
        });

        try (Connection connection = routed(0).connect()) {
            assertThat(requests(connection, sql)).hasSize(2).endsWith("node3");
            assertThat(requests(connection, sql)).containsExactly("node3");
        } finally {
            execute(routed(0), "DELETE FROM tokens WHERE id = '" + id + "'");
        }
    }

    @Test
    void aBatchSendsEachRowToItsParent() throws Exception {
        try (Connection connection = routed(0).connect();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO notes VALUES (?, 'batch')")) {
            connection.setAutoCommit(false);
            for (long task : List.of(42L, 12L, 22L, 43L, 994L, 23L)) {
                insert.setLong(1, task);
                insert.addBatch();
            }

            assertThat(insert.executeBatch()).containsExactly(1, 1, 1, 1, 1, 1);
            assertThat(column(
                            connection, "SELECT id FROM notes JOIN tasks ON id = task WHERE body = 'batch' ORDER BY 1"))
                    .containsExactly("12", "22", "23", "42", "43");
        }
    }

    @Test
    void hintsThatAMoveHasOutdatedAreMended() throws Exception {
        Reshapes orgs = new Reshapes(nodes, "org");
        ShardMap before = orgs.map();
        rows(routed(0), "SELECT id FROM tasks");
        orgs.to(orgs.allOn("node3"));
        rows(routed(0), "SELECT id FROM tasks");
        orgs.to(before);

        try (Connection connection = routed(0).connect()) {
            run(connection, "BEGIN");
            assertThat(column(connection, "UPDATE tasks SET points = points + 1 WHERE id = 42 RETURNING points"))
                    .containsExactly("3");
            assertThat(column(connection, "SELECT count(*) FROM notes WHERE task = 11"))
                    .containsExactly("1");
            assertThat(requests(connection, "SELECT count(*) FROM notes WHERE task = 11"))
                    .containsExactly("node1");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "SELECT | UPDATE tasks SET points = points WHERE id = 42 RETURNING id | 42",
                "BEGIN | UPDATE tasks SET points = points WHERE id = 42 RETURNING id | 42",
                "BEGIN | SELECT id FROM tasks WHERE id = 42 FOR UPDATE | 42",
                "BEGIN | SELECT count(*) FROM (SELECT FROM tasks WHERE project = 4 FOR UPDATE) t | 3"
            })
    void aStatementThatWaitsForAMovingRowFindsItOnItsNewNode(String first, String sql, String answer) throws Exception {
        rows(routed(0), "SELECT id, project FROM tasks");
        try (Connection mover = routed(1).connect();
                Connection client = routed(0).connect()) {
            run(mover, "BEGIN; UPDATE projects SET org = 2 WHERE id = 4");
            run(client, first);
            FutureTask<List<String>> waiting = new FutureTask<>(() -> column(client, sql));
            Threads.start("waiting client", waiting);
            Waiting.awaitRow(nodes.superuser(1), "SELECT 1 FROM pg_locks WHERE NOT granted");
            run(mover, "COMMIT");

            assertThat(waiting.get()).containsExactly(answer);
        } finally {
            execute(routed(1), "UPDATE projects SET org = 4 WHERE id = 4");
        }
    }

    @Test
    void noReadMissesAndNoUpdateLosesARowThatKeepsMoving() throws Exception {
        List<String> points;
        AtomicLong added = new AtomicLong();
        List<AtomicLong> rounds = new ArrayList<>();
        try (Traffic traffic = new Traffic(error -> Set.of("40001", "40P01").contains(error.getSQLState()))) {
            rounds.add(traffic.add(
                    () -> routed(0),
                    (connection, random) -> run(
                            connection, "UPDATE projects SET org = " + (1 << random.nextInt(3)) + " WHERE id = 2")));
            rounds.add(traffic.add(() -> routed(1), (connection, random) -> {
                assertThat(column(connection, "UPDATE tasks SET points = points + 1 WHERE id = ? RETURNING 1", 21))
                        .hasSize(1);
                added.incrementAndGet();
            }));
            for (int client = 0; client < 2; client++) {
                NodeLogin login = routed(client);
                rounds.add(traffic.add(() -> login, (connection, random) -> {
                    connection.setAutoCommit(random.nextBoolean());
                    assertThat(column(connection, "SELECT title FROM tasks WHERE id = ?", 22))
                            .containsExactly("task 2");
                    assertThat(column(connection, "SELECT count(*) FROM tasks WHERE project = ?", 2))
                            .containsExactly("3");
                    assertThat(column(connection, "SELECT count(*) FROM tasks WHERE id IN (22, 42)"))
                            .containsExactly("2");
                    assertThat(column(connection, "SELECT count(*) FROM tasks WHERE code = 'c23'"))
                            .containsExactly("1");
                    connection.setAutoCommit(true);
                }));
            }
            traffic.awaitMore(25, rounds);
        } finally {
            points = rows(routed(0), "SELECT points FROM tasks WHERE id = 21");
            execute(routed(0), "UPDATE projects SET org = 2 WHERE id = 2; UPDATE tasks SET points = 1 WHERE id = 21");
        }

        assertThat(points).containsExactly(String.valueOf(1 + added.get()));
    }
}
