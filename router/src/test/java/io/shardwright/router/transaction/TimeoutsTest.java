package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Timeouts go by what the client does, and not by what one node sees of it. */
class TimeoutsTest {
    private static Bank bank;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    private static String sleepOn(int node, double seconds) {
        return "SELECT pg_sleep(" + seconds + ") FROM accounts WHERE id = " + bank.accountOn(node);
    }

    @Test
    void statementTimeoutCoversAllStepsOfOneStatementAndNoMore() throws Exception {
        try (Connection client = bank.routed(0).connect()) {
            run(client, "SET statement_timeout = '700ms'");
            assertThatThrownBy(() -> run(
                            client,
                            "SELECT count(*), pg_sleep(0.5) FROM (" + sleepOn(1, 0.5) + " UNION ALL " + sleepOn(2, 0)
                                    + ") s"))
                    .hasMessageContaining("statement timeout");
            run(client, (sleepOn(1, 0.1) + ";").repeat(8));
        }
    }

    @Test
    void aTransactionThatIsBusyOnOneNodeIsNotIdleOnAnother() throws Exception {
        try (Connection client = bank.routed(0).connect()) {
            run(client, "SET idle_in_transaction_session_timeout = '800ms'");
            run(client, "BEGIN; " + bank.add(1, 1) + "; " + bank.add(2, -1));
            for (int i = 0; i < 5; i++) {
                run(client, sleepOn(1, 0.2));
            }
            // The other nodes have answered long before the router reads their replies.
            run(client, "SELECT pg_sleep(CASE id WHEN " + bank.accountOn(0) + " THEN 1 ELSE 0 END) FROM accounts");
            run(client, "COMMIT");
            assertThat(number(client, Bank.TOTAL)).isZero();
        }
    }

    @Test
    void aSessionThatIsBusyOnOtherNodesKeepsItsConnections() throws Exception {
        try (Connection client = bank.routed(0).connect()) {
            run(client, "SET idle_session_timeout = '800ms'; CREATE TEMP TABLE mine AS SELECT 1 AS n");
            run(client, bank.balance(2));
            run(client, sleepOn(1, 1));
            assertThat(column(client, "TABLE mine")).containsExactly("1");
            assertThat(column(client, bank.balance(2))).hasSize(1);
        }
    }

    @Test
    void aTimeoutThatIsLiftedInATransactionIsLiftedOnAllItsNodes() throws Exception {
        try (Connection client = bank.routed(0).connect()) {
            run(client, bank.add(2, 0));
            run(client, "SET transaction_timeout = '800ms'");
            run(client, "BEGIN; " + bank.add(2, 0) + "; SET LOCAL transaction_timeout = 0");
            run(client, sleepOn(1, 1));
            run(client, "COMMIT");
            assertThat(column(client, "SHOW transaction_timeout")).containsExactly("800ms");
        }
    }

    @Test
    void transactionTimeoutCountsFromBeginOnNodesThatJoinLater() throws Exception {
        try (Connection client = bank.routed(0).connect()) {
            run(client, "SET transaction_timeout = '700ms'");
            assertFails("25P04", () -> run(client, "BEGIN; " + sleepOn(1, 0.4) + "; " + sleepOn(2, 0.4)));
            assertThat(client.isValid(0)).isFalse();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "idle_in_transaction_session_timeout, 25P03, SET",
        "idle_in_transaction_session_timeout, 25P03, ALTER ROLE CURRENT_USER SET",
        "transaction_timeout, 25P04, ALTER DATABASE postgres SET",
        "idle_session_timeout, 57P05, login"
    })
    void anIdleClientLosesItsSessionAndItsLocks(String timeout, String state, String how) throws Exception {
        try (Connection admin = bank.routed(1).connect();
                Connection client = connectWith(admin, timeout, how)) {
            run(client, "SELECT pg_advisory_lock(11)");
            if (!state.equals("57P05")) {
                run(client, "BEGIN; " + bank.add(2, 1));
            }
            run(admin, "SELECT pg_advisory_xact_lock(11); " + bank.add(2, 0));

            assertFails(state, () -> run(client, "SELECT 1"));
            assertThat(number(admin, Bank.TOTAL)).isZero();
        }
    }

    private static Connection connectWith(Connection admin, String timeout, String how) throws SQLException {
        String set = how + " " + timeout + " = 800";
        if (how.equals("login")) {
            Properties options = new Properties();
            options.setProperty("options", "-c " + timeout + "=800");
            return bank.routed(0).connect(options);
        } else if (how.equals("SET")) {
            Connection client = bank.routed(0).connect();
            run(client, set);
            return client;
        }
        run(admin, set);
        try {
            return bank.routed(0).connect();
        } finally {
            run(admin, how.replace(" SET", " RESET ") + timeout);
        }
    }
}
