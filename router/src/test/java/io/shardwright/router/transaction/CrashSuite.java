package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.Bank;
import io.shardwright.router.testing.CommitStep;
import io.shardwright.router.testing.Ledger;
import io.shardwright.router.testing.NodeProcess;
import io.shardwright.router.testing.RouterProcess;
import io.shardwright.router.testing.TotalReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/**
 * Transfers through two router processes, while routers and nodes are killed and frozen. After each test, every
 * transfer must be whole or absent as its client was told, and none may have been in doubt for more than 10 seconds.
 */
class CrashSuite {
    private static final List<Integer> ALL_NODES = List.of(0, 1, 2);
    private static final Duration LONGEST_DOUBT = Duration.ofSeconds(10);
    private static final String OLDEST_DOUBT = """
            SELECT coalesce(extract(epoch FROM clock_timestamp() - min(prepared)) * 1000, 0)::bigint
            FROM pg_prepared_xacts""";

    private static final AtomicInteger CODES = new AtomicInteger();

    private static Bank bank;
    private static List<NodeProcess> servers;
    private static RouterProcess victim;
    private static RouterProcess survivor;

    private final Random random = new Random(1);
    private final AtomicLong longestDoubt = new AtomicLong();
    private final Ledger ledger = new Ledger(bank);
    private Traffic watchers;

    @BeforeAll
    static void open() throws Exception {
        bank = new Bank();
        servers = ALL_NODES.stream().map(node -> new NodeProcess(bank, node)).toList();
        victim = new RouterProcess(bank.nodes());
        survivor = new RouterProcess(bank.nodes());
    }

    @AfterAll
    static void close() throws Exception {
        try {
            victim.close();
            survivor.close();
            assertThat(bank.nodes().problems()).isEmpty();
        } finally {
            for (NodeProcess server : servers) {
                server.close();
            }
            bank.close();
        }
    }

    @BeforeEach
    void watchDoubts() throws Exception {
        victim.start();
        watchers = new Traffic(CrashSuite::isOutage);
        for (int node : ALL_NODES) {
            watchers.add(() -> bank.direct(node), (connection, unused) -> {
                longestDoubt.accumulateAndGet(number(connection, OLDEST_DOUBT), Math::max);
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(50));
            });
        }
    }

    @AfterEach
    void audit(TestInfo test) throws Exception {
        try {
            ledger.audit();
        } finally {
            watchers.close();
        }
        System.out.printf(
                "%s: %d transfers acknowledged, longest in doubt %d ms%n",
                test.getDisplayName(), ledger.acknowledged(), longestDoubt.get());
        assertThat(Duration.ofMillis(longestDoubt.get())).isLessThan(LONGEST_DOUBT);
    }

    /** A lost connection, a server that is going or coming, or snapshots that could not be taken in time. */
    private static boolean isOutage(SQLException error) {
        return String.valueOf(error.getSQLState()).matches("08...|57P0.|25P03|40001");
    }

    private List<AtomicLong> addTransfers(Traffic traffic, RouterProcess router, int clients) {
        List<AtomicLong> counts = new ArrayList<>();
        while (counts.size() < clients) {
            counts.add(traffic.add(router::login, ledger::transfer));
        }
        return counts;
    }

    private static AtomicLong addReader(Traffic traffic, RouterProcess router, TotalReader reader) {
        return traffic.add(router::login, (connection, unused) -> reader.check(bank, connection));
    }

    @Test
    void noneOfFiveThousandTotalsIsTorn() throws Exception {
        List<AtomicLong> readers = new ArrayList<>();
        try (Traffic traffic = new Traffic()) {
            addTransfers(traffic, victim, 2);
            addTransfers(traffic, survivor, 2);
            for (TotalReader reader : TotalReader.values()) {
                readers.add(addReader(traffic, readers.size() % 2 == 0 ? victim : survivor, reader));
            }
            while (sum(readers) < 5_000) {
                traffic.awaitMore(10, readers);
            }
        }
        System.out.printf("%d totals read, none torn%n", sum(readers));
        assertThat(ledger.acknowledged()).isGreaterThan(200);
    }

    private static long sum(List<AtomicLong> counts) {
        return counts.stream().mapToLong(AtomicLong::get).sum();
    }

    @ParameterizedTest(name = "router killed while {0}")
    @EnumSource
    void aRouterIsKilled(CommitStep step) throws Exception {
        try (Connection client = victim.login().connect();
                Connection reader = survivor.login().connect()) {
            long transfer = ledger.open(client, random, ALL_NODES);
            CommitStep.Held held = step.reach(bank, client);
            victim.kill();
            held.release().close();

            assertThat(outcome(held.commit())).startsWith("08");
            assertThat(number(reader, Bank.TOTAL)).isZero();
            assertThat(ledger.audit().contains(transfer)).isEqualTo(step.isDecided());
        }
    }

    @ParameterizedTest(name = "router frozen while {0}")
    @EnumSource
    void aRouterFreezesAndStillTellsTheTruthWhenItWakes(CommitStep step) throws Exception {
        try (Connection client = victim.login().connect();
                Connection reader = survivor.login().connect()) {
            long transfer = ledger.open(client, random, ALL_NODES);
            CommitStep.Held held = step.reach(bank, client);
            victim.freeze();
            try {
                held.release().close();
                assertThat(number(reader, Bank.TOTAL)).isZero();
                assertThat(ledger.audit().contains(transfer)).isEqualTo(step.isDecided());
            } finally {
                victim.thaw();
            }

            boolean commits = step.isDecided() || step == CommitStep.CHECKING_CONSTRAINTS;
            assertThat(outcome(held.commit())).isEqualTo(commits ? "done" : "25P03");
            assertThat(ledger.audit().contains(transfer)).isEqualTo(commits);
        }
    }

    @Test
    void aRouterIsKilledAndFrozenAtRandomUnderLoad() throws Exception {
        int kills = 5;
        try (Traffic traffic = new Traffic(CrashSuite::isOutage)) {
            List<AtomicLong> clients = addTransfers(traffic, victim, 4);
            clients.addAll(addTransfers(traffic, survivor, 1));
            clients.add(addReader(traffic, survivor, TotalReader.AUTOCOMMIT));
            clients.add(addReader(traffic, victim, TotalReader.REPEATABLE_READ));
            for (int kill = 0; kill < kills; kill++) {
                traffic.awaitMore(5, clients);
                Thread.sleep(random.nextInt(300));
                victim.kill();
                victim.start();
            }
            traffic.awaitMore(5, clients);
            victim.freeze();
            try {
                // Long enough for the nodes to take the locks and the decisions from it.
                Thread.sleep(6_000);
                bank.awaitNothingInDoubt();
            } finally {
                victim.thaw();
            }
            traffic.awaitMore(5, clients);
        }
        System.out.printf("%d kills and one freeze under load%n", kills);
    }

    @ParameterizedTest(name = "node {0} killed after the decision")
    @ValueSource(ints = {0, 2})
    void aNodeIsKilledAfterTheDecision(int node) throws Exception {
        try (Connection client = survivor.login().connect()) {
            long transfer = ledger.open(client, random, ALL_NODES);
            CommitStep.Held held = CommitStep.COMMITTING_THE_DECIDER.reach(bank, client);
            servers.get(node).kill();
            if (node == 0) {
                assertThat(outcome(held.commit())).isEqualTo("08007");
                servers.get(node).restart();
                held.release().close();
            } else {
                held.release().close();
                assertThat(outcome(held.commit())).isEqualTo("done");
                servers.get(node).restart();
                String there =
                        bank.accountsOn(node).toString().replace('[', '(').replace(']', ')');
                assertThat(number(
                                client,
                                "SELECT count(*) FROM entries WHERE transfer = " + transfer + " AND account IN "
                                        + there))
                        .as("the acknowledged commit, read on that node alone")
                        .isOne();
            }
            assertThat(ledger.audit()).contains(transfer);
        }
        awaitHealth();
    }

    @ParameterizedTest(name = "node {0} killed under load")
    @ValueSource(ints = {0, 2})
    void aNodeIsKilledUnderLoadAndTheOthersGoOn(int node) throws Exception {
        List<Integer> others = ALL_NODES.stream().filter(other -> other != node).toList();
        try (Traffic traffic = new Traffic(CrashSuite::isOutage);
                Traffic undisturbed = new Traffic()) {
            List<AtomicLong> clients = addTransfers(traffic, victim, 2);
            clients.addAll(addTransfers(traffic, survivor, 2));
            clients.add(addReader(traffic, survivor, TotalReader.AUTOCOMMIT));
            // Not accounts, since a transfer in doubt keeps those locked.
            List<AtomicLong> bystanders = List.of(undisturbed.add(survivor::login, (connection, unused) -> {
                run(connection, bank.balance(others.get(0)));
                // The text is always the same, as a new one would need the home node to describe it.
                run(connection, "BEGIN");
                for (int other : others) {
                    Jdbc.column(
                            connection,
                            "INSERT INTO tickets VALUES (?, ?) RETURNING code",
                            bank.accountOn(other),
                            CODES.incrementAndGet());
                }
                run(connection, "COMMIT");
            }));
            traffic.awaitMore(10, clients);
            undisturbed.awaitMore(1, bystanders);
            servers.get(node).kill();
            try {
                undisturbed.awaitMore(10, bystanders);
            } finally {
                servers.get(node).restart();
            }
            traffic.awaitMore(10, clients);
        }
        awaitHealth();
    }

    @Test
    void repeatableReadGoesOnWithoutANodeThatIsShuttingDown() throws Exception {
        try (Connection client = survivor.login().connect()) {
            run(client, bank.balance(1));
            Connection lingering = bank.direct(2).connect();
            try (lingering) {
                // The server now takes no new connection, and waits for this one to end.
                servers.get(2).postmaster().destroy();
                Waiting.await("the shutdown", () -> "57P03".equals(refusal(2)));
                run(lingering, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'postgres'");
                // The pool checks a connection only after it has been idle for two seconds.
                Thread.sleep(2_500);
                run(client, "BEGIN ISOLATION LEVEL REPEATABLE READ; " + bank.balance(1));
                Jdbc.assertFails("40001", () -> run(client, bank.balance(2)));
            } finally {
                servers.get(2).restart();
            }
        }
        awaitHealth();
    }

    private static String refusal(int node) {
        try {
            bank.direct(node).connect().close();
            return "none";
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }

    /** A router finds out that a pooled connection is dead only by using it. */
    private static void awaitHealth() throws Exception {
        try (Traffic traffic = new Traffic(CrashSuite::isOutage)) {
            traffic.awaitMore(
                    3,
                    List.of(
                            addReader(traffic, victim, TotalReader.AUTOCOMMIT),
                            addReader(traffic, survivor, TotalReader.AUTOCOMMIT)));
        }
    }

    @Test
    void aCancelDoesNotEndTheDecidersWaitForItsStandby() throws Exception {
        try (Connection client = survivor.login().connect()) {
            long transfer = ledger.open(client, random, ALL_NODES);
            CommitStep.Held held = CommitStep.COMMITTING_THE_DECIDER.reach(bank, client);
            AutoCloseable release = held.release();
            try (release) {
                client.unwrap(PGConnection.class).cancelQuery();
                bank.awaitBackend(0, "wait_event = 'SyncRep' AND query LIKE '%COMMIT%'");
                assertThat(held.commit()).isNotDone();
            }
            assertThat(outcome(held.commit())).isEqualTo("done");
            assertThat(ledger.audit()).contains(transfer);
        }
    }

    @Test
    void aDeadlockThroughTwoProcessesIsFound() throws Exception {
        List<Long> times = new ArrayList<>();
        try (Connection older = victim.login().connect();
                Connection younger = survivor.login().connect()) {
            while (times.size() < 3) {
                run(older, "BEGIN; " + bank.add(1, -1));
                run(younger, "BEGIN; " + bank.add(2, -1));
                Stopwatch watch = Stopwatch.createStarted();
                Future<String> waiting = start(older, bank.add(2, 1) + "; COMMIT");
                assertThat(outcome(start(younger, bank.add(1, 1)))).isEqualTo("40P01");
                times.add(watch.elapsed().toMillis());
                assertThat(outcome(waiting)).isEqualTo("done");
                run(younger, "ROLLBACK");
            }
        }
        System.out.printf("deadlocks found after %s ms%n", times);
    }
}
