package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.Barrier;
import io.shardwright.cluster.commit.BarrierHold;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commits are seen whole and in order, and nobody waits for a commit or a reader of other rows. */
class CommitBarrierTest {
    private static Bank bank;
    private Connection client;
    private Connection other;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
    }

    @BeforeEach
    void connect() throws Exception {
        client = bank.routed(0).connect();
        other = bank.routed(1).connect();
    }

    @AfterEach
    void leaveNothingHalfDone() throws Exception {
        client.close();
        assertThat(number(other, Bank.TOTAL)).isZero();
        other.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 / (balance - %2$d) FROM accounts WHERE id = %1$d",
                "BEGIN; SELECT 1 / (balance - %2$d) FROM accounts WHERE id = %1$d; COMMIT",
                "SELECT 1 / (balance - %2$d) FROM accounts WHERE id + 0 = %1$d",
                "INSERT INTO entries SELECT id, 0, 1 / (balance - %2$d) FROM accounts WHERE id = %1$d AND balance = %2$d",
                "BEGIN; DECLARE c CURSOR FOR SELECT 1 / (balance - %2$d) FROM accounts WHERE id = %1$d; FETCH c; COMMIT"
            })
    void aStatementWaitsForTheRestOfACommitThatCanBeSeen(String dividingByZeroIfStale) throws Exception {
        long before = number(client, bank.balance(2));
        Future<String> statement;
        AutoCloseable rest = bank.halfCommit(0, 2, 1);
        try (rest) {
            statement = start(client, dividingByZeroIfStale.formatted(bank.accountOn(2), before));
            awaitWaitOrEnd(statement);
        }
        assertThat(outcome(statement)).isEqualTo("done");
    }

    @ParameterizedTest
    @ValueSource(strings = {"repeatable read", "serializable"})
    void aLastingSnapshotIsTakenAfterThatWait(String level) throws Exception {
        run(client, "SET default_transaction_isolation = '" + level + "'");
        for (String form : List.of("%s", "BEGIN; %s; COMMIT")) {
            long before = number(other, bank.balance(2));
            Future<String> statement;
            AutoCloseable rest = bank.halfCommit(0, 2, 1);
            try (rest) {
                statement = start(
                        client, form.formatted(bank.balance(2).replace("balance", "1 / (balance - " + before + ")")));
                awaitWaitOrEnd(statement);
            }
            assertThat(outcome(statement)).isEqualTo("done");
        }
    }

    private static void awaitWaitOrEnd(Future<String> statement) throws Exception {
        try (Connection node = bank.direct(2).connect()) {
            String waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' OR"
                    + " query LIKE 'BEGIN; SELECT shardwright.hold_barrier%'";
            Waiting.await(
                    "a wait", () -> statement.isDone() || !column(node, waiting).isEmpty());
        }
    }

    @Test
    void aCommitInDoubtHoldsUpNoStatementOnOtherKeys() throws Exception {
        int neighbour = bank.accountsOn(2).get(1);
        String both = "id IN (" + neighbour + ", " + bank.accountOn(1) + ")";
        AutoCloseable rest = bank.halfCommit(0, 2, 1);
        try (rest) {
            for (String sql : List.of(
                    "SELECT * FROM accounts WHERE id = " + neighbour,
                    "SELECT * FROM accounts WHERE " + both,
                    "UPDATE accounts SET note = note WHERE id = " + neighbour,
                    "UPDATE accounts SET note = note WHERE " + both,
                    "SELECT count(*) FROM entries",
                    "UPDATE branches SET till = till",
                    "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM accounts WHERE id = " + neighbour + "; COMMIT",
                    "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM accounts WHERE " + both)) {
                assertThat(outcome(start(client, sql))).as(sql).isEqualTo("done");
            }
        }
        assertFails("40001", () -> run(client, bank.balance(2)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "extended"})
    void aFrozenReaderHoldsUpNoWriteForLongerThanItsLeaseAndStartsAgain(String protocol) throws Exception {
        Properties properties = new Properties();
        properties.setProperty("preferQueryMode", protocol);
        AtomicInteger tries = new AtomicInteger();
        try (Connection writer = bank.routed(0).connect(properties);
                NodeSession first = bank.nodes().cluster().session("node2");
                NodeSession second = bank.nodes().cluster().session("node3")) {
            List<String> writes = List.of(
                    bank.add(2, 0),
                    "BEGIN; " + bank.add(2, 0) + "; COMMIT",
                    "BEGIN; " + bank.add(1, 0) + "; " + bank.add(2, 0) + "; COMMIT");
            new BarrierHold<NodeChannel>(node -> (node.equals("node2") ? first : second).channel(), node -> {})
                    .take(List.of("node2", "node3"), AccessSet.EVERYTHING, AccessSet.EVERYTHING, () -> {
                        int attempt = tries.getAndIncrement();
                        try {
                            if (attempt < writes.size()) {
                                run(writer, writes.get(attempt));
                            }
                        } catch (SQLException e) {
                            throw new AssertionError(e);
                        }
                    });
            assertThat(tries).as("each write outlasts a lease").hasValueGreaterThan(writes.size());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT FROM accounts WHERE id = %d FOR UPDATE",
                "SELECT FROM vault FOR UPDATE",
                "SELECT pg_advisory_xact_lock(%d)"
            })
    void aLockOnOneNodeGuardsARowOnAnother(String lock) throws Exception {
        long before = number(client, bank.balance(2));
        List<AtomicLong> rounds = new ArrayList<>();
        try (Traffic traffic = new Traffic()) {
            for (int router = 0; router < 2; router++) {
                NodeLogin login = bank.routed(router);
                rounds.add(traffic.add(() -> login, (connection, random) -> {
                    run(connection, "BEGIN; " + lock.formatted(bank.accountOn(1)));
                    long seen = number(connection, bank.balance(2));
                    run(
                            connection,
                            "UPDATE accounts SET balance = %d WHERE id = %d".formatted(seen + 1, bank.accountOn(2)));
                    run(connection, bank.add(1, -1) + "; COMMIT");
                }));
            }
            traffic.awaitMore(40, rounds);
        }
        assertThat(number(client, bank.balance(2)) - before)
                .isEqualTo(rounds.stream().mapToLong(AtomicLong::get).sum());
    }

    @ParameterizedTest
    @ValueSource(strings = {"READ COMMITTED", "REPEATABLE READ"})
    void noSnapshotHoldsALaterCommitWithoutAnEarlierOne(String level) throws Exception {
        AtomicInteger last = new AtomicInteger();
        try (Traffic traffic = new Traffic()) {
            AtomicLong writer = traffic.add(
                    () -> bank.routed(0),
                    (connection, random) ->
                            run(connection, bank.ticket(random.nextInt(Bank.NODES), -last.incrementAndGet())));
            AtomicLong reader = traffic.add(() -> bank.routed(1), (connection, random) -> {
                run(connection, "BEGIN ISOLATION LEVEL " + level);
                assertThat(number(connection, "SELECT coalesce(max(-code), 0) - count(*) FROM tickets WHERE code < 0"))
                        .isZero();
                run(connection, "COMMIT");
            });
            traffic.awaitMore(100, List.of(writer, reader));
        } finally {
            run(client, "DELETE FROM tickets WHERE code < 0");
        }
    }

    @Test
    void aReaderEndsTheLeasesOnPassingAndNoneIsGrantedBesideIt() throws Exception {
        try (Connection node = bank.direct(2).connect();
                NodeSession reader = bank.nodes().cluster().session("node3")) {
            Waiting.await("a lease", () -> column(node, Barrier.LEASE_PASSING).equals(List.of("t")));
            long granted = number(node, "SELECT shardwright.milliseconds() WHERE shardwright.lease_passing()");
            new BarrierHold<NodeChannel>(name -> reader.channel(), name -> {})
                    .take(List.of("node3"), AccessSet.EVERYTHING, AccessSet.EVERYTHING, () -> {
                        try {
                            assertThat(number(node, "SELECT shardwright.milliseconds()"))
                                    .isGreaterThan(granted + Barrier.PASS_LEASE.toMillis());
                            assertThat(column(node, Barrier.LEASE_PASSING)).containsExactly("f");
                        } catch (SQLException e) {
                            throw new AssertionError(e);
                        }
                    });
        }
    }

    @Test
    void aLoneWriteOfASimpleQueryKeepsItsTextAndItsErrors() throws Exception {
        Properties simple = new Properties();
        simple.setProperty("preferQueryMode", "simple");

        try (Connection writer = bank.routed(0).connect(simple)) {
            Future<String> write;
            Connection row = bank.hold(2, bank.add(2, 0));
            try (row) {
                write = start(writer, bank.add(2, 0));
                bank.awaitBackend(2, "wait_event_type = 'Lock' AND query = '" + bank.add(2, 0) + "'");
            }
            assertThat(outcome(write)).isEqualTo("done");
            assertFails("42P02", () -> run(writer, bank.add(2, 0) + " RETURNING $1::int"));
        }
    }
}
