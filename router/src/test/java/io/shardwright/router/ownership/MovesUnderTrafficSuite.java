package io.shardwright.router.ownership;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.LocalNodeAdder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.Leave;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.core.design.DesignFile;
import io.shardwright.router.Router;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/** One database is sharded, grows, gets another key and shrinks back, while clients of a router meet no error and no wrong answer. */
class MovesUnderTrafficSuite {
    private static final int ACCOUNTS = 6_000;
    private static final String SCHEMA = """
            CREATE TABLE branches (id serial PRIMARY KEY, visits int NOT NULL DEFAULT 0);
            CREATE TABLE accounts (id int PRIMARY KEY, branch int REFERENCES branches, balance int NOT NULL DEFAULT 0);
            CREATE TABLE entries (id bigserial PRIMARY KEY, account int REFERENCES accounts ON DELETE CASCADE, amount int);
            CREATE TABLE tokens (name int, holder int);
            INSERT INTO branches DEFAULT VALUES;
            INSERT INTO accounts (id, branch) SELECT generate_series(0, %d), 1;
            INSERT INTO tokens VALUES (1, 0)""".formatted(ACCOUNTS - 1);
    private static final String DESIGN = """
            groups:
              account:
                tables: {accounts: {id: hashed}, entries: {account: hashed}, tokens: {holder: hashed}}
            reference: [branches]""";

    private final AtomicLong snapshotTransfers = new AtomicLong();
    private final AtomicLong holder = new AtomicLong();

    @Test
    void applyNodeAddRekeyAndDrainFailNoTransactionAndLoseNothing() throws Exception {
        try (TestCluster test = TestCluster.start(2);
                Router router = Router.start(test.cluster(), Loopback.address(0))) {
            NodeLogin login = test.user(router.port());
            execute(login, SCHEMA);
            Reshapes reshapes = new Reshapes(test, "account");
            AtomicLong transfers;
            AtomicLong visits;
            try (Traffic traffic = new Traffic()) {
                transfers = traffic.add(() -> login, (connection, random) -> transfer(connection, random, 0));
                visits = traffic.add(() -> login, MovesUnderTrafficSuite::visit);
                List<AtomicLong> clients = List.of(
                        transfers,
                        visits,
                        traffic.add(() -> login, MovesUnderTrafficSuite::read),
                        traffic.add(() -> login, this::transferInASnapshot),
                        traffic.add(() -> login, this::passToken));
                traffic.awaitMore(2, clients);

                assertThat(test.apply(DESIGN).rowsMoved()).isGreaterThan(ACCOUNTS / 3);
                traffic.awaitMore(2, clients);

                LocalNodeAdder.add(new LocalFolder(test.folder()), test.cluster(), Progress.NONE);
                AtomicBoolean verified = new AtomicBoolean();
                reshapes.to(
                        reshapes.map().reassign(shard -> shard.node().equals("node2") ? "node3" : shard.node()),
                        (moved, bytes) -> {
                            if (moved > 0 && !verified.getAndSet(true)) {
                                assertThat(test.problems()).isEmpty();
                                assertThatCode(() -> execute(login, "ALTER TABLE entries ADD note text"))
                                        .doesNotThrowAnyException();
                            }
                            return true;
                        });
                leave(test, "node2");
                traffic.awaitMore(2, clients);
                assertThat(test.problems()).isEmpty();

                String byRange = DESIGN.replace("hashed", "1");
                assertThatThrownBy(() -> test.apply(byRange)).hasMessageContaining("--rekey");
                Apply.rekey(test.cluster(), DesignFile.parse(byRange), Progress.NONE);
                assertThat(test.cluster()
                                .state()
                                .groups()
                                .get("account")
                                .fields()
                                .get(0)
                                .hashed())
                        .isFalse();
                assertThat(reshapes.map().nodes()).containsExactlyInAnyOrder("node1", "node3");
                assertThat(test.problems()).isEmpty();

                reshapes.to(reshapes.allOn("node1"));
                leave(test, "node3");
                traffic.awaitMore(2, clients);
            }

            assertThat(test.problems()).isEmpty();
            assertThat(test.cluster().refresh().nodeNames()).containsExactly("node1");
            assertThat(test.cluster().refresh().nextNodeNumber()).isEqualTo(3);
            assertThat(rows(test.node(0), """
                            SELECT count(*), count(*) FILTER (WHERE balance <> coalesce(booked, 0)), (SELECT count(*) FROM entries),
                                (SELECT count(*) FROM branches), (SELECT sum(visits) FROM branches), (SELECT holder FROM tokens)
                            FROM accounts LEFT JOIN (SELECT account, sum(amount) booked FROM entries GROUP BY 1) e ON account = id"""))
                    .containsExactly("%d|0|%d|%d|%d|%d"
                            .formatted(
                                    ACCOUNTS,
                                    2 * (transfers.get() + snapshotTransfers.get()),
                                    1 + visits.get(),
                                    visits.get(),
                                    holder.get()));
        }
    }

    private static void leave(TestCluster test, String node) {
        try (Maintenance maintenance = Maintenance.begin(test.cluster())) {
            Leave.run(maintenance, node, Progress.NONE);
            Leave.run(maintenance, node, Progress.NONE);
        }
    }

    /** Its snapshot may be older than a slice. It must then fail, and not write on the old owner or miss its row. */
    private void transferInASnapshot(Connection connection, Random random) throws SQLException {
        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        try {
            transfer(connection, random, 1);
            snapshotTransfers.incrementAndGet();
        } catch (SQLException e) {
            assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("40001");
            run(connection, "ROLLBACK");
        }
    }

    /** @param parity of the accounts that the client uses, so that two clients cannot deadlock */
    private static void transfer(Connection connection, Random random, int parity) throws SQLException {
        run(connection, "BEGIN");
        for (int amount : new int[] {-7, 7}) {
            int account = 2 * random.nextInt(ACCOUNTS / 2) + parity;
            assertThat(Jdbc.column(
                            connection,
                            "UPDATE accounts SET balance = balance + ? WHERE id = ? RETURNING id",
                            amount,
                            account))
                    .hasSize(1);
            run(connection, "INSERT INTO entries (account, amount) VALUES (%d, %d)".formatted(account, amount));
        }
        run(connection, "COMMIT");
    }

    private static void visit(Connection connection, Random random) throws SQLException {
        long branch = number(connection, "INSERT INTO branches DEFAULT VALUES RETURNING id");
        run(connection, "UPDATE branches SET visits = visits + 1 WHERE id = " + random.nextLong(1, branch + 1));
    }

    private static void read(Connection connection, Random random) throws SQLException {
        for (int read = 0; read < 10; read++) {
            assertThat(Jdbc.column(
                            connection,
                            "SELECT b.id FROM accounts a JOIN branches b ON b.id = branch WHERE a.id = ?",
                            random.nextInt(ACCOUNTS)))
                    .containsExactly("1");
        }
        assertThat(number(connection, "SELECT count(*) FROM branches WHERE id = 1"))
                .isOne();
        assertThat(Jdbc.column(connection, "SELECT count(*) || ' ' || sum(balance) FROM accounts"))
                .containsExactly(ACCOUNTS + " 0");
    }

    /** Changes a shard key, often to one that has just moved or is about to. */
    private void passToken(Connection connection, Random random) throws SQLException {
        long next = random.nextInt(ACCOUNTS);
        assertThat(Jdbc.column(
                        connection,
                        "UPDATE tokens SET holder = %d WHERE holder = %d RETURNING name"
                                .formatted(next, holder.getAndSet(next))))
                .containsExactly("1");
    }
}
