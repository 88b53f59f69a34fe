package io.shardwright.router.scatter;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Writes and row locks across nodes, beside another client, give what they give on one server. */
class ConcurrentWritesSuite {
    private static final String DESIGN = """
            groups:
              shop:
                tables:
                  wallets: {shop: hashed}
                  copies: {shop: hashed}
                  jobs: {shop: hashed}
                  members: {shop: hashed}
                  readings: {shop: hashed}
                  uses: {shop: hashed}
              file: {tables: {files: {file: hashed}}}
            reference: [regions]
            """;
    private static final List<String> TABLES =
            List.of("wallets", "copies", "jobs", "members", "readings", "files", "notes");

    private static TestCluster nodes;
    private static Router router;
    private static Server routed;
    private static Server plain;

    /** @param backends a superuser on each server behind the login */
    private record Server(NodeLogin login, List<NodeLogin> backends) {
        Connection connect() throws SQLException {
            return login.connect();
        }

        void reset() throws Exception {
            Jdbc.execute(login, file("data.sql"));
        }

        boolean hasWaiter() throws SQLException {
            for (NodeLogin backend : backends) {
                if (!Jdbc.rows(backend, "SELECT 1 FROM pg_locks WHERE NOT granted")
                        .isEmpty()) {
                    return true;
                }
            }
            return false;
        }
    }

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0), new Router.Limits(20, 1));
        routed = new Server(
                nodes.user(router.port()), List.of(nodes.superuser(0), nodes.superuser(1), nodes.superuser(2)));
        plain = new Server(nodes.plain(), List.of(nodes.plainSuperuser()));
        Jdbc.execute(routed.login, file("schema.sql"));
        Jdbc.execute(plain.login, file("schema.sql"));
        nodes.apply(DESIGN);
        routed.reset();
        List<Integer> shops = List.of(1, 4, 2);
        for (int node = 0; node < shops.size(); node++) {
            assertThat(Jdbc.rows(nodes.superuser(node), "SELECT 1 FROM wallets WHERE shop = " + shops.get(node)))
                    .hasSize(1);
        }
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    static Stream<Named<List<String>>> waits() throws IOException {
        return file("waits.txt")
                .lines()
                .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                .map(Splitter.on('|').trimResults()::splitToList)
                .map(parts -> Named.of(parts.get(0), parts));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE jobs SET state = 'run' WHERE id < 5",
                "SELECT id FROM jobs ORDER BY id LIMIT 2 FOR UPDATE",
            })
    void aRoleThatCannotNameItsRowsIsRefusedOnlyAcrossNodes(String sql) throws Exception {
        try (Connection client = routed.connect()) {
            run(client, "SET ROLE narrow");
            Jdbc.assertFails("0A000", () -> run(client, sql));
            run(client, sql.replace("FROM jobs", "FROM jobs WHERE shop = 4").replace("id < 5", "shop = 4"));
        }
    }

    @ParameterizedTest
    @MethodSource("waits")
    void aStatementThatWaits(List<String> scenario) throws Exception {
        List<String> got = play(routed, scenario);
        if (scenario.size() > 4) {
            assertThat(got).startsWith(scenario.get(4));
        } else {
            assertThat(got).isEqualTo(play(plain, scenario));
        }
    }

    /** The second client's answer, and then the rows of all tables. */
    private static List<String> play(Server server, List<String> scenario) throws Exception {
        server.reset();
        try (Connection first = server.connect();
                Connection second = server.connect()) {
            run(first, "BEGIN; " + scenario.get(1));
            List<String> statements = Splitter.on(';').splitToList(scenario.get(2));
            for (String setting : statements.subList(0, statements.size() - 1)) {
                run(second, setting);
            }
            CompletableFuture<List<String>> answer = CompletableFuture.supplyAsync(
                    () -> answer(second, statements.get(statements.size() - 1)), task -> new Thread(task).start());
            Waiting.await("the second client waits", () -> answer.isDone() || server.hasWaiter());
            assertThat(answer).isNotDone();
            run(first, (scenario.size() > 3 ? scenario.get(3) : "") + "; COMMIT");
            List<String> outcome = new ArrayList<>(answer.get(1, TimeUnit.MINUTES));
            for (String table : TABLES) {
                outcome.addAll(answer(first, "SELECT * FROM " + table));
            }
            return outcome;
        }
    }

    /** The sorted rows, or else the count, or else the SQLSTATE. */
    private static List<String> answer(Connection connection, String sql) {
        try (Statement statement = connection.createStatement()) {
            if (!statement.execute(sql)) {
                return List.of(statement.getUpdateCount() + " rows");
            }
            List<String> rows = new ArrayList<>();
            for (ResultSet result = statement.getResultSet(); result.next(); ) {
                StringJoiner row = new StringJoiner(",");
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row.toString());
            }
            return rows.stream().sorted().toList();
        } catch (SQLException e) {
            return List.of(e.getSQLState(), e.getMessage());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id FROM jobs ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT id FROM jobs ORDER BY id DESC LIMIT 100 OFFSET 2 FOR SHARE NOWAIT",
                "SELECT shop FROM rich ORDER BY shop DESC LIMIT 2 FOR UPDATE SKIP LOCKED",
                "SELECT * FROM (SELECT shop AS s, label FROM wallets) w ORDER BY label LIMIT 2 FOR UPDATE",
                "SELECT id AS n FROM jobs WHERE id > 5 ORDER BY n LIMIT 0 FOR UPDATE",
                "SELECT id FROM jobs j JOIN wallets w USING (shop) ORDER BY label, id LIMIT 2 + 2 FOR UPDATE OF j SKIP LOCKED",
                "SELECT id FROM jobs WHERE id IN (SELECT file FROM uses) ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED",
                "WITH next AS (SELECT id FROM jobs ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED)"
                        + " UPDATE jobs SET state = 'run' FROM next WHERE jobs.id = next.id RETURNING jobs.id",
                "DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id"
            })
    void aLimitLocksJustItsRows(String claim) throws Exception {
        assertThat(claimed(routed, claim)).isEqualTo(claimed(plain, claim));
    }

    /** What a claim gives beside a client that holds some rows, and which rows are still free after it. */
    private static List<List<String>> claimed(Server server, String claim) throws Exception {
        server.reset();
        try (Connection holder = server.connect();
                Connection claimer = server.connect();
                Connection other = server.connect()) {
            run(holder, "BEGIN; SELECT FROM jobs WHERE id IN (1, 2, 4) FOR UPDATE");
            run(claimer, "BEGIN");
            return List.of(
                    answer(claimer, claim),
                    answer(other, "SELECT id FROM jobs FOR UPDATE SKIP LOCKED"),
                    answer(other, "SELECT shop FROM wallets FOR UPDATE SKIP LOCKED"));
        }
    }

    @Test
    void workersClaimEachJobOnceAndWideWritersNeverDeadlock() throws Exception {
        routed.reset();
        List<String> statements = List.of(
                "UPDATE jobs SET state = 'run', tries = tries + 1 WHERE id IN"
                        + " (SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT 4 FOR UPDATE SKIP LOCKED)",
                "UPDATE wallets SET balance = balance + 1",
                "INSERT INTO copies VALUES (2, 1), (4, 1), (1, 1) ON CONFLICT (shop) DO UPDATE SET balance = copies.balance + 1");
        List<Future<String>> workers = new ArrayList<>();
        try (Connection a = routed.connect();
                Connection b = routed.connect();
                Connection c = routed.connect()) {
            for (Connection worker : List.of(a, b, c)) {
                workers.add(Bank.start(
                        worker,
                        statements.stream()
                                .map(sql -> ("BEGIN; " + sql + "; COMMIT;").repeat(20))
                                .collect(joining())));
            }
            for (Future<String> worker : workers) {
                assertThat(Bank.outcome(worker)).isEqualTo("done");
            }
            assertThat(column(a, "SELECT DISTINCT tries FROM jobs")).containsExactly("1");
            assertThat(column(a, "SELECT sum(balance) FROM copies")).containsExactly("180");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id FROM jobs WHERE id > ? ORDER BY id FOR UPDATE",
                "SELECT id FROM jobs WHERE id > ? AND shop IN (SELECT file FROM files) FOR UPDATE",
                "UPDATE jobs SET tries = 1 WHERE id > ? RETURNING id"
            })
    void lockedRowsCanBeFetchedInBatches(String sql) throws Exception {
        routed.reset();
        try (Connection client = routed.connect();
                PreparedStatement statement = client.prepareStatement(sql)) {
            client.setAutoCommit(false);
            statement.setFetchSize(7);
            statement.setInt(1, 200);
            List<Integer> ids = new ArrayList<>();
            for (ResultSet rows = statement.executeQuery(); rows.next(); ) {
                ids.add(rows.getInt(1));
                run(client, "UPDATE copies SET balance = balance + 1");
            }
            assertThat(ids)
                    .containsExactlyInAnyOrderElementsOf(
                            IntStream.rangeClosed(201, 240).boxed().toList());
            assertThat(column(client, "SELECT DISTINCT balance FROM copies")).containsExactly("40");
        }
    }

    /** The commit has passed the barrier, and ends while the WITH is planned: after uses is bound, and before notes. */
    @Test
    void aCommitBetweenTheQueriesOfOneNodeIsSeenWholeOrNotAtAll() throws Exception {
        routed.reset();
        try (Connection writer = routed.connect();
                Connection sweeper = routed.connect()) {
            run(
                    writer,
                    "BEGIN; SELECT pg_advisory_xact_lock(8); INSERT INTO notes VALUES (50);"
                            + " INSERT INTO uses VALUES (1, 50); INSERT INTO tickets VALUES (1)");
            Future<String> commit = Bank.start(writer, "COMMIT");
            Waiting.await(
                    "the commit waits",
                    () -> !Jdbc.rows(nodes.superuser(0), "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                            .isEmpty());

            run(
                    sweeper,
                    "WITH kept AS (INSERT INTO tickets SELECT let_tickets_commit() FROM regions WHERE tax < 0)"
                            + " DELETE FROM notes n WHERE NOT EXISTS (SELECT FROM uses u WHERE u.file = n.file)");

            assertThat(Bank.outcome(commit)).isEqualTo("done");
            assertThat(column(sweeper, "SELECT file FROM notes WHERE file = 50"))
                    .containsExactly("50");
        }
    }

    @Test
    void theRowsOfAWideWriteAreNotGathered() throws Exception {
        routed.reset();
        try (Connection client = routed.connect()) {
            run(
                    client,
                    "BEGIN; INSERT INTO jobs SELECT g, shop, repeat('x', 100) FROM wallets, generate_series(1, 3000) g");
            assertThat(answer(
                            client,
                            "UPDATE jobs j SET state = j.state || w.label FROM wallets w WHERE w.shop = j.shop"))
                    .containsExactly("36240 rows");
            assertFails(
                    "0A000", () -> run(client, "SELECT count(*) FROM jobs a JOIN jobs b ON a.state = b.state || 'y'"));
        }
    }

    @Test
    void aWriteWhoseRowsCannotBeNamedIsRefusedUnlessItHasOneSnapshotAnyway() throws Exception {
        routed.reset();
        String sweep = "DELETE FROM amounts WHERE balance IN (SELECT id FROM jobs)";
        try (Connection client = routed.connect()) {
            assertFails("0A000", () -> run(client, sweep));
            run(client, "BEGIN ISOLATION LEVEL REPEATABLE READ");
            assertThat(answer(client, sweep)).containsExactly("12 rows");
        }
    }

    @Test
    void aReadThatIsSlowToPlanSucceeds() throws Exception {
        routed.reset();
        try (Connection client = routed.connect()) {
            run(
                    client,
                    "CREATE FUNCTION slowly() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2.1); RETURN 100; END'");
            assertThat(column(client, "SELECT count(*) FROM wallets WHERE balance = slowly() AND shop > ?", 0))
                    .containsExactly("12");
        }
    }

    private static String file(String name) {
        return Resource.text(ConcurrentWritesSuite.class, "/concurrent-writes/" + name);
    }
}
