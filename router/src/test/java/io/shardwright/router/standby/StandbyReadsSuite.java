package io.shardwright.router.standby;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Two nodes with a standby each, whose replay a test can pause. */
class StandbyReadsSuite {
    private static final int ROWS = 4_000;
    private static final String WHO = "SELECT current_setting('in_hot_standby') FROM t WHERE id = ?";

    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin client;
    private static Reshapes reshapes;
    private static ShardMap spread;
    private static int onFirst;
    private static int onSecond;

    private Connection reader;

    @BeforeAll
    static void open() throws Exception {
        nodes = TestCluster.start(2, 1);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        client = nodes.user(router.port());
        execute(client, """
                CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0);
                INSERT INTO t SELECT generate_series(1, %d);
                CREATE SEQUENCE s; CREATE UNLOGGED TABLE scratch AS SELECT 1 AS one""".formatted(ROWS));
        nodes.apply("groups: {g: {tables: {t: {id: hashed}}}}");
        reshapes = new Reshapes(nodes, "g");
        spread = reshapes.map();
        onFirst = Integer.parseInt(rows(nodes.node(0), "SELECT min(id) FROM t").get(0));
        onSecond = Integer.parseInt(rows(nodes.node(1), "SELECT min(id) FROM t").get(0));
    }

    @AfterAll
    static void close() {
        router.close();
        nodes.close();
    }

    @BeforeEach
    void optIn() throws Exception {
        reader = client.connect();
        assertThat(isOnStandby(reader, onSecond)).isFalse();
        Jdbc.run(reader, "SET shardwright.max_standby_lag = '1h'");
        awaitStandbys(reader);
    }

    @AfterEach
    void resume() throws SQLException {
        reader.close();
        replay(0, "resume");
        replay(1, "resume");
    }

    @Test
    void aReadIsAsStaleAsAllowedAndShowsItsLag() throws Exception {
        String read = "SELECT n FROM t WHERE id = " + onSecond;
        long before = number(reader, read);
        replay(1, "pause");
        execute(client, "UPDATE t SET n = n + 1 WHERE id = " + onSecond);
        Thread.sleep(600);
        assertThat(number(reader, read)).isEqualTo(before);
        assertThat(number(
                        reader,
                        "SELECT rtrim(current_setting('shardwright.standby_lag', true), 'ms') FROM t WHERE id = "
                                + onSecond))
                .isGreaterThanOrEqualTo(600);

        Jdbc.run(reader, "SET shardwright.max_standby_lag = 500");
        assertThat(number(reader, read)).isEqualTo(before + 1);
        Jdbc.assertFails("22023", () -> Jdbc.run(reader, "SET shardwright.max_standby_lag = 'soon'"));
        assertThat(Jdbc.column(reader, "SHOW shardwright.max_standby_lag")).containsExactly("500");
        Jdbc.run(reader, "RESET shardwright.max_standby_lag");
        assertThat(isOnStandby(reader, onFirst)).isFalse();
    }

    @Test
    void theSettingCanComeWithTheLoginAndOthersStillHold() throws Exception {
        Properties options = new Properties();
        options.setProperty("options", "-c shardwright.max_standby_lag=1min");
        options.setProperty("preferQueryMode", "simple");
        try (Connection connection = client.connect(options)) {
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            Jdbc.run(connection, "SET app.tenant = 'acme'");
            awaitStandbys(connection);
            assertThat(Jdbc.column(
                            connection,
                            "SELECT current_setting('app.tenant') || current_setting('in_hot_standby') FROM t WHERE id = ?",
                            onSecond))
                    .containsExactly("acmeon");
        }
    }

    @Test
    void whatAStandbyCannotOrMayNotDoGoesToThePrimary() throws Exception {
        assertThat(number(reader, "SELECT nextval('s')")).isOne();
        assertThat(number(reader, "SELECT one FROM scratch")).isOne();
        assertThat(Jdbc.column(reader, WHO + " FOR UPDATE", onSecond)).containsExactly("off");
        assertThat(number(reader, "SELECT count(*) FROM t WHERE current_setting('in_hot_standby') = 'off'"))
                .isEqualTo(ROWS);
        Jdbc.assertFails("22012", () -> Jdbc.run(reader, "SELECT 1 / (id - id) FROM t WHERE id = " + onSecond));
        reader.setAutoCommit(false);
        assertThat(isOnStandby(reader, onSecond)).isFalse();
    }

    @Test
    void aReadOnAStandbyCanBeCanceled() throws Exception {
        Future<String> slow = Bank.start(reader, "SELECT pg_sleep(60)");
        Waiting.await(
                "the read",
                () -> !rows(standby(0), "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                        .isEmpty());
        reader.unwrap(PGConnection.class).cancelQuery();
        assertThat(Bank.outcome(slow)).isEqualTo("57014");
    }

    @Test
    void rowsWhoseArrivalAStandbyHasNotReplayedAreNotMissed() throws Exception {
        replay(1, "pause");
        reshapes.to(reshapes.allOn("node2"));
        assertThat(isOnStandby(reader, onFirst)).isFalse();
        replay(1, "resume");
        awaitStandbys(reader);
        reshapes.to(spread);
    }

    /** Between two slices no router has been told of the first, and the source's standby is let replay it. */
    @Test
    void rowsWhoseDepartureAStandbyHasReplayedAreNotMissed() throws Exception {
        AtomicLong checked = new AtomicLong();
        reshapes.to(reshapes.allOn("node1"), (moved, bytes) -> {
            try {
                if (moved > 0 && checked.incrementAndGet() <= 2) {
                    String written = rows(nodes.superuser(1), "SELECT pg_current_wal_flush_lsn()")
                            .get(0);
                    Waiting.awaitRow(standby(1), "SELECT WHERE pg_last_wal_replay_lsn() >= '" + written + "'");
                    for (String id : rows(nodes.node(0), "SELECT id FROM t ORDER BY xmin::text::int8 DESC LIMIT 20")) {
                        isOnStandby(reader, Integer.parseInt(id));
                    }
                }
                return true;
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
        assertThat(checked).hasPositiveValue();
        reshapes.to(spread);
    }

    @Test
    void aTableThatAStandbyHasNotSeenCopiedIsNotReadThere() throws Exception {
        execute(client, "CREATE TABLE kinds AS SELECT generate_series(1, 5) AS kind");
        awaitStandbys(reader);
        replay(1, "pause");
        nodes.apply("reference: [kinds]");
        assertThat(number(reader, "SELECT count(*) FROM t, kinds WHERE id = " + onSecond))
                .isEqualTo(5);
    }

    private static void awaitStandbys(Connection connection) throws Exception {
        Waiting.await("reads on standbys", () -> isOnStandby(connection, onFirst) && isOnStandby(connection, onSecond));
    }

    /** The row must be there, whoever answers. */
    private static boolean isOnStandby(Connection connection, int id) throws SQLException {
        List<String> found = Jdbc.column(connection, WHO, id);
        assertThat(found).as("row %d", id).hasSize(1);
        return found.get(0).equals("on");
    }

    private static void replay(int node, String action) throws SQLException {
        execute(standby(node), "SELECT pg_wal_replay_" + action + "()");
    }

    private static NodeLogin standby(int node) {
        NodeLogin superuser = nodes.superuser(node);
        return new NodeLogin(
                nodes.cluster()
                        .state()
                        .nodes()
                        .get(node)
                        .standbys()
                        .get(0)
                        .withUser(superuser.address().user()),
                superuser.password());
    }
}
