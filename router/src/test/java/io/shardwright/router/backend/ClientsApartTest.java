package io.shardwright.router.backend;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.Router;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** Clients share node connections, but nothing else. */
class ClientsApartTest {
    private static PaymentsCluster cluster;
    private static Router narrow;
    private static NodeLogin owner;
    private static NodeLogin clerk;

    @BeforeAll
    static void start() throws Exception {
        cluster = PaymentsCluster.shared();
        // With one connection to each node, every client gets the one that the last has used.
        narrow = cluster.startRouter(new Router.Limits(1, 16));
        owner = cluster.nodes().user(narrow.port());
        clerk = new NodeLogin(owner.address().withUser("clerk"), "clérk's password");
        execute(
                owner,
                "CREATE ROLE clerk LOGIN PASSWORD 'clérk''s password'; GRANT clerk TO CURRENT_USER;"
                        + " GRANT SELECT, UPDATE (tier) ON customers TO clerk");
    }

    @AfterAll
    static void stop() throws SQLException {
        execute(owner, "DROP OWNED BY clerk; DROP ROLE clerk");
        narrow.close();
    }

    @Test
    void aRoleHasItsOwnPrivilegesOnEveryNode() throws Exception {
        assertThat(rows(clerk, "SELECT current_user, count(*) FROM customers GROUP BY 1"))
                .containsExactly("clerk|300");
        execute(clerk, "UPDATE customers SET tier = tier");
        for (int node = 0; node < 3; node++) {
            long customer = cluster.customerOn(node);
            Jdbc.assertFails("42501", () -> execute(clerk, "SELECT * FROM refunds WHERE customer_id = " + customer));
        }
        Jdbc.assertFails("42501", () -> execute(clerk, "SELECT count(*) FROM refunds"));
        Jdbc.assertFails("42501", () -> execute(clerk, "SET ROLE postgres"));
    }

    @Test
    void aWrongPasswordAndAnUnknownRoleLookAlike() {
        Jdbc.assertFails("28P01", () -> new NodeLogin(clerk.address(), "guess").connect());
        Jdbc.assertFails("28P01", () -> new NodeLogin(clerk.address().withUser("nobody"), "guess").connect());
    }

    @Test
    void aRoleThatLastsForTheTransactionCommitsOnSeveralNodes() throws Exception {
        try (Connection connection = owner.connect()) {
            Jdbc.run(connection, "BEGIN; SET LOCAL ROLE clerk; UPDATE customers SET tier = tier");
            assertThat(Jdbc.column(connection, "SELECT DISTINCT current_user FROM customers"))
                    .containsExactly("clerk");
            Jdbc.run(connection, "COMMIT");
            assertThat(Jdbc.column(connection, "SELECT DISTINCT current_user FROM customers"))
                    .containsExactly("postgres");
        }
        assertThat(rows(cluster.nodes().node(2), "SELECT count(*) FROM pg_prepared_xacts"))
                .containsExactly("0");
    }

    @Test
    void settingsAndRolesStayWithTheirClient() throws Exception {
        String state = "SELECT DISTINCT concat_ws(' ', current_user, current_setting('work_mem'),"
                + " nullif(current_setting('app.tenant', true), '')) FROM customers";
        try (Connection first = owner.connect();
                Connection second = owner.connect()) {
            Jdbc.run(first, "SET ROLE clerk; SET work_mem = '11MB'; SELECT set_config('app.tenant', 'one', false)");
            for (int round = 0; round < 2; round++) {
                assertThat(Jdbc.column(first, state)).containsExactly("clerk 11MB one");
                assertThat(Jdbc.column(second, state)).containsExactly("postgres 4MB");
            }
        }
    }

    @Test
    void aSequenceValueNeverReachesAnotherClient() throws Exception {
        try (Connection first = owner.connect();
                Connection second = owner.connect()) {
            Jdbc.run(first, "SELECT nextval(pg_get_serial_sequence('refunds', 'refund_id'))");
            Jdbc.assertFails("55000", () -> Jdbc.run(second, "SELECT lastval()"));
            Jdbc.assertFails("0A000", () -> Jdbc.run(first, "SELECT lastval()"));
        }
    }

    @Test
    void temporaryTablesAndAdvisoryLocksBelongToOneClient() throws Exception {
        try (Connection first = cluster.routed().connect();
                Connection second = cluster.routed().connect()) {
            Jdbc.run(first, "CREATE TEMP TABLE mine (n int); SELECT pg_advisory_lock(5)");

            Jdbc.assertFails("42P01", () -> Jdbc.run(second, "TABLE mine"));
            assertThat(Jdbc.column(second, "SELECT pg_try_advisory_lock(5)::text"))
                    .containsExactly("false");
            assertThat(Jdbc.column(first, "SELECT pg_advisory_unlock(5)::text")).containsExactly("true");
            assertThat(Jdbc.column(second, "SELECT pg_try_advisory_lock(5)::text"))
                    .containsExactly("true");
        }
    }

    @Test
    void aNotificationReachesAnIdleListenerOnAnotherRouter() throws Exception {
        try (Connection listener = cluster.routed().connect()) {
            Jdbc.run(listener, "LISTEN news");
            execute(owner, "BEGIN; NOTIFY news, 'dropped'; ROLLBACK");
            execute(owner, "BEGIN; UPDATE customers SET tier = tier; NOTIFY news, 'sent'; COMMIT");

            assertThat(listener.unwrap(PGConnection.class).getNotifications(20_000))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("sent");
        }
    }

    @Test
    void anotherRouterSeesASchemaChangeAtOnce() throws Exception {
        try (Connection other = cluster.routed().connect()) {
            execute(owner, "CREATE VIEW census AS SELECT count(*) AS n FROM settings");
            assertThat(Jdbc.column(other, "TABLE census")).containsExactly("6");
            execute(owner, "CREATE OR REPLACE VIEW census AS SELECT count(*) AS n FROM customers");
            assertThat(Jdbc.column(other, "TABLE census")).containsExactly("300");
        } finally {
            execute(owner, "DROP VIEW census");
        }
    }
}
