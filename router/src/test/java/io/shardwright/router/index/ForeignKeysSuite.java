package io.shardwright.router.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.Erase;
import io.shardwright.cluster.tenant.Export;
import io.shardwright.cluster.tenant.Restore;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Foreign keys across nodes, as one story. Shop and file 1 are on node1, 4 and 6 on node2, and 2 on node3. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ForeignKeysSuite {
    private static final String LINES_WITH_ORDERS =
            "SELECT l.id FROM lines l JOIN orders o ON o.id = l.order_id WHERE o.shop = 4 ORDER BY 1";

    private static TestCluster nodes;
    private static List<Router> routers;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        routers = List.of(
                Router.start(nodes.cluster(), Loopback.address(0)), Router.start(nodes.cluster(), Loopback.address(0)));
        execute(nodes.plain(), file("schema.sql") + file("data.sql"));
        execute(routed(0), file("schema.sql") + file("data.sql"));
        nodes.apply(file("design.yaml"));
    }

    @AfterEach
    void verifyFindsNothing() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        routers.forEach(Router::close);
        nodes.close();
    }

    private static String file(String name) {
        return Resource.text(ForeignKeysSuite.class, "/foreign-keys/" + name);
    }

    private static NodeLogin routed(int client) {
        return nodes.user(routers.get(client % 2).port());
    }

    private static Connection begin(int client) throws SQLException {
        Connection connection = routed(client).connect();
        connection.setAutoCommit(false);
        return connection;
    }

    private static List<String> links() throws SQLException {
        return rows(nodes.node(0), "SELECT child || '.' || child_columns[1] FROM shardwright.link");
    }

    /** Starts a statement through the second router, and returns once it waits on node2. It gives its SQLSTATE. */
    private static FutureTask<String> waiting(String sql) {
        FutureTask<String> state = new FutureTask<>(() -> {
            try {
                execute(routed(1), sql);
                return "00000";
            } catch (SQLException e) {
                return e.getSQLState();
            }
        });
        new Thread(state).start();
        await(() -> state.isDone()
                || !rows(nodes.node(1), "SELECT 1 FROM pg_locks WHERE NOT granted")
                        .isEmpty());
        assertThat(state).isNotDone();
        return state;
    }

    @Test
    @Order(1)
    void oneClientGetsWhatOnePostgresGives() throws Exception {
        Comparison comparison =
                Comparison.of(nodes.plain(), routed(0)::connect, Protocol.EXTENDED_BINARY, file("cases.sql"));

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused()).isEmpty();
        assertThat(links())
                .as("no stray was committed but that of returns")
                .containsExactlyInAnyOrder(
                        "orders.label", "orders.after", "lines.order_id", "parcels.order_id", "notes.label");
    }

    @Test
    @Order(2)
    void theErrorsAreThoseOfOnePostgres() throws Exception {
        for (String sql : List.of("INSERT INTO events VALUES (2, 1, 99)", "DELETE FROM versions WHERE file = 6")) {
            List<String> errors = new ArrayList<>();
            for (NodeLogin login : List.of(nodes.plain(), routed(0))) {
                assertThatThrownBy(() -> execute(login, sql))
                        .satisfies(error -> errors.add(String.valueOf(error.getMessage())));
            }
            assertThat(errors.get(1)).startsWith(errors.get(0));
        }
    }

    @Test
    @Order(2)
    void aParentOnTheChildsNodeTakesNoOtherNode() throws Exception {
        try (Connection client = begin(0)) {
            run(client, "INSERT INTO events VALUES (4, 1, 6)");
            for (int node : new int[] {0, 2}) {
                assertThat(rows(nodes.superuser(node), "SELECT 1 FROM pg_locks WHERE relation = 'files'::regclass"))
                        .isEmpty();
            }
        }
    }

    @Test
    @Order(2)
    void aRoleCascadesWithoutRightsOnTheChildrenUnlessTheirTriggerAsksWhoItIs() throws Exception {
        try (Connection client = begin(0)) {
            run(client, "CREATE ROLE clerk; GRANT clerk TO CURRENT_USER; GRANT ALL ON files, audit TO clerk");
            run(client, "SET LOCAL ROLE clerk; DELETE FROM files WHERE id = 2; RESET ROLE");
            assertThat(column(client, "SELECT what FROM audit")).containsExactly("DELETE4");

            run(client, """
                    CREATE OR REPLACE FUNCTION log_use() RETURNS trigger LANGUAGE plpgsql AS
                      'BEGIN INSERT INTO audit VALUES (OLD.shop, current_user); RETURN NULL; END'""");
            assertFails("0A000", () -> run(client, "SET LOCAL ROLE clerk; DELETE FROM files WHERE id = 4"));
        }
    }

    @Test
    @Order(3)
    void aChildAndTheRemovalOfItsParentWaitForEachOther() throws Exception {
        try (Connection first = begin(0)) {
            execute(routed(0), "INSERT INTO versions VALUES (4, 2)");
            run(first, "INSERT INTO pins VALUES (2, 4, 2)");
            FutureTask<String> later = waiting("DELETE FROM versions WHERE file = 4 AND n = 2");
            first.commit();
            assertThat(later.get()).isEqualTo("23503");

            run(first, "DELETE FROM pins WHERE n = 2; DELETE FROM versions WHERE file = 4 AND n = 2");
            later = waiting("INSERT INTO pins VALUES (1, 4, 2)");
            first.commit();
            assertThat(later.get()).isEqualTo("23503");
        }
    }

    @Test
    @Order(3)
    void anOldSnapshotHidesNoChild() throws Exception {
        try (Connection old = begin(1)) {
            old.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            run(old, "SELECT FROM files");
            execute(routed(0), "INSERT INTO events VALUES (2, 5, 1)");
            assertFails("40001", () -> run(old, "DELETE FROM files WHERE id = 1"));
        }
    }

    @Test
    @Order(4)
    void aLinkEndsWithItsFirstLastingStrayAndComesBackByApply() throws Exception {
        assertThat(rows(routed(1), LINES_WITH_ORDERS)).containsExactly("4");
        String duplicate = "BEGIN; INSERT INTO lines VALUES (100, 2, 4, 1)";
        assertFails("23505", () -> execute(routed(0), duplicate + "; ROLLBACK"));
        assertFails("0A000", () -> execute(routed(0), duplicate + " ON CONFLICT DO NOTHING; ROLLBACK"));
        execute(routed(0), "BEGIN; INSERT INTO lines VALUES (100, 2, 4, 2); DELETE FROM lines WHERE id = 100; COMMIT");
        assertThat(links()).contains("lines.order_id");

        execute(routed(0), "INSERT INTO lines VALUES (100, 2, 4, 2)");
        assertThat(rows(routed(1), LINES_WITH_ORDERS)).containsExactly("4", "100");
        assertThat(links()).doesNotContain("lines.order_id");
        assertFails("23505", () -> execute(routed(1), "INSERT INTO lines VALUES (101, 1, 4, 2)"));

        execute(routed(1), "UPDATE lines SET shop = 4 WHERE id = 100");
        nodes.apply(file("design.yaml"));
        assertThat(links()).contains("lines.order_id");
    }

    @Test
    @Order(5)
    void aDeleteThatWaitsForTheFirstStrayCascadesToIt() throws Exception {
        execute(routed(0), "INSERT INTO orders VALUES (200, 4)");
        try (Connection first = begin(0)) {
            run(first, "INSERT INTO orders VALUES (201, 2, NULL, 200)");
            FutureTask<String> later = waiting("DELETE FROM orders WHERE shop = 4 AND id = 200");
            first.commit();
            assertThat(later.get()).isEqualTo("00000");
        }
        assertThat(rows(routed(0), "SELECT id FROM orders WHERE id >= 200")).isEmpty();
    }

    @Test
    @Order(5)
    void anOrderGoesToAnotherShopAndKeepsItsLabel() throws Exception {
        execute(routed(0), "UPDATE orders SET shop = 2 WHERE id = 3");

        assertThat(links()).doesNotContain("orders.label", "notes.label", "lines.order_id");
        assertThat(rows(routed(1), """
                        SELECT o.shop, l.shop FROM orders o JOIN notes n ON n.order_id = o.id JOIN labels l ON l.id = n.label
                        WHERE l.id = o.label""")).containsExactly("2|3");
        assertFails("23503", () -> execute(routed(1), "DELETE FROM labels WHERE id = 3"));
    }

    @Test
    @Order(6)
    void aTenantIsNotErasedFromUnderOthersRows(@TempDir Path folder) throws Exception {
        Tenant six = Tenant.parse(nodes.cluster().refresh().groups().get("shop"), "6");
        assertThatThrownBy(() -> Erase.run(nodes.cluster(), six, Progress.NONE))
                .hasMessageContaining("returns_order_id_fkey");

        Path export = folder.resolve("tenant");
        execute(
                routed(0),
                "INSERT INTO files VALUES (50), (51), (52); INSERT INTO events SELECT 6, 1, id FROM files WHERE id >= 50");
        Export.run(nodes.cluster(), six, export, Progress.NONE);
        Restore.run(nodes.cluster(), six, export, true, Progress.NONE);
        execute(routed(0), "DELETE FROM files WHERE id >= 50");
        assertThatThrownBy(() -> Restore.run(nodes.cluster(), six, export, true, Progress.NONE))
                .hasMessageContaining("_file_fkey");
    }

    @Test
    @Order(7)
    void racingClientsLeaveNoOrphanWhileRowsMove() throws Exception {
        Reshapes files = new Reshapes(nodes, "file");
        ShardMap before = files.map();
        List<AtomicLong> rounds = new ArrayList<>();
        Set<String> expected = Set.of("23503", "40001", "40P01");
        try (Traffic traffic = new Traffic(error -> expected.contains(error.getSQLState()))) {
            for (int client = 0; client < 3; client++) {
                NodeLogin login = routed(client);
                rounds.add(traffic.add(() -> login, (connection, random) -> {
                    int file = 100 + random.nextInt(3);
                    run(connection, "INSERT INTO files VALUES (%d) ON CONFLICT DO NOTHING".formatted(file));
                    run(connection, "INSERT INTO events VALUES (%d, 1, %d)".formatted(1 + random.nextInt(6), file));
                    if (random.nextInt(3) == 0) {
                        run(connection, "DELETE FROM files WHERE id = " + file);
                    }
                    run(connection, "UPDATE events SET day = day WHERE shop = 2 AND file = 4");
                    // This parent is always there, wherever it is.
                    assertThat(insertsEventOfFileOne(connection, 1 + random.nextInt(6)))
                            .isTrue();
                    assertThat(column(connection, "SELECT file FROM events EXCEPT SELECT id FROM files"))
                            .isEmpty();
                }));
            }
            traffic.awaitMore(5, rounds);
            files.to(files.allOn("node3"));
            traffic.awaitMore(3, rounds);
            files.to(before);
            traffic.awaitMore(3, rounds);
        }
    }

    private static boolean insertsEventOfFileOne(Connection connection, int shop) throws SQLException {
        try {
            run(connection, "INSERT INTO events VALUES (%d, 2, 1)".formatted(shop));
            return true;
        } catch (SQLException e) {
            if ("23503".equals(e.getSQLState())) {
                return false;
            }
            throw e;
        }
    }

    @Test
    @Order(8)
    void aSaltedKeyKeepsItsForeignKeysOnANewNodeToo() throws Exception {
        execute(routed(0), """
                DROP TRIGGER log_use ON uses;
                INSERT INTO orders SELECT n, 1, 1 FROM generate_series(1000, 1039) n;
                INSERT INTO lines SELECT n + 100, 1, n, 1 FROM generate_series(1000, 1039) n;
                INSERT INTO parcels SELECT 1, n FROM generate_series(1020, 1039) n;
                INSERT INTO notes (order_id) SELECT generate_series(1000, 1039)""");
        nodes.addNode();
        nodes.salt("shop", "1");

        assertThat(links()).isEmpty();
        assertThat(rows(nodes.node(3), "SELECT 1 FROM orders")).isNotEmpty();
        assertThat(
                        rows(
                                routed(1),
                                "SELECT count(*) FROM parcels p JOIN orders o ON o.id = p.order_id JOIN shops s ON s.shop = o.shop WHERE o.shop = 1"))
                .containsExactly("20");
        execute(routed(1), "INSERT INTO labels SELECT n, 1 FROM generate_series(1000, 1019) n");
        assertFails("23503", () -> execute(routed(1), "INSERT INTO labels VALUES (1020, 77)"));
        assertFails("23503", () -> execute(routed(1), "DELETE FROM orders WHERE id >= 1020"));
        execute(routed(1), "DELETE FROM orders WHERE id BETWEEN 1000 AND 1019");
        assertThat(rows(routed(0), "SELECT count(*) FROM lines WHERE id >= 1000"))
                .containsExactly("20");
    }

    @Test
    @Order(9)
    void aDumpRestoresWithEveryKeyValid(@TempDir Path folder) throws Exception {
        execute(routed(0), "ALTER TABLE lines ADD FOREIGN KEY (place) REFERENCES files");
        execute(nodes.plain(), "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        try (Programs programs = new Programs(folder)) {
            Path dump = programs.file(
                    "dump.sql",
                    programs.program(
                                    Programs.postgres17("pg_dump"),
                                    "--no-owner",
                                    "--no-privileges",
                                    routed(0).urlWithPassword())
                            .succeeds());
            programs.program(
                            Programs.postgres17("psql"),
                            "-Xq",
                            "-v",
                            "ON_ERROR_STOP=1",
                            "-f",
                            dump,
                            nodes.plain().urlWithPassword())
                    .succeeds();
        }
        String keys = "SELECT conname, convalidated FROM pg_constraint WHERE contype = 'f' ORDER BY 1";
        assertThat(rows(nodes.plain(), keys)).isEqualTo(rows(routed(0), keys)).allMatch(key -> key.endsWith("|t"));
    }
}
