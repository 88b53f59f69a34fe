package io.shardwright.router.session;

import static io.shardwright.cluster.testing.Jdbc.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.Router;
import io.shardwright.router.testing.PaymentsCluster;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGResultSetMetaData;
import org.postgresql.copy.CopyManager;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;
import org.postgresql.util.PSQLException;

/** What drivers do beyond sending text. */
class ProtocolTest {
    private PaymentsCluster cluster;
    private Connection connection;

    @BeforeEach
    void connect() throws Exception {
        cluster = PaymentsCluster.shared();
        connection = Protocol.EXTENDED_BINARY.connect(cluster.routed());
    }

    @AfterEach
    void disconnect() throws SQLException {
        connection.close();
    }

    @Test
    void binaryParametersReachTheNodeOfTheirKey() throws Exception {
        for (int node = 0; node < 3; node++) {
            long customer = cluster.customerOn(node);
            assertThat(Jdbc.column(connection, "SELECT customer_id FROM customers WHERE customer_id = ?", customer))
                    .containsExactly(String.valueOf(customer));
            assertThat(Jdbc.column(
                            connection, "EXPLAIN (SHARDS) SELECT * FROM customers WHERE customer_id = ?", customer))
                    .singleElement()
                    .asString()
                    .startsWith("Sent as it is to node" + (node + 1));
        }
        UUID session = UUID.fromString("c0ffee00-1234-4abc-8def-0123456789ab");
        assertThat(Jdbc.column(connection, "SELECT session_id FROM sessions WHERE session_id = ?", session))
                .containsExactly(session.toString());
    }

    @Test
    void aPipelineIsOneTransaction() throws Exception {
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO customers (customer_id, name) VALUES (?, 'batch')")) {
            for (long customer : new long[] {1001, 1002, 1003, 1004, 1005, 42}) {
                insert.setLong(1, customer);
                insert.addBatch();
            }
            Jdbc.assertFails("23505", insert::executeBatch);
        }
        assertThat(rows(cluster.routed(), "SELECT count(*) FROM customers WHERE name = 'batch'"))
                .containsExactly("0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT txn_id FROM transactions WHERE customer_id = 3",
                "SELECT txn_id FROM transactions",
                "SELECT txn_id FROM transactions ORDER BY created_at LIMIT 500 OFFSET 3",
                "SELECT sum(txn_id) FROM transactions GROUP BY counterparty_id",
                "UPDATE refunds SET reason = reason RETURNING refund_id"
            })
    void aSuspendedPortalLetsOtherStatementsRun(String query) throws Exception {
        connection.setAutoCommit(false);
        List<String> fetched = new ArrayList<>();
        try (PreparedStatement statement = connection.prepareStatement(query)) {
            statement.setFetchSize(23);
            ResultSet result = statement.executeQuery();
            while (result.next()) {
                fetched.add(result.getString(1));
                if (fetched.size() % 70 == 0) {
                    assertThat(Jdbc.column(connection, "SELECT count(*) FROM customers"))
                            .containsExactly("300");
                }
            }
        }
        connection.rollback();
        assertThat(fetched).containsExactlyInAnyOrderElementsOf(rows(cluster.plain(), query));
    }

    @Test
    void generatedKeysComeFromTheHomeNodesSequence() throws Exception {
        connection.setAutoCommit(false);
        List<Long> ids = new ArrayList<>();
        try (PreparedStatement insert = connection.prepareStatement(
                "INSERT INTO refunds (customer_id, txn_id, amount) VALUES (?, ?, 1)", new String[] {"refund_id"})) {
            for (int node = 0; node < 3; node++) {
                insert.setLong(1, cluster.customerOn(node));
                insert.setLong(2, cluster.customerOn(node));
                insert.executeUpdate();
                ResultSet keys = insert.getGeneratedKeys();
                keys.next();
                ids.add(keys.getLong(1));
            }
        }
        assertThat(ids).containsExactly(ids.get(0), ids.get(0) + 1, ids.get(0) + 2);
        assertThat(Jdbc.column(connection, "SELECT lastval()"))
                .containsExactly(ids.get(2).toString());
    }

    @Test
    void columnsAreDescribedWithTheHomeNodesOids() throws Exception {
        try (Connection simple = Protocol.SIMPLE.connect(cluster.routed());
                Statement statement = simple.createStatement()) {
            ResultSet result = statement.executeQuery(
                    "SELECT status AS state FROM transactions WHERE customer_id = " + cluster.customerOn(2));
            PGResultSetMetaData columns = result.getMetaData().unwrap(PGResultSetMetaData.class);
            assertThat(result.getMetaData().getColumnTypeName(1)).isEqualTo("txn_status");
            assertThat(columns.getBaseTableName(1) + "." + columns.getBaseColumnName(1))
                    .isEqualTo("transactions.status");
        }
    }

    @Test
    void binaryCopyGoesOutAndComesBackWhole() throws Exception {
        String digest = "SELECT count(*) || ' ' || sum(hashtext(s::text)) FROM sessions s";
        List<String> before = Jdbc.column(connection, digest);
        CopyManager copies = connection.unwrap(PGConnection.class).getCopyAPI();
        ByteArrayOutputStream data = new ByteArrayOutputStream();
        connection.setAutoCommit(false);

        assertThat(copies.copyOut("COPY sessions TO STDOUT (FORMAT binary)", data))
                .isEqualTo(500);
        Jdbc.run(connection, "TRUNCATE sessions");
        assertThat(copies.copyIn(
                        "COPY sessions FROM STDIN (FORMAT binary)", new ByteArrayInputStream(data.toByteArray()), 97))
                .isEqualTo(500);

        assertThat(Jdbc.column(connection, digest)).isEqualTo(before);
    }

    @Test
    void aCancelStopsEveryNode() throws Exception {
        try (Statement statement = connection.createStatement()) {
            statement.setQueryTimeout(1);
            Jdbc.assertFails("57014", () -> statement.execute("SELECT pg_sleep(600), 'cancelled' FROM customers"));
        }
        assertNothingRuns("cancelled");
        assertThat(Jdbc.column(connection, "SELECT count(*) FROM customers")).containsExactly("300");
    }

    @Test
    void oneNodesErrorStopsTheOthers() throws Exception {
        for (int node = 0; node < 3; node++) {
            String query = "SELECT pg_sleep(600 / (customer_id - %d)::int * 0 + 600), 'failing' FROM customers"
                    + " WHERE customer_id IN (%d, %d, %d)";
            String failing = query.formatted(
                    cluster.customerOn(node), cluster.customerOn(0), cluster.customerOn(1), cluster.customerOn(2));
            Jdbc.assertFails("22012", () -> Jdbc.run(connection, failing));
            assertNothingRuns("failing");
        }
    }

    private void assertNothingRuns(String marker) throws SQLException {
        for (int node = 0; node < 3; node++) {
            assertThat(rows(
                            cluster.nodes().superuser(node),
                            "SELECT query FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()"))
                    .noneMatch(query -> query.contains(marker));
        }
    }

    @Test
    void aGatherPastItsLimitIsRefused() throws Exception {
        try (Router small = cluster.startRouter(new Router.Limits(4, 1));
                Connection limited = cluster.nodes().user(small.port()).connect()) {
            assertThatThrownBy(() -> Jdbc.run(
                            limited,
                            "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY g) FROM transactions,"
                                    + " generate_series(1, txn_id % 100) g"))
                    .hasMessageContaining("more than 1 MB")
                    .hasMessageContaining("--gather-limit");
            assertThat(Jdbc.column(limited, "SELECT count(*) FROM customers")).containsExactly("300");
        }
    }

    @Test
    void explainShowsStepsAndAnalyzeRunsThem() throws Exception {
        String query = "SELECT status, avg(amount) FROM transactions GROUP BY 1";

        assertThat(String.join("\n", Jdbc.column(connection, "EXPLAIN (SHARDS) " + query)))
                .contains("Step 1", "node1, node2, node3", "Step 2")
                .doesNotContain("cost=");
        assertThat(String.join("\n", Jdbc.column(connection, "EXPLAIN ANALYZE " + query)))
                .contains("Seq Scan on transactions", "Rows gathered by step 1: 15", "Result: SELECT 5");
        assertThat(String.join("\n", Jdbc.column(connection, "EXPLAIN ANALYZE TABLE currencies")))
                .contains("actual time");
    }

    @Test
    void largeObjectsLiveOnTheHomeNode() throws Exception {
        connection.setAutoCommit(false);
        LargeObjectManager objects = connection.unwrap(PGConnection.class).getLargeObjectAPI();
        long oid = objects.createLO();
        try (LargeObject object = objects.open(oid)) {
            object.write("large".getBytes(UTF_8));
        }
        assertThat(Jdbc.column(connection, "SELECT convert_from(lo_get(" + oid + "), 'UTF8')"))
                .containsExactly("large");
    }

    @Test
    void anErrorPointsIntoTheClientsText() throws Exception {
        try (Connection simple = Protocol.SIMPLE.connect(cluster.routed())) {
            String sql = "  /* x */ SELECT nothing FROM customers WHERE customer_id = 1";
            assertThatThrownBy(() -> Jdbc.run(simple, sql))
                    .isInstanceOfSatisfying(
                            PSQLException.class,
                            error -> assertThat(error.getServerErrorMessage().getPosition())
                                    .isEqualTo(sql.indexOf("nothing") + 1));
        }
    }

    @Test
    void whatTheRouterWouldMisreadIsRefusedAndLeavesTheSessionAsItWas() throws Exception {
        Jdbc.assertFails("0A000", () -> Jdbc.run(connection, "SET standard_conforming_strings = off"));
        Jdbc.assertFails("0A000", () -> Jdbc.run(connection, "SET NAMES 'LATIN1'"));
        assertThat(Jdbc.column(connection, "SELECT DISTINCT 'é\\' FROM customers"))
                .containsExactly("é\\");
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 3, Integer.MAX_VALUE})
    void aStartUpMessageOfImpossibleLengthIsRefused(int length) throws Exception {
        try (Socket socket = new Socket(
                cluster.routed().address().host(), cluster.routed().address().port())) {
            socket.getOutputStream().write(ByteBuffer.allocate(4).putInt(length).array());
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .contains("FATAL", "08P01");
        }
    }
}
