package io.shardwright.router.schema;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.Router;
import io.shardwright.router.testing.RouterProcess;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements that were routed before a migration gave their names another meaning. */
@Timeout(60)
class PlanInvalidationSuite {
    private static final String SWAP =
            "ALTER TABLE live RENAME TO aside; ALTER TABLE spare RENAME TO live; ALTER TABLE aside RENAME TO spare";

    private static TestCluster nodes;
    private static Router migrating;
    private static Router serving;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(2);
        InetSocketAddress anyPort = Loopback.address(0);
        migrating = Router.start(nodes.cluster(), anyPort);
        serving = Router.start(nodes.cluster(), anyPort);
        execute(migrator(), """
                CREATE TABLE live (id int PRIMARY KEY, n int);
                CREATE TABLE spare (id int PRIMARY KEY, n int);
                CREATE TABLE few (id int PRIMARY KEY, n int);
                CREATE TABLE many (id int PRIMARY KEY, n int)""");
        nodes.apply("groups: {g: {tables: {spare: {id: hashed}, many: {id: hashed}}}}");
        execute(migrator(), "INSERT INTO few VALUES (1, 0); INSERT INTO many SELECT generate_series(1, 100), 0");
    }

    @AfterAll
    static void stop() {
        serving.close();
        migrating.close();
        nodes.close();
    }

    /** Table {@code live} is unsharded and has one row, and {@code spare} is sharded and has a hundred. */
    @BeforeEach
    void reset() throws Exception {
        if (!rows(nodes.node(0), "SELECT FROM shardwright.placed_table WHERE relation = 'live'::regclass")
                .isEmpty()) {
            execute(migrator(), SWAP);
        }
        execute(migrator(), "TRUNCATE live, spare; INSERT INTO live TABLE few; INSERT INTO spare TABLE many");
    }

    private static NodeLogin migrator() {
        return nodes.user(migrating.port());
    }

    private static NodeLogin client() {
        return nodes.user(serving.port());
    }

    /** Starts a statement while a migration is open, and commits that once the statement waits for a lock. */
    private static <T> T behind(String migration, Callable<T> statement) throws Exception {
        try (Connection connection = migrator().connect()) {
            Jdbc.run(connection, "BEGIN; " + migration);
            Future<T> waiting = inBackground(statement);
            awaitLockWait();
            Jdbc.run(connection, "COMMIT");
            return waiting.get(20, SECONDS);
        }
    }

    private static void awaitLockWait() throws Exception {
        String waits = "SELECT FROM pg_locks WHERE NOT granted";
        Waiting.await(
                "a wait for a lock",
                () -> !rows(nodes.node(0), waits).isEmpty()
                        || !rows(nodes.node(1), waits).isEmpty());
    }

    /** Runs a statement once first, so that the one which waits is not merely being described. */
    private static List<String> repeatedBehind(String migration, String sql) throws Exception {
        try (Connection connection = client().connect()) {
            Jdbc.column(connection, sql);
            return behind(migration, () -> Jdbc.column(connection, sql));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReadThatWaitsForASwapSeesEveryRow(boolean guarded) throws Exception {
        try {
            if (guarded) {
                OwnershipLocks.revokeLeases(nodes.cluster());
            }
            assertThat(repeatedBehind(SWAP, "SELECT count(*) FROM live")).containsExactly("100");
        } finally {
            OwnershipLocks.allowLeases(nodes.cluster());
        }
    }

    @Test
    void aWriteThatWaitsForASwapChangesEveryRowOnce() throws Exception {
        assertThat(repeatedBehind(SWAP, "UPDATE live SET n = n + 1 RETURNING n"))
                .hasSize(100)
                .containsOnly("1");
    }

    @Test
    void anInsertThatWaitsForItsTableToBecomeUnshardedGoesHome() throws Exception {
        String away = rows(nodes.node(1), "SELECT max(id) FROM spare").get(0);
        String insert = "INSERT INTO spare VALUES (" + away + ", 7) ON CONFLICT DO NOTHING RETURNING n";

        assertThat(repeatedBehind(SWAP, insert)).containsExactly("7");
        assertThat(rows(client(), "SELECT n FROM spare WHERE id = " + away)).containsExactly("7");
    }

    @Test
    void aViewThatIsReplacedIsReadAnewAlsoThroughAnother() throws Exception {
        execute(migrator(), "CREATE VIEW inner_view AS TABLE few; CREATE VIEW outer_view AS TABLE inner_view");

        assertThat(repeatedBehind("CREATE OR REPLACE VIEW inner_view AS TABLE many", "SELECT id FROM outer_view"))
                .hasSize(100);
    }

    @Test
    void aFunctionThatIsReplacedIsJudgedAnew() throws Exception {
        String define = "CREATE OR REPLACE FUNCTION tally() RETURNS bigint LANGUAGE plpgsql"
                + " AS 'BEGIN RETURN (SELECT count(*) FROM %s); END'";
        execute(migrator(), define.formatted("few"));
        String query = "SELECT tally() FROM few";
        try (Connection connection = client().connect()) {
            assertThat(Jdbc.column(connection, query)).containsExactly("1");
            assertThat(behind("LOCK few; " + define.formatted("many"), () -> Jdbc.column(connection, query)))
                    .containsExactly("100");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT count(*) FROM live", "EXECUTE counting", "TRUNCATE live"})
    void aWaitingStatementInATransactionFailsIt(String sql) throws Exception {
        try (Connection connection = client().connect()) {
            Jdbc.run(connection, "PREPARE counting AS SELECT count(*) FROM live");
            Jdbc.run(connection, sql);
            Jdbc.run(connection, "BEGIN");
            boolean unused = behind(SWAP, () -> {
                Jdbc.assertFails("40001", () -> Jdbc.run(connection, sql));
                return true;
            });
        }
    }

    @Test
    void aClientWithTemporaryTablesIsNotRoutedByItsOldSnapshotOfTheCatalogs() throws Exception {
        try (Connection connection = client().connect()) {
            Jdbc.run(connection, "CREATE TEMPORARY TABLE own ()");
            Jdbc.run(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE own");
            execute(migrator(), SWAP);

            Jdbc.assertFails("40001", () -> Jdbc.run(connection, "SELECT count(*) FROM live"));
            Jdbc.run(connection, "ROLLBACK");
            assertThat(Jdbc.column(connection, "SELECT count(*) FROM live")).containsExactly("100");
        }
    }

    @Test
    void otherTransactionsAreNeitherAwaitedNorDisturbed() throws Exception {
        try (Connection idle = client().connect();
                Connection blocked = client().connect()) {
            Jdbc.run(idle, "BEGIN; UPDATE few SET n = 0");
            Jdbc.run(blocked, "BEGIN");
            Future<List<String>> waiting =
                    inBackground(() -> Jdbc.column(blocked, "UPDATE few SET n = 0 RETURNING n AS live"));
            awaitLockWait();

            execute(migrator(), SWAP);

            assertThat(Jdbc.column(idle, "SELECT count(*) FROM live")).containsExactly("100");
            Jdbc.run(idle, "COMMIT");
            assertThat(waiting.get(20, SECONDS)).containsExactly("0");
        }
    }

    @Test
    void aChangeThatLeavesRoutingAloneStopsNobody() throws Exception {
        try (Connection connection = client().connect()) {
            Jdbc.run(connection, "BEGIN");
            assertThat(behind(
                            "ALTER TABLE many ADD extra int; ALTER TABLE many DROP extra",
                            () -> Jdbc.column(connection, "SELECT count(*) FROM many")))
                    .containsExactly("100");
        }
    }

    @Test
    void ddlThatWaitsForOtherDdlIsPlannedAgain() throws Exception {
        try (Connection connection = client().connect()) {
            boolean unused = behind("CREATE TABLE coming (id int PRIMARY KEY)", () -> {
                Jdbc.assertFails(
                        "23503", () -> Jdbc.run(connection, "ALTER TABLE many ADD FOREIGN KEY (id) REFERENCES coming"));
                return true;
            });
        }
    }

    @Test
    void aFrozenRouterRunsNothingByTheOldMeaning() throws Exception {
        try (RouterProcess frozen = new RouterProcess(nodes);
                Connection waits = frozen.login().connect();
                Connection idles = frozen.login().connect();
                Connection migration = migrator().connect()) {
            String update = "UPDATE live SET n = n + 1 RETURNING n";
            Jdbc.column(waits, update);
            Jdbc.column(idles, "SELECT count(*) FROM live");
            Jdbc.run(migration, "BEGIN; " + SWAP);
            Future<Boolean> waiting = inBackground(() -> {
                try {
                    return Jdbc.column(waits, update).size() == 100;
                } catch (SQLException e) {
                    return rows(client(), "SELECT sum(n) FROM live").equals(List.of("0"));
                }
            });
            awaitLockWait();
            frozen.freeze();
            Jdbc.run(migration, "COMMIT");
            Future<List<String>> atOnce = inBackground(() -> Jdbc.column(idles, "SELECT count(*) FROM live"));
            frozen.thaw();

            assertThat(waiting.get(20, SECONDS)).as("all rows or none").isTrue();
            assertThat(atOnce.get(20, SECONDS)).containsExactly("100");
        }
    }

    @Test
    void aClientThatDropsAllAdvisoryLocksStillKeepsMovesOut() throws Exception {
        try (Connection connection = client().connect()) {
            Jdbc.run(connection, "BEGIN; SELECT FROM few; SELECT pg_advisory_unlock_all()");
            Future<Boolean> leaving = inBackground(() -> {
                OwnershipLocks.revokeLeases(nodes.cluster());
                return true;
            });
            nodes.awaitWaitForLeases();
            assertThat(leaving).isNotDone();
            Jdbc.run(connection, "COMMIT");
            leaving.get(20, SECONDS);
        } finally {
            OwnershipLocks.allowLeases(nodes.cluster());
        }
    }
}
