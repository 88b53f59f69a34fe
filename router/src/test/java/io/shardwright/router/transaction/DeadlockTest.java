package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGConnection;

/** Waits that span nodes end, and the router adds no deadlock that one PostgreSQL would not have. */
class DeadlockTest {
    private static Bank bank;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    @ParameterizedTest
    @CsvSource({"0, false", "1, false", "0, true", "1, true"})
    void theYoungerIsTheOnlyVictimAndTheOlderFinishes(int secondRouter, boolean savepoint) throws Exception {
        try (Connection older = bank.routed(0).connect();
                Connection younger = bank.routed(secondRouter).connect()) {
            long before = number(older, bank.balance(2));
            run(older, "BEGIN; " + bank.add(1, -3));
            run(younger, "BEGIN; INSERT INTO vault VALUES (0);" + (savepoint ? "SAVEPOINT s;" : "") + bank.add(2, -50));
            Future<String> survivor = start(older, bank.add(2, 3));

            assertThat(outcome(start(younger, bank.add(1, 50)))).isEqualTo("40P01");
            // The victim's client has not rolled back yet.
            assertThat(outcome(survivor)).isEqualTo("done");
            run(older, "COMMIT");
            assertFails("25P02", () -> run(younger, bank.balance(2)));
            run(younger, savepoint ? "ROLLBACK TO s" : "ROLLBACK");
            assertThat(number(younger, "SELECT count(*) FROM vault")).isEqualTo(savepoint ? 2 : 1);
            assertThat(number(younger, bank.balance(2))).isEqualTo(before + 3);
            assertThat(number(younger, Bank.TOTAL)).isZero();
        }
    }

    @Test
    void aLockFromBeforeTheSavepointStaysUntilTheVictimRollsBack() throws Exception {
        try (Connection older = bank.routed(0).connect();
                Connection younger = bank.routed(1).connect()) {
            run(older, "BEGIN; " + bank.add(0, -3));
            run(younger, "BEGIN; " + bank.add(2, -50) + "; SAVEPOINT s");
            Future<String> survivor = start(older, bank.add(2, 3));

            assertThat(outcome(start(younger, bank.add(0, 50)))).isEqualTo("40P01");
            run(younger, "ROLLBACK TO s; " + bank.add(1, 50));
            assertThat(survivor).isNotDone();
            run(younger, "COMMIT");
            assertThat(outcome(survivor)).isEqualTo("done");
            run(older, "COMMIT");
            assertThat(number(older, Bank.TOTAL)).isZero();
        }
    }

    @ParameterizedTest
    @CsvSource({"SELECT sum(balance) FROM accounts", "UPDATE accounts SET note = note"})
    void aStatementOfSeveralNodesWaitsForDdlInsteadOfDeadlockingWithIt(String sql) throws Exception {
        try (Connection migration = bank.routed(0).connect();
                Connection client = bank.routed(1).connect()) {
            run(client, sql);
            Future<String> ddl;
            Future<String> statement;
            Connection slow = bank.hold(1, "LOCK accounts IN ACCESS SHARE MODE");
            try (slow) {
                ddl = start(migration, "BEGIN; LOCK accounts; COMMIT");
                bank.awaitBlocked(1);
                statement = start(client, sql);
                bank.awaitClaim();
            }
            assertThat(outcome(ddl)).isEqualTo("done");
            assertThat(outcome(statement)).isEqualTo("done");
        }
    }

    @Test
    void transactionsThatFillEachOthersPoolsBothFinish() throws Exception {
        try (Router narrow = bank.startRouter(new Router.Limits(1, 16))) {
            NodeLogin login = bank.nodes().user(narrow.port());
            try (Connection first = login.connect();
                    Connection second = login.connect()) {
                // A statement that the router has never seen would need the home node too.
                run(first, bank.balance(1));
                run(second, bank.balance(2));
                first.setAutoCommit(false);
                second.setAutoCommit(false);
                run(first, bank.balance(1));
                run(second, bank.balance(2));
                Future<String> one = start(first, bank.balance(2));
                Future<String> other = start(second, bank.balance(1));

                assertThat(outcome(one)).isEqualTo("done");
                assertThat(outcome(other)).isEqualTo("done");
            }
        }
    }

    @Test
    void aClientWithNoNodeYetKeepsToTheLimitAndCanCancelItsWait() throws Exception {
        try (Router narrow = bank.startRouter(new Router.Limits(1, 16))) {
            NodeLogin login = bank.nodes().user(narrow.port());
            try (Connection holder = login.connect();
                    Connection waiter = login.connect()) {
                run(holder, bank.balance(1));
                run(holder, "BEGIN");
                run(holder, bank.balance(1));
                Future<String> waiting = start(waiter, bank.balance(1));
                Waiting.awaitThreadsIn("PoolSemaphore.await", 1);
                Waiting.await("the cancel", () -> {
                    waiter.unwrap(PGConnection.class).cancelQuery();
                    return waiting.isDone();
                });

                assertThat(outcome(waiting)).isEqualTo("57014");
            }
        }
    }
}
