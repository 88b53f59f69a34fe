package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** The corners of two-phase commit and of the commit barrier, as a router's clients meet them. */
class RoutedCommitTest {
    private static final String END_BLOCKED =
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'";

    private static Bank bank;
    private Connection client;
    private Connection other;
    private long before;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    @BeforeEach
    void connect() throws Exception {
        client = bank.routed(0).connect();
        other = bank.routed(1).connect();
        before = number(other, bank.balance(2));
    }

    @AfterEach
    void leaveNothingHalfDone() throws Exception {
        assertThat(number(other, Bank.TOTAL)).isZero();
        client.close();
        other.close();
    }

    private static String transfer(int from, int to) {
        return bank.add(from, -1) + "; " + bank.add(to, 1);
    }

    @Test
    void anOpenPortalKeepsItsSnapshotAndHoldsUpNoCommit() throws Exception {
        client.setAutoCommit(false);
        try (Statement statement = client.createStatement()) {
            statement.setFetchSize(2);
            ResultSet rows = statement.executeQuery("SELECT balance FROM accounts");
            assertThat(outcome(start(other, transfer(0, 2)))).isEqualTo("done");
            long total = 0;
            while (rows.next()) {
                total += rows.getLong(1);
            }
            assertThat(total).isZero();
        }
        assertThat(number(client, bank.balance(2))).isEqualTo(before + 1);
    }

    @Test
    void aReaderThatWaitsForACommitInDoubtHoldsUpNoOtherCommit() throws Exception {
        Future<String> reader;
        AutoCloseable inDoubt = bank.halfCommit(0, 2, 1);
        try (inDoubt) {
            reader = start(client, Bank.TOTAL);
            bank.awaitBlocked(2);

            assertThat(outcome(start(other, transfer(0, 1)))).isEqualTo("done");
            String neighbour = "UPDATE accounts SET note = note WHERE id = "
                    + bank.accountsOn(2).get(1);
            assertThat(outcome(start(other, bank.add(1, 0) + "; " + neighbour))).isEqualTo("done");
            assertThat(reader).isNotDone();
        }
        assertThat(outcome(reader)).isEqualTo("done");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aDeferredConstraintWaitsWhileNoNodeIsInTheBarrier(int node) throws Exception {
        try (Connection rival = bank.hold(node, bank.ticket(node, 1))) {
            run(client, "BEGIN; " + transfer(0, 1) + "; " + transfer(1, 2) + "; " + bank.ticket(node, 1));
            Future<String> commit = start(client, "COMMIT");
            bank.awaitBlocked(node);
            assertThat(number(other, Bank.TOTAL)).isZero();
            run(rival, "COMMIT");

            assertThat(outcome(commit)).isEqualTo("23505");
            assertThat(number(client, bank.balance(2))).isEqualTo(before);
        }
    }

    @Test
    void whatPrepareRefusesCommitsWithWritesToOtherNodes() throws Exception {
        run(other, "LISTEN paid");
        run(client, "BEGIN; " + transfer(1, 2));
        run(client, "CREATE TEMP TABLE receipt AS SELECT 7 AS n; NOTIFY paid");
        run(client, "DECLARE held CURSOR WITH HOLD FOR " + bank.balance(2) + "; COMMIT");

        assertThat(number(client, "TABLE receipt")).isEqualTo(7);
        assertThat(number(client, "FETCH held")).isEqualTo(before + 1);
        assertThat(other.unwrap(PGConnection.class).getNotifications(20_000)).hasSize(1);
    }

    @Test
    void aCommitCancelledAfterAPrepareLeavesNeitherRowsNorSettings() throws Exception {
        run(client, "BEGIN; SET work_mem = '9MB'; " + transfer(1, 2));
        Connection decisions = bank.hold(1, "LOCK shardwright.decision IN SHARE MODE");
        try (decisions) {
            Future<String> commit = start(client, "COMMIT");
            bank.awaitPrepared(2);
            bank.awaitBlocked(1);
            client.unwrap(PGConnection.class).cancelQuery();
            assertThat(outcome(commit)).isEqualTo("57014");
        }
        assertThat(rows(bank.direct(2), "TABLE pg_prepared_xacts")).isEmpty();
        assertThat(column(client, "SELECT DISTINCT current_setting('work_mem') FROM accounts"))
                .containsExactly("4MB");
        assertThat(number(client, bank.balance(2))).isEqualTo(before);
    }

    @Test
    void aParticipantLostBeforeItHasPreparedUndoesTheOthers() throws Exception {
        run(client, "BEGIN; " + transfer(0, 1) + "; " + transfer(1, 2));
        Connection barrier = bank.hold(2, Bank.SHUT_BARRIER);
        try (barrier) {
            Future<String> commit = start(client, "COMMIT");
            bank.awaitPrepared(1);
            bank.awaitBlocked(2);
            execute(bank.direct(2), END_BLOCKED);
            assertThat(outcome(commit)).isEqualTo("57P01");
        }
        assertThat(rows(bank.direct(1), "TABLE pg_prepared_xacts")).isEmpty();
        assertThat(number(client, bank.balance(2))).isEqualTo(before);
    }

    @Test
    void aWriteThatCommitsByItselfAndLosesItsNodeHasAnUnknownOutcome() throws Exception {
        Connection row = bank.hold(2, bank.add(2, 0));
        try (row) {
            Future<String> write = start(client, bank.add(2, 0));
            bank.awaitBlocked(2);
            execute(bank.direct(2), END_BLOCKED);
            assertThat(outcome(write)).isEqualTo("08007");
        }
        assertThat(number(client, bank.balance(2))).isEqualTo(before);
    }

    @Test
    void aCommitGoesByTheSettingsMadeAfterTheLastWrite() throws Exception {
        Connection rival = bank.hold(2, bank.ticket(2, 2));
        try (rival) {
            run(client, "BEGIN; " + bank.ticket(2, 2) + "; SET LOCAL lock_timeout = '10ms'");
            assertThat(outcome(start(client, "COMMIT"))).isEqualTo("55P03");
        }
    }

    @Test
    void aNotificationThatArrivesDuringATransactionOutlivesItsRollback() throws Exception {
        run(client, "LISTEN news");
        run(client, "BEGIN; TABLE vault");
        run(other, "NOTIFY news, 'first'");
        run(client, "ROLLBACK");
        run(client, "BEGIN; TABLE vault");
        run(other, "NOTIFY news, 'second'");
        assertFails("22012", () -> run(client, "SELECT 1 / 0"));
        run(client, "ROLLBACK");

        assertThat(client.unwrap(PGConnection.class).getNotifications())
                .extracting(PGNotification::getParameter)
                .containsExactly("first", "second");
    }

    @Test
    void gatheredValuesArriveExactlyWhateverTheClientSet() throws Exception {
        // Grouping makes the nodes compute the value.
        String pairs = """
                SELECT count(*) FROM (SELECT id, max(%s) AS value FROM accounts GROUP BY id) a
                JOIN accounts b ON b.id = a.id + 1 AND a.value = %s""";
        assertThat(number(client, pairs.formatted("ARRAY[[id, 1], [2, NULL]]", "ARRAY[[b.id - 1, 1], [2, NULL]]")))
                .isEqualTo(Bank.ACCOUNTS - 1);
        String relation = "(max(id - id) + 'accounts'::regclass::oid::int8)::regclass";
        Jdbc.assertFails(
                "0A000",
                () -> number(
                        client,
                        "SELECT count(*) FROM (SELECT id, " + relation
                                + " AS value FROM accounts GROUP BY id) a JOIN accounts b ON b.id = a.id + 1 AND a.value = b.tableoid"));
        run(client, "SET extra_float_digits = -12; SET TimeZone = 'Asia/Kolkata'");
        for (String value : List.of("sqrt(%s + 2.5::float8)", "to_timestamp(%s + 0.000001)")) {
            assertThat(number(client, pairs.formatted(value.formatted("id"), value.formatted("b.id - 1"))))
                    .isEqualTo(Bank.ACCOUNTS - 1);
        }
    }

    @Test
    void aSchemaChangeIsAnnouncedAfterTheRoutersIdleConnectionsWereEnded() throws Exception {
        run(client, "CREATE VIEW census AS SELECT count(*) AS n FROM vault");
        assertThat(number(other, "TABLE census")).isEqualTo(1);
        assertThat(rows(bank.direct(0), """
                        SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                        WHERE pid <> pg_backend_pid() AND query LIKE '%a router%'""")).isNotEmpty();
        run(client, "CREATE OR REPLACE VIEW census AS SELECT count(*) AS n FROM accounts");

        assertThat(number(other, "TABLE census")).isEqualTo(Bank.ACCOUNTS);
        run(client, "DROP VIEW census");
    }
}
