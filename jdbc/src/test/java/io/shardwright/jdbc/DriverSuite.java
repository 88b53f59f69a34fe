package io.shardwright.jdbc;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.jdbc.testing.Drivers;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import java.io.ByteArrayInputStream;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOut;

@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DriverSuite {
    /** The catalog's server runs in this process too, and starts its workers as it needs them. */
    private static final Pattern SERVERS_THREAD = Pattern.compile("NIOWorkerThread.*");

    private static PaymentsCluster cluster;
    private static ShardwrightDataSource source;

    @BeforeAll
    static void start() throws Exception {
        cluster = new PaymentsCluster(PaymentsCluster.file("design.yaml"));
        source = Drivers.dataSource(cluster.nodes());
        source.getConnection().close();
    }

    @AfterAll
    static void stop() {
        source.close();
        cluster.close();
    }

    private static Connection connect(Properties extra) throws SQLException {
        return Drivers.connect(cluster.nodes(), extra);
    }

    private static Connection connect(String name, String value) throws SQLException {
        Properties properties = new Properties();
        properties.setProperty(name, value);
        return connect(properties);
    }

    @ParameterizedTest
    @EnumSource
    void theCasesGiveWhatOnePostgresGives(Protocol protocol) throws Exception {
        Comparison cases = Comparison.of(cluster, DriverSuite::connect, protocol, PaymentsCluster.file("cases.sql"));
        System.out.println(protocol + ": same " + cases.same() + ", refused "
                + cases.refused().size());
        assertThat(cases.wrong()).isEmpty();
        assertThat(cases.refused()).hasSizeLessThanOrEqualTo(12);

        Comparison sessions =
                Comparison.of(cluster, DriverSuite::connect, protocol, PaymentsCluster.file("session-cases.sql"));
        assertThat(sessions.wrong()).isEmpty();
        assertThat(sessions.refused()).isEmpty();
        assertThat(cluster.nodes().problems()).isEmpty();
    }

    @Test
    void aStatementWaitsForItsNodeOnTheCallersThread() throws Exception {
        try (Connection client = source.getConnection()) {
            FutureTask<List<String>> sleep = new FutureTask<>(() -> column(client, "SELECT 1 FROM pg_sleep(0.5)"));
            Thread caller = new Thread(sleep);
            caller.start();
            await(() -> List.of(caller.getStackTrace()).toString().contains("NodeConnection.next"));
            assertThat(sleep.get()).containsExactly("1");
        }
    }

    @Test
    void bothPasswordsAreChecked() {
        assertFails("28P01", () -> connect("password", "wrong"));
        assertFails("28P01", () -> source.getConnection("nobody", "wrong"));
        assertThatThrownBy(() -> connect("routerPassword", "wrong")).hasMessageContaining("routerPassword");
    }

    @Test
    void aCancelAndAQueryTimeoutStopTheStatementAndKeepTheConnection() throws Exception {
        try (Connection client = source.getConnection();
                Statement statement = client.createStatement()) {
            Future<Boolean> sleep = inBackground(() -> statement.execute("SELECT pg_sleep(61) FROM customers"));
            awaitRunning("pg_sleep(61)");
            statement.cancel();
            assertThat(failure(sleep).getSQLState()).isEqualTo("57014");

            statement.setQueryTimeout(1);
            assertFails("57014", () -> statement.execute("SELECT pg_sleep(60)"));
            assertThat(client.isValid(5)).isTrue();
            assertThat(column(client, "SELECT 1")).containsExactly("1");
        }
    }

    @Test
    void aNetworkTimeoutClosesTheConnectionAndRollsBack() throws Exception {
        try (Connection client = source.getConnection()) {
            client.setAutoCommit(false);
            run(client, "INSERT INTO customers (customer_id, name) VALUES (900001, 'late')");
            client.setNetworkTimeout(Runnable::run, 300);
            assertThatThrownBy(() -> run(client, "SELECT pg_sleep(60)"))
                    .hasCauseInstanceOf(SocketTimeoutException.class);
            assertThat(client.isClosed()).isTrue();
            assertThat(client.isValid(1)).isFalse();
        }
        try (Connection client = source.getConnection()) {
            assertThat(column(client, "SELECT 1 FROM customers WHERE customer_id = 900001"))
                    .isEmpty();
        }
    }

    @Test
    void anotherThreadCanAbortAConnection() throws Exception {
        try (Connection client = source.getConnection()) {
            Future<List<String>> sleep = inBackground(() -> column(client, "SELECT pg_sleep(62)"));
            awaitRunning("pg_sleep(62)");
            client.abort(Runnable::run);
            assertThat(failure(sleep).getSQLState()).isEqualTo("08006");
        }
    }

    @Test
    void aPendingInterruptionFailsNothingAndStays() throws Exception {
        Thread.currentThread().interrupt();
        try (Connection client = source.getConnection()) {
            assertThat(column(client, "SELECT count(*) > 0 FROM customers")).containsExactly("t");
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void notificationsReachAListenerThatWaitsOrPolls() throws Exception {
        try (Connection client = source.getConnection()) {
            PGConnection listener = client.unwrap(PGConnection.class);
            run(client, "LISTEN news");
            assertThat(listener.getNotifications(50)).isEmpty();

            Future<PGNotification[]> waiting = inBackground(() -> listener.getNotifications(0));
            Jdbc.execute(cluster.routed(), "NOTIFY news, 'first'");
            assertThat(waiting.get()).extracting(PGNotification::getParameter).containsExactly("first");

            Jdbc.execute(cluster.routed(), "NOTIFY news, 'second'");
            await(() -> listener.getNotifications().length == 1);
        }
    }

    @Test
    void copyStreamsBothWaysAndCanBeGivenUp() throws Exception {
        try (Connection client = source.getConnection()) {
            client.setAutoCommit(false);
            CopyManager copies = client.unwrap(PGConnection.class).getCopyAPI();
            String copy = "COPY customers (customer_id, name) FROM STDIN";
            assertThat(write(copies.copyIn(copy), "", 1_000_000).endCopy()).isEqualTo(30_000);
            assertThat(column(client, "SELECT count(*) FROM customers WHERE name = repeat('x', 100)"))
                    .containsExactly("30000");
            client.rollback();

            assertFails(
                    "22P02",
                    () -> write(copies.copyIn(copy), "bad\tkey\n", 1_000_000).endCopy());
            client.rollback();
            write(copies.copyIn(copy), "", 1_000_000).cancelCopy();
            client.rollback();
            assertFails("57014", () -> run(client, copy));
            client.rollback();
            assertThat(column(client, "SELECT 1 FROM customers WHERE name = repeat('x', 100)"))
                    .isEmpty();

            // A hundred terabytes: the first rows arrive only if nothing waits for the last.
            CopyOut endless =
                    copies.copyOut("COPY (SELECT generate_series(1, 1e11::int8), repeat('x', 1000)) TO STDOUT");
            for (int row = 1; row <= 10_000; row++) {
                assertThat(new String(endless.readFromCopy(), UTF_8)).startsWith(row + "\t");
            }
            client.abort(Runnable::run);
        }
    }

    private static CopyIn write(CopyIn copy, String first, int firstId) throws SQLException {
        for (int row = 0; row < 30_000; row++) {
            byte[] line = ((row == 0 ? first : "") + (firstId + row) + "\t" + "x".repeat(100) + "\n").getBytes(UTF_8);
            copy.writeToCopy(line, 0, line.length);
        }
        return copy;
    }

    @Test
    void aResultIsReadInPartsOrRefusedAtItsLimit() throws Exception {
        String endless = "SELECT generate_series(1, 1e11::int8), repeat('x', 1000) FROM customers";
        try (Connection client = connect("maxResultBuffer", "20M");
                Statement statement = client.createStatement()) {
            client.setAutoCommit(false);
            statement.setFetchSize(1000);
            ResultSet rows = statement.executeQuery(endless);
            for (int row = 0; row < 50_000; row++) {
                assertThat(rows.next()).isTrue();
            }
            client.rollback();

            statement.setFetchSize(0);
            assertThatThrownBy(() -> statement.executeQuery(endless)).hasMessageContaining("limit");
        }
    }

    @Test
    void aLongValueGoesThereAndBack() throws Exception {
        byte[] value = new byte[5 << 20];
        new Random(1).nextBytes(value);
        try (Connection client = source.getConnection();
                PreparedStatement echo = client.prepareStatement("SELECT ?::bytea")) {
            for (int round = 0; round < 2; round++) {
                echo.setBinaryStream(1, new ByteArrayInputStream(value), value.length);
                ResultSet row = echo.executeQuery();
                row.next();
                assertThat(Arrays.mismatch(row.getBytes(1), value)).isEqualTo(-1);
            }
        }
    }

    @Test
    void aDeadlockAcrossNodesIsEnded() throws Exception {
        String lock = "SELECT 1 FROM customers WHERE customer_id = ? FOR UPDATE";
        long first = cluster.customerOn(1);
        long second = cluster.customerOn(2);
        try (Connection older = source.getConnection();
                Connection younger = source.getConnection()) {
            older.setAutoCommit(false);
            younger.setAutoCommit(false);
            column(older, lock, first);
            column(younger, lock, second);
            Future<List<String>> survivor = inBackground(() -> column(older, lock, second));
            assertFails("40P01", () -> column(younger, lock, first));
            assertThat(survivor.get()).containsExactly("1");
        }
    }

    @Test
    void theRouterIsSharedNeverListedAndEndsWithItsLastUser() throws Exception {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        Callable<List<String>> newThreads = () -> Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread))
                .map(Thread::getName)
                .filter(name -> !SERVERS_THREAD.matcher(name).matches())
                .toList();
        List<Connection> clients = new ArrayList<>();
        try (ShardwrightDataSource own = Drivers.dataSource(cluster.nodes())) {
            own.setProperty("nodeConnections", "5");
            clients.add(own.getConnection());
            clients.add(connect("nodeConnections", "5"));
            assertThat(newThreads.call()).containsOnlyOnce("membership").doesNotContain("coordinator");
            assertThat(cluster.nodes().cluster().catalog().routers()).hasSize(1);
        }
        for (Connection client : clients) {
            assertThat(column(client, "SELECT count(*) > 0 FROM customers")).containsExactly("t");
            client.close();
        }
        try {
            await(() -> newThreads.call().isEmpty());
        } finally {
            assertThat(newThreads.call()).isEmpty();
        }
    }

    private static SQLException failure(Future<?> work) throws InterruptedException {
        try {
            throw new AssertionError("it gave " + work.get());
        } catch (ExecutionException e) {
            return (SQLException) e.getCause();
        }
    }

    private static void awaitRunning(String text) throws Exception {
        Waiting.awaitRow(
                cluster.nodes().node(0),
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND strpos(query, '" + text + "') > 0");
    }
}
