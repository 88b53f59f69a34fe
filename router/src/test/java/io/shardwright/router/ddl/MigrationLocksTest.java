package io.shardwright.router.ddl;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A migration waits for the transactions that use its tables, and they never wait for it, on whichever nodes. */
class MigrationLocksTest {
    private static Bank bank;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ALTER TABLE accounts ADD COLUMN extra int",
                "LOCK TABLE accounts",
                "TRUNCATE accounts",
                "CREATE INDEX ON accounts (note)",
                "ALTER TABLE tickets ADD COLUMN extra int; SAVEPOINT s; ALTER TABLE accounts ADD COLUMN extra int",
                "DO $$BEGIN DROP TABLE IF EXISTS nothing; ALTER TABLE accounts ADD COLUMN extra int; END$$"
            })
    void aTransactionThatHasUsedTheTableGoesOnToOtherNodes(String ddl) throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection client = bank.routed(1).connect()) {
            beginWith(client, bank.add(2, 0));
            Future<String> waiting = start(migration, "BEGIN; " + ddl);
            bank.awaitBlocked(2);

            run(client, bank.add(0, 3) + "; " + bank.add(1, -3));
            assertThat(waiting).isNotDone();
            run(client, "COMMIT");
            assertThat(outcome(waiting)).isEqualTo("done");
            for (int node = 0; node < Bank.NODES; node++) {
                try (Connection direct = bank.direct(node).connect()) {
                    assertFails("55P03", () -> run(direct, "BEGIN; LOCK accounts IN ROW EXCLUSIVE MODE NOWAIT"));
                }
            }
            run(migration, "ROLLBACK");
        }
    }

    @Test
    void aTransactionThatTheMigrationWaitsForMayChangeTheSchemaToo() throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection client = bank.routed(1).connect()) {
            beginWith(client, bank.balance(1));
            Future<String> waiting = start(migration, "BEGIN; ALTER TABLE accounts ADD COLUMN extra int");
            bank.awaitBlocked(1);

            run(client, "CREATE TABLE scratch (); ROLLBACK");
            assertThat(outcome(waiting)).isEqualTo("done");
            run(migration, "ROLLBACK");
        }
    }

    @Test
    void aTrueDeadlockIsStillFound() throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection client = bank.routed(1).connect()) {
            beginWith(client, bank.balance(2));
            run(migration, "BEGIN; LOCK tickets");
            Future<String> ddl = start(migration, "ALTER TABLE accounts ADD COLUMN extra int");
            bank.awaitBlocked(2);
            Future<String> write = start(client, bank.ticket(1, 1));

            assertThat(List.of(outcome(ddl), outcome(write))).containsExactlyInAnyOrder("40P01", "done");
        }
    }

    @Test
    void lockTimeoutEndsTheWaitOfTheMigrationAndOfThoseBehindIt() throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection client = bank.routed(1).connect();
                Connection newcomer = bank.routed(0).connect()) {
            beginWith(client, bank.balance(2));
            assertFails("55P03", () -> run(migration, "SET LOCAL lock_timeout = '100ms'; TRUNCATE accounts"));

            Future<String> waiting = start(migration, "BEGIN; LOCK accounts");
            bank.awaitBlocked(2);
            run(client, bank.balance(0));
            bank.awaitClaim();
            run(newcomer, "SET lock_timeout = '100ms'");
            assertFails("55P03", () -> run(newcomer, bank.balance(1)));
            assertThat(number(newcomer, "SELECT count(*) FROM vault")).isOne();

            run(client, "COMMIT");
            assertThat(outcome(waiting)).isEqualTo("done");
            bank.await(0, "NOT EXISTS (SELECT FROM shardwright.lock_claim)");
        }
    }

    @Test
    void aSlowStatementHoldsItsLocksOnAllNodesWhileItWorks() throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection gate = bank.hold(0, "CREATE ROLE twin")) {
            Future<String> working = start(
                    migration, "BEGIN; DO $$BEGIN ALTER TABLE accounts ADD COLUMN extra int; CREATE ROLE twin; END$$");
            bank.await(2, "EXISTS (SELECT FROM pg_locks WHERE relation = 'accounts'::regclass AND granted)");

            run(gate, "ROLLBACK");
            assertThat(outcome(working)).isEqualTo("done");
            run(migration, "ROLLBACK");
        }
    }

    @Test
    void migrationsBesideEightBusyClientsFinishAndFailNoTransfer() throws Exception {
        AtomicBoolean stop = new AtomicBoolean();
        AtomicInteger transfers = new AtomicInteger();
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<List<String>>> clients = new ArrayList<>();
        try (Connection migration = bank.routed(0).connect()) {
            for (int client = 0; client < 8; client++) {
                int seed = client;
                clients.add(threads.submit(() -> transfer(seed, stop, transfers)));
            }
            for (int round = 0; round < Integer.getInteger("migrations", 2); round++) {
                for (String ddl : List.of(
                        "ALTER TABLE accounts ADD COLUMN extra int",
                        "CREATE INDEX ON accounts (extra)",
                        "BEGIN; LOCK accounts; ALTER TABLE accounts DROP COLUMN extra; COMMIT")) {
                    int goal = transfers.get() + 16;
                    Waiting.await("transfers go on", () -> transfers.get() > goal);
                    assertThat(outcome(start(migration, ddl))).isEqualTo("done");
                }
            }
            stop.set(true);
            for (Future<List<String>> client : clients) {
                assertThat(client.get()).isEmpty();
            }
            assertThat(number(migration, Bank.TOTAL)).isZero();
        } finally {
            stop.set(true);
            threads.shutdown();
        }
    }

    /** A statement that the router has not seen before would use the home node too. */
    private static void beginWith(Connection client, String sql) throws SQLException {
        run(client, sql);
        run(client, "BEGIN");
        run(client, sql);
    }

    /** Makes transfers that lock their rows in key order, and gives the failures. */
    private static List<String> transfer(int seed, AtomicBoolean stop, AtomicInteger transfers) throws SQLException {
        Random random = new Random(seed);
        List<String> failures = new ArrayList<>();
        try (Connection client = bank.routed(seed % 2).connect()) {
            client.setAutoCommit(false);
            while (!stop.get()) {
                int low = random.nextInt(Bank.ACCOUNTS - 1);
                try {
                    run(client, "UPDATE accounts SET balance = balance - 1 WHERE id = " + low);
                    run(
                            client,
                            "UPDATE accounts SET balance = balance + 1 WHERE id = "
                                    + random.nextInt(low + 1, Bank.ACCOUNTS));
                    client.commit();
                } catch (SQLException e) {
                    failures.add(e.getSQLState() + " " + e.getMessage());
                    client.rollback();
                }
                transfers.incrementAndGet();
            }
        }
        return failures;
    }
}
