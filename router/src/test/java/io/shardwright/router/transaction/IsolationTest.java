package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.router.testing.Bank;
import io.shardwright.router.testing.Ledger;
import io.shardwright.router.testing.TotalReader;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** What concurrent transactions see of each other, through two routers. */
class IsolationTest {
    private static Bank bank;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    @Test
    void noTotalIsTorn() throws Exception {
        Ledger ledger = new Ledger(bank);
        try (Traffic traffic = new Traffic()) {
            List<AtomicLong> clients = new ArrayList<>();
            for (int client = 0; client < 4; client++) {
                NodeLogin login = bank.routed(client % 2);
                clients.add(traffic.add(() -> login, ledger::transfer));
            }
            for (TotalReader reader : TotalReader.values()) {
                NodeLogin login = bank.routed(clients.size() % 2);
                clients.add(traffic.add(() -> login, (connection, random) -> reader.check(bank, connection)));
            }
            traffic.awaitMore(30, clients);
        }
        assertThat(ledger.audit()).hasSize(ledger.acknowledged());
    }

    @Test
    void oneQuerySeesShardedUnshardedAndReferenceTablesAtOneMoment() throws Exception {
        String move = "BEGIN; UPDATE vault SET gold = gold + %1$d; UPDATE branches SET till = till + %1$d WHERE id = 0;"
                + " UPDATE accounts SET balance = balance - 2 * %1$d WHERE id = " + bank.accountOn(2) + "; COMMIT";
        List<String> totals = List.of(
                "SELECT (%s) + (SELECT gold FROM vault) + (SELECT sum(till) FROM branches)".formatted(Bank.TOTAL),
                "SELECT sum(balance) + min(gold) + min(till) FROM accounts, vault, branches b WHERE b.id = 0",
                "SELECT gold - till FROM vault, branches WHERE id = 0");
        try (Traffic traffic = new Traffic()) {
            List<AtomicLong> clients = new ArrayList<>();
            clients.add(traffic.add(() -> bank.routed(0), (connection, random) -> {
                run(connection, move.formatted(7));
                run(connection, move.formatted(-7));
            }));
            for (String total : totals) {
                clients.add(traffic.add(
                        () -> bank.routed(1),
                        (connection, random) ->
                                assertThat(number(connection, total)).as(total).isZero()));
            }
            traffic.awaitMore(10, clients);
        }
    }

    @Test
    void repeatableReadHoldsOnANodeThatItReachesLater() throws Exception {
        try (Connection reader = bank.routed(0).connect();
                Connection writer = bank.routed(1).connect()) {
            long before = number(writer, bank.balance(2));
            run(reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; " + bank.balance(1));
            run(writer, bank.add(1, -5) + "; " + bank.add(2, 5));

            assertThat(number(reader, bank.balance(2))).isEqualTo(before);
            assertThat(number(reader, Bank.TOTAL)).isZero();
            run(reader, bank.add(0, 9));
            assertFails("40001", () -> run(reader, bank.add(2, -9)));
            run(reader, "COMMIT");
            assertThat(number(reader, bank.balance(2))).isEqualTo(before + 5);
            assertThat(number(reader, Bank.TOTAL)).isZero();
        }
    }

    @Test
    void repeatableReadTakesItsSnapshotsAgainAfterASavepointOutlivedTheFirstTry() throws Exception {
        try (Connection reader = bank.routed(0).connect();
                Connection writer = bank.routed(1).connect()) {
            run(reader, bank.balance(1));
            run(reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT again");
            AutoCloseable inDoubt = bank.halfCommit(0, 2, 1);
            try (inDoubt) {
                Future<String> first = start(reader, bank.balance(2));
                bank.awaitBackend(2, "query LIKE '%hold_barrier%'");
                reader.unwrap(PGConnection.class).cancelQuery();
                assertThat(outcome(first)).isEqualTo("57014");
            }
            run(reader, "ROLLBACK TO again; " + bank.balance(1));
            run(writer, bank.add(1, -5) + "; " + bank.add(2, 5));

            assertThat(number(reader, Bank.TOTAL)).isZero();
        }
    }

    @Test
    void serializableHoldsOnOneNode() throws Exception {
        List<Integer> accounts = bank.accountsOn(1);
        String read = "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT note FROM accounts WHERE id = ";
        String write = "UPDATE accounts SET note = 'skewed' WHERE id = ";
        try (Connection first = bank.routed(0).connect();
                Connection second = bank.routed(1).connect()) {
            run(first, read + accounts.get(0));
            run(second, read + accounts.get(1));
            run(first, write + accounts.get(1));
            run(second, write + accounts.get(0));
            run(first, "COMMIT");

            assertFails("40001", () -> run(second, "COMMIT"));
            assertThat(Jdbc.column(second, "SELECT id FROM accounts WHERE note = 'skewed'"))
                    .containsExactly(accounts.get(1).toString());
        }
    }

    @Test
    void serializableIsRefusedOnTwoNodes() {
        for (String second : List.of(
                bank.balance(2),
                bank.add(0, 1),
                Bank.TOTAL,
                "TABLE vault",
                "UPDATE branches SET till = till",
                "DO $$ BEGIN UPDATE vault SET gold = gold; END $$")) {
            String sql = "BEGIN ISOLATION LEVEL SERIALIZABLE; " + bank.balance(1) + "; " + second;
            assertFails("0A000", () -> execute(bank.routed(0), sql));
        }
        assertFails(
                "0A000",
                () -> execute(
                        bank.routed(0), "SET default_transaction_isolation = serializable; COMMIT; " + Bank.TOTAL));
    }

    @Test
    void concurrentWritesLeaveTheCopiesOfAReferenceTableIdentical() throws Exception {
        List<String> writes = List.of(
                "INSERT INTO branches (id) VALUES (%d) ON CONFLICT (id) DO UPDATE SET luck = branches.luck + random()",
                "INSERT INTO branches (id) VALUES (%d) ON CONFLICT DO NOTHING",
                "UPDATE branches SET luck = luck / 2 + random() WHERE id = %d",
                "DELETE FROM branches WHERE id = %d");
        try (Traffic traffic = new Traffic()) {
            List<AtomicLong> clients = new ArrayList<>();
            for (int client = 0; client < 4; client++) {
                NodeLogin login = bank.routed(client % 2);
                clients.add(traffic.add(
                        () -> login,
                        (connection, random) -> run(
                                connection,
                                writes.get(random.nextInt(writes.size())).formatted(1 + random.nextInt(2)))));
            }
            traffic.awaitMore(25, clients);
        }
        List<String> home = rows(bank.direct(0), "SELECT * FROM branches ORDER BY id");
        for (int node = 1; node < Bank.NODES; node++) {
            assertThat(rows(bank.direct(node), "SELECT * FROM branches ORDER BY id"))
                    .isEqualTo(home);
        }
    }
}
