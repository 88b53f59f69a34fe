package io.shardwright.router.effects;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Stored code has one clock, one transaction id and the home node's sequences, on whichever node it runs. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClockAndSequencesSuite {
    private static final String STAMPED = "SELECT count(*) FROM notes WHERE n = 1 AND updated_at = now()";
    private static final InetSocketAddress ANY_PORT = Loopback.address(0);

    private static TestCluster nodes;
    private static Cluster routersView;
    private static Router router;
    private static NodeLogin routed;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        routersView = new LocalFolder(nodes.folder()).openCluster();
        router = Router.start(routersView, ANY_PORT);
        routed = nodes.user(router.port());
        for (NodeLogin login :
                List.of(nodes.plainSuperuser(), nodes.superuser(0), nodes.superuser(1), nodes.superuser(2))) {
            execute(login, "CREATE EXTENSION moddatetime");
        }
        for (NodeLogin login : List.of(nodes.plain(), routed)) {
            execute(login, file("app-cases/schema.sql"));
            execute(login, file("app-cases/data.sql"));
        }
        nodes.apply(file("app-cases/design.yaml"));
    }

    @AfterAll
    static void stop() {
        router.close();
        routersView.close();
        nodes.close();
    }

    @Test
    @Order(1)
    void codeGivesWhatItDoesOnOnePostgres() throws Exception {
        Comparison comparison =
                Comparison.of(nodes.plain(), routed::connect, Protocol.SIMPLE, file("sql-cases/clock-cases.sql"));

        assertThat(String.join("\n", comparison.wrong())).isEmpty();
        assertThat(String.join("\n", comparison.refused())).isEmpty();
    }

    @Test
    void theParameterNowIsTheTransactionsStart() throws SQLException {
        try (Connection client = begin();
                PreparedStatement update = client.prepareStatement("UPDATE orders SET placed = ?, buyer = ?")) {
            update.setObject(1, "now", Types.OTHER);
            update.setObject(2, "now", Types.OTHER);
            update.execute();

            assertThat(column(client, "SELECT count(*) FROM orders WHERE placed = now() AND buyer::text = 'no' || 'w'"))
                    .containsExactly("36");
        }
    }

    @Test
    void aBatchIsNumberedInItsOwnOrderAndStampedAlike() throws SQLException {
        try (Connection client = begin();
                PreparedStatement invoice = client.prepareStatement("INSERT INTO invoices (shop_id, n) VALUES (?, ?)");
                PreparedStatement note = client.prepareStatement("UPDATE notes SET body = 'x' WHERE shop_id = ?")) {
            for (int shop = 1; shop <= 12; shop++) {
                invoice.setInt(1, shop);
                invoice.setInt(2, -shop);
                invoice.addBatch();
                note.setInt(1, shop);
                note.addBatch();
            }
            invoice.executeBatch();
            note.executeBatch();

            assertThat(column(client, "SELECT shop_id FROM invoices WHERE n < 0 ORDER BY number"))
                    .isEqualTo(column(client, "SELECT generate_series(1, 12)"));
            assertThat(column(client, STAMPED)).containsExactly("12");
        }
    }

    @Test
    void aLongCopyGoesOnWhileItsNodesAskForValues() throws Exception {
        String rows = IntStream.range(0, 600)
                .mapToObj(n -> "%d\t%d\t%s\n".formatted(n % 12 + 1, n, "x".repeat(n % 200 == 3 ? 6_000_000 : 20_000)))
                .collect(Collectors.joining());
        try (Connection client = begin()) {
            run(client, "ALTER TABLE invoices ADD body text");
            client.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY invoices (shop_id, n, body) FROM STDIN", new StringReader(rows));

            assertThat(column(client, "SELECT count(DISTINCT number) || ' ' || sum(length(body)) FROM invoices"))
                    .containsExactly("600 " + (597 * 20_000 + 3 * 6_000_000));
        }
    }

    @Test
    void clientsOfTwoRoutersNeverGetOneValueTwice() throws Exception {
        try (Router second = Router.start(nodes.cluster(), ANY_PORT);
                Traffic traffic = new Traffic()) {
            NodeLogin other = nodes.user(second.port());
            List<AtomicLong> rounds = List.of(
                    traffic.add(() -> routed, (client, random) -> reprice(client, "shop_id = 4")),
                    traffic.add(() -> other, (client, random) -> reprice(client, "shop_id = 6")),
                    traffic.add(() -> other, (client, random) -> reprice(client, "shop_id IN (1, 2)")),
                    traffic.add(
                            () -> routed,
                            (client, random) -> run(client, "INSERT INTO price_log (shop_id) VALUES (3)")));
            traffic.awaitMore(40, rounds);
        }

        assertThat(
                        rows(
                                routed,
                                "SELECT count(*) >= 200, count(DISTINCT id) = count(*), max(id) - min(id) + 1 = count(*) FROM price_log"))
                .containsExactly("t|t|t");
        execute(routed, "DELETE FROM price_log");
    }

    @Test
    void anOutboxReaderWaitsForAnEarlierTransactionOnAnotherNode() throws SQLException {
        String read = "SELECT shop_id FROM outbox WHERE tx < pg_snapshot_xmin(pg_current_snapshot()) ORDER BY tx";
        try (Connection slow = begin()) {
            run(slow, "INSERT INTO outbox (shop_id) VALUES (4)");
            execute(routed, "INSERT INTO outbox (shop_id) VALUES (2)");
            assertThat(rows(routed, read)).isEmpty();
            slow.commit();
        }

        assertThat(rows(routed, read)).containsExactly("4", "2");
    }

    @Test
    void whatCannotBeRightIsRefused() throws SQLException {
        for (String script : List.of(
                "SELECT FROM notes WHERE shop_id = 4; DO 'BEGIN PERFORM now(); END'",
                "SELECT pg_visible_in_snapshot(tx, pg_current_snapshot()) FROM outbox",
                "CREATE TRIGGER late AFTER UPDATE ON notes FOR EACH ROW WHEN (NEW.updated_at = now())"
                        + " EXECUTE FUNCTION touch(); UPDATE notes SET n = n",
                "CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql"
                        + " AS $$BEGIN PERFORM setval('invoice_numbers', 1); RETURN NEW; END$$;"
                        + " UPDATE notes SET n = n WHERE shop_id = 4",
                "INSERT INTO invoices SELECT 4, g FROM generate_series(1, 100) g; SELECT currval('invoice_numbers')")) {
            try (Connection client = begin()) {
                assertFails("0A000", () -> run(client, script));
            }
        }
    }

    @Test
    void aClientCannotSetTheClockOrDrawFromAnothersSequence() throws SQLException {
        try (Connection client = begin()) {
            run(client, "SET LOCAL shardwright.transaction_start = '2001-01-01'");
            assertFails("42501", () -> run(client, "SELECT app_now()"));
        }
        try (Connection client = begin()) {
            run(client, "SET LOCAL ROLE clerk");
            assertFails("42501", () -> run(client, "SELECT shardwright.next_identity('invoice_numbers')"));
        }
    }

    @Test
    void aDirectConnectionGetsNoValueAwayFromHome() {
        assertFails("0A000", () -> execute(nodes.node(1), "INSERT INTO invoices VALUES (4, 1)"));
    }

    @Test
    void aDumpHasTheCodeAsItWasWritten(@TempDir Path directory) throws Exception {
        try (Programs programs = new Programs(directory)) {
            programs.environment().put("PGPASSWORD", routed.password());
            String dump = programs.program(
                            Programs.postgres17("pg_dump"),
                            "--schema-only",
                            routed.address().url())
                    .succeeds();

            assertThat(dump)
                    .contains("NEW.updated_at := now();", "DEFAULT txid_current()")
                    .doesNotContain("shardwright");
        }
    }

    /** The transaction that had the sequence logged never commits, so nothing of its own flushes the log. */
    @ParameterizedTest
    @Order(Integer.MAX_VALUE - 1)
    @ValueSource(
            strings = {
                "INSERT INTO orders (shop_id) VALUES (4) RETURNING id",
                "INSERT INTO invoices VALUES (4, (random() * 1e9)::int) RETURNING number"
            })
    void aCrashOfTheHomeNodeRepeatsNoValue(String insert) throws Exception {
        long stored;
        try (Connection open = begin();
                Connection victim = nodes.node(0).connect()) {
            for (int row = 0; row < 40; row++) {
                run(open, insert);
            }
            stored = Long.parseLong(rows(routed, insert).get(0));
            ProcessHandle backend = ProcessHandle.of(
                            victim.unwrap(PGConnection.class).getBackendPID())
                    .orElseThrow();
            List<ProcessHandle> all = backend.parent().orElseThrow().children().toList();
            backend.destroyForcibly();
            Waiting.await("the crash", () -> all.stream().noneMatch(ProcessHandle::isAlive));
        }

        Waiting.await("the recovery", () -> {
            try {
                return !rows(routed, insert.replace("(4", "(2")).isEmpty();
            } catch (SQLException notYet) {
                return false;
            }
        });
        assertThat(Long.parseLong(rows(routed, insert).get(0))).isGreaterThan(stored + 1);
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void codeGoesOnThroughAHandoverAndIsItselfAgainOnTheLastNode() throws Exception {
        execute(routed, """
                CREATE POLICY recent ON notes USING (created_at > CURRENT_DATE - 7);
                REFRESH MATERIALIZED VIEW shop_totals;
                DELETE FROM price_log; ALTER TABLE price_log ADD entry int GENERATED ALWAYS AS IDENTITY""");
        String standIns = """
                SELECT (SELECT count(*) FROM pg_proc WHERE prosrc ~ 'shardwright' AND pronamespace = 'public'::regnamespace)
                    + (SELECT count(*) FROM pg_depend d JOIN pg_proc p ON p.oid = refobjid
                       WHERE pronamespace = 'shardwright'::regnamespace
                         AND (classid IN ('pg_attrdef'::regclass, 'pg_policy'::regclass) OR proname = 'fill_identity'))""";
        int round = 0;
        for (String leaver : List.of("node1", "node2")) {
            assertThat(rows(nodes.node(0), standIns)).doesNotContain("0");
            nodes.drain(leaver);
            round++;
            try (Connection client = begin()) {
                run(client, "UPDATE notes SET n = n");
                reprice(client, "true");
                assertThat(column(client, STAMPED)).containsExactly("12");
                assertThat(column(client, "SELECT count(DISTINCT entry) || ' ' || max(entry) FROM price_log"))
                        .containsExactly(12 * round + " " + 12 * round);
                client.commit();
            }
            assertThat(nodes.problems()).isEmpty();
        }

        assertThat(rows(nodes.node(0), standIns)).containsExactly("0");
    }

    private static void reprice(Connection client, String condition) throws SQLException {
        run(client, "UPDATE prices SET cents = cents + 1 WHERE " + condition);
    }

    private static Connection begin() throws SQLException {
        Connection client = routed.connect();
        client.setAutoCommit(false);
        return client;
    }

    private static String file(String name) {
        return Resource.text(ClockAndSequencesSuite.class, "/" + name);
    }
}
