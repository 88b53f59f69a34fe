package io.shardwright.app.command.cluster;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.hash.Hashing;
import io.shardwright.app.Console;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.local.FileTrees;
import io.shardwright.cluster.local.LocalCatalog;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.local.PostgresServer;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Programs.Run;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.jdbc.ShardwrightDataSource;
import io.shardwright.jdbc.testing.Drivers;
import io.shardwright.router.Router;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Opens what the last release has stored. The variable {@code RELEASED_SHARDWRIGHT} names that release's launcher, and
 * {@code POSTGRES_17_BIN} the folder of a pg_dump that is as new as the nodes.
 */
class UpgradeSuite {
    private static final Path INPUTS = Path.of("src/test/resources/upgrade").toAbsolutePath();
    private static final String FORMAT = "SELECT format FROM shardwright.node";
    private static final List<String> TABLES =
            List.of("kinds", "settings", "orders", "lines", "audit", "visits", "logs");

    @TempDir
    static Path made;

    private static List<String> stored;

    private Launcher user;
    private LocalFolder folder;
    private Console console;
    private final List<AutoCloseable> parts = new ArrayList<>();

    /** Leaves a stopped cluster with a duplicate, an orphan and a plan that is half done, and a tenant's export. */
    @BeforeAll
    static void makeWithTheRelease() throws Exception {
        LocalFolder folder = new LocalFolder(made.resolve("cluster"));
        Path dir = folder.root();
        try (Launcher user = new Launcher(made)) {
            NodeLogin router =
                    login(folder, released(user, "up", "--nodes", 2, "--no-dashboard", "--port", 0, "--dir", dir));
            execute(router, Files.readString(INPUTS.resolve("schema.sql")));
            released(user, "apply", INPUTS.resolve("design.yaml"), "--dir", dir).succeeds();
            released(user, "tenant", "bind", 7, "customer_7", "--group", "customer", "--dir", dir)
                    .succeeds();
            execute(router, "INSERT INTO orders (customer, code) VALUES (150, 'by the release')");
            execute(router, "INSERT INTO orders (id, customer) VALUES (9000, 20), (9000, 120)");
            execute(router, "INSERT INTO lines (id, customer, order_id) VALUES (9001, 60, 10)");
            released(user, "shard", "split", "--at", 50, "--spread", "--group", "customer", "--dir", dir)
                    .succeeds();
            execute(router, "DELETE FROM orders WHERE customer = 10");
            released(user, "tenant", "export", 150, "150.export", "--group", "customer", "--dir", dir)
                    .succeeds();

            Run move = released(user, "shard", "move", 2, "node1", "--rate", 100, "--group", "log", "--dir", dir);
            NodeLogin home = node(folder, 0);
            await(() -> !move.process().isAlive()
                    || rows(home, "SELECT count(*) > 10000 FROM logs").contains("t"));
            move.process().destroyForcibly().waitFor();
            assertThat(Integer.parseInt(rows(home, "SELECT count(*) FROM logs").get(0)))
                    .as(move.err())
                    .isBetween(10_001, 19_999);
            stored = contents(router);
        }
    }

    @BeforeEach
    void copy(@TempDir Path directory) throws Exception {
        user = new Launcher(directory);
        folder = new LocalFolder(directory.resolve("cluster"));
        console = new Console(folder.root());
        user.program("cp", "-a", made.resolve("cluster"), folder.root()).succeeds();
    }

    @AfterEach
    void stop() throws Exception {
        user.close();
        for (AutoCloseable part : parts) {
            part.close();
        }
    }

    @Test
    void upOpensAKilledClusterWithStandbysAndGoesOnWorking() throws Exception {
        Run old = released(user, "up", "--replicas", 1, "--no-dashboard", "--dir", folder.root());
        old.url();
        String cluster = rows(administrator(0), "SELECT cluster_id FROM shardwright.node")
                .get(0);
        old.process().destroyForcibly().waitFor();
        execute(node(folder, 0), "SELECT shardwright.decide('decided')");
        prepare(cluster, "decided", 151);
        prepare(cluster, "undecided", 152);
        FileTrees.delete(folder.catalog());

        Run up = user.shardwright("up", "--no-dashboard", "--dir", folder.root());
        NodeLogin router = login(folder, up);
        assertThat(up.err()).contains("has been rebuilt", "Upgraded node1, node2");
        assertThat(rows(router, "SELECT customer FROM visits WHERE day = '2030-01-01'"))
                .containsExactly("151");
        execute(router, "UPDATE visits SET day = '2027-01-01' WHERE customer = 151");
        assertThat(contents(router)).isEqualTo(stored);

        assertThat(console.prints(1, "verify")).contains("orders_pkey", "9000", "lines_order_id_fkey");
        execute(router, "DELETE FROM orders WHERE id = 9000 AND customer = 120; DELETE FROM lines WHERE id = 9001");
        goOnWorking(router);

        console.succeeds("plan approve --wait --rate 0");
        assertThat(rows(node(folder, 0), "SELECT count(*) FROM logs")).containsExactly("20000");
        console.succeeds("verify");

        PostgresServer.halt(folder.binaries(), folder.data(1));
        console.succeeds("node promote node2");
        assertThat(console.succeeds("upgrade")).contains("up to date");
        await(() -> answers(router, "SELECT count(*) FROM orders WHERE customer = 150"));
    }

    private void goOnWorking(NodeLogin router) throws Exception {
        execute(router, "INSERT INTO kinds VALUES (2, 'new'); INSERT INTO settings (value) VALUES ('second')");
        execute(router, "INSERT INTO orders (customer, kind, code) VALUES (7, 2, 'a'), (150, 2, 'b'), (160, 2, 'c')");
        execute(router, "ALTER TABLE orders ADD note text");
        assertThat(rows(router, "SELECT count(*) = count(DISTINCT id), count(*) FROM audit"))
                .containsExactly("t|205");
        assertThat(rows(router, "SELECT customer FROM orders WHERE code = 'by the release'"))
                .containsExactly("150");
        assertFails("23505", router, "INSERT INTO orders (customer, code) VALUES (1, 'code 199')");
        assertFails("23505", router, "INSERT INTO orders (id, customer) VALUES (199, 1)");
        assertThatThrownBy(() -> execute(router, "INSERT INTO lines (customer, order_id) VALUES (1, -2)"))
                .hasMessageContaining("lines_order_id_fkey");
        NodeLogin bound = new NodeLogin(router.address().withUser("customer_7"), "secret");
        assertThat(rows(bound, "SELECT DISTINCT customer FROM orders")).containsExactly("7");

        console.succeeds(
                "tenant restore 150", made.resolve("150.export").toString(), "--replace", "--group", "customer");
        assertThat(rows(router, "SELECT code FROM orders WHERE customer = 150 ORDER BY id"))
                .containsExactly("code 150", "by the release");
    }

    @Test
    void theCommandUpgradesServersThatRunAndShutsTheReleaseOut() throws Exception {
        parts.add(folder.lock());
        LocalFolder.Description description = folder.running();
        parts.add(LocalCatalog.start(folder.catalog(), description.catalogPort()));
        startServer(0);
        PostgresServer second = startServer(1);
        user.environment().put("SHARDWRIGHT_CATALOG_PASSWORD", description.catalogPassword());
        user.environment().put("PGPASSWORD", description.roles().routerPassword());
        String catalog = description.catalog().toString();

        String advice = "shardwright upgrade --catalog " + catalog;
        assertThat(console.fails("router --no-dashboard")).contains(advice);
        assertThat(console.prints(1, "verify")).contains(advice);
        try (ShardwrightDataSource driver = Drivers.dataSource(folder)) {
            assertThatThrownBy(driver::getConnection).hasMessageContaining(advice);
        }

        second.close();
        assertThat(console.fails("upgrade")).contains("An upgrade needs every node", "Bring node2 back");
        startServer(1);

        Run old = released(user, "router", "--no-dashboard", "--port", 0, "--catalog", catalog);
        NodeLogin oldRouter = login(folder, old);
        String write =
                "UPDATE visits SET day = day WHERE customer = 1; UPDATE visits SET day = day WHERE customer = 150";
        execute(oldRouter, write);
        assertThat(console.fails("upgrade")).contains("The earlier release is still serving");
        assertThat(formats()).containsExactly("1", "1");

        Signals.send("STOP", List.of(old.process().toHandle()));
        try {
            execute(administrator(0), """
                    SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'shardwright_router'""");
            killBetweenTwoCommits(catalog);
            assertThat(formats()).containsExactly("1", "2");
            assertThat(console.fails("router --no-dashboard")).contains(advice);
            assertThat(user.shardwright("upgrade", "--json", "--catalog", catalog)
                            .json())
                    .hasToString("{\"format\":2,\"upgraded\":[\"node1\"]}");
        } finally {
            Signals.send("CONT", List.of(old.process().toHandle()));
        }
        for (int attempt = 0; attempt < 4; attempt++) {
            assertThat(answers(oldRouter, "UPDATE visits SET day = '2040-01-01' WHERE customer = 1"))
                    .isFalse();
            assertThat(answers(oldRouter, "UPDATE visits SET day = '2040-01-01' WHERE customer = 150"))
                    .isFalse();
        }
        assertThat(released(user, "router", "--port", 0, "--catalog", catalog).fails())
                .contains("format version 2");

        NodeLogin router =
                login(folder, user.shardwright("router", "--no-dashboard", "--port", 0, "--catalog", catalog));
        assertThat(contents(router)).isEqualTo(stored);
        console.succeeds("plan approve --wait --rate 0");
        assertHasTheObjectsOfAFreshCluster();
    }

    /** A deferred trigger holds the home node's commit, which is the last. */
    private void killBetweenTwoCommits(String catalog) throws Exception {
        NodeLogin home = administrator(0);
        execute(home, """
                CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_lock(1); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER held AFTER UPDATE ON shardwright.node INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.hold()""");
        try (Connection holder = home.connect()) {
            holder.createStatement().execute("SELECT pg_advisory_lock(1)");
            Run upgrade = user.shardwright("upgrade", "--catalog", catalog);
            String waiting = " FROM pg_stat_activity WHERE wait_event = 'advisory' AND query = 'COMMIT'";
            await(() -> !upgrade.process().isAlive()
                    || !rows(home, "SELECT pid" + waiting).isEmpty());
            upgrade.process().destroyForcibly().waitFor();
            assertThat(rows(home, "SELECT pg_terminate_backend(pid, 5000)" + waiting))
                    .as(upgrade.err())
                    .containsExactly("t");
        }
        execute(home, "DROP FUNCTION public.hold CASCADE");
    }

    private void assertHasTheObjectsOfAFreshCluster() throws Exception {
        try (TestCluster fresh = TestCluster.start(2);
                Router router = Router.start(fresh.cluster(), Loopback.address(0))) {
            execute(fresh.user(router.port()), Files.readString(INPUTS.resolve("schema.sql")));
            fresh.apply(Files.readString(INPUTS.resolve("design.yaml")));
            Console.PLAIN.succeeds(
                    "tenant bind 7 customer_7 --group customer --dir",
                    fresh.folder().toString());
            Console.PLAIN.succeeds("plan list --dir", fresh.folder().toString());
            for (int number = 0; number < 2; number++) {
                Multiset<String> upgraded = HashMultiset.create(objects(administrator(number)));
                Multiset<String> wanted = HashMultiset.create(objects(fresh.superuser(number)));
                assertThat(wanted).anyMatch(entry -> entry.contains("CREATE TABLE shardwright.node"));
                assertThat(Multisets.difference(wanted, upgraded))
                        .as("missing on node%d", number + 1)
                        .isEmpty();
                assertThat(Multisets.difference(upgraded, wanted))
                        .as("left over on node%d", number + 1)
                        .isEmpty();
            }

            // The next upgrade will drop the code of this release, and must be able to make all of it again.
            List<String> before = objects(fresh.superuser(1));
            execute(fresh.superuser(1), "UPDATE shardwright.node SET format = 1");
            Console.PLAIN.succeeds("upgrade --dir", fresh.folder().toString());
            assertThat(Multisets.difference(
                            HashMultiset.create(before), HashMultiset.create(objects(fresh.superuser(1)))))
                    .isEmpty();
        }
    }

    /** Each entry of a dump, without OIDs, what is drawn at random, and the ranges that the node owns. */
    private List<String> objects(NodeLogin node) throws Exception {
        String program = Path.of(System.getenv().getOrDefault("POSTGRES_17_BIN", ""), "pg_dump")
                .toString();
        String dump = user.program(program, "--schema-only", node.urlWithPassword())
                .succeeds()
                .replaceAll("(?m)^(\\\\(un)?restrict|SET default_table).*", "")
                .replaceAll("(run_as|owns)_[0-9a-f]{16}", "$1_ID")
                .replaceAll("(?<![0-9a-f])[0-9a-f]{8}(?![0-9a-f])", "ID")
                .replaceAll("\\b\\d{5,}\\b", "NUMBER")
                .replaceAll("BEGIN RETURN \\(.*\\) IS TRUE; END", "RANGES")
                .replaceAll("AS \\$_?\\$RANGES\\$_?\\$", "AS RANGES");
        return Splitter.onPattern("(?m)^--\n-- (?=Name:|PostgreSQL database dump complete)")
                .trimResults()
                .splitToList(dump);
    }

    /** Does on the second node what a router of the release does before it decides. */
    private void prepare(String cluster, String secret, int customer) throws Exception {
        String decision = Hashing.sha256().hashString(secret, UTF_8).toString().substring(0, 32);
        execute(node(folder, 1), """
                BEGIN; UPDATE visits SET day = '2030-01-01' WHERE customer = %d; SELECT shardwright.enter_gate(current_user);
                PREPARE TRANSACTION 'shardwright1:%s:node1:%s:node2'""".formatted(customer, cluster, decision));
    }

    private PostgresServer startServer(int number) throws IOException {
        Path data = folder.data(number);
        PostgresServer server =
                PostgresServer.start(folder.binaries(), data, folder.log(number), PostgresServer.lastPort(data));
        parts.add(server);
        return server;
    }

    private List<String> formats() throws Exception {
        return List.of(
                rows(administrator(0), FORMAT).get(0),
                rows(administrator(1), FORMAT).get(0));
    }

    private static List<String> contents(NodeLogin router) throws SQLException {
        List<String> contents = new ArrayList<>();
        for (String table : TABLES) {
            contents.add(table + rows(router, "SELECT count(*), sum(hashtext(t::text)) FROM " + table + " t"));
        }
        return contents;
    }

    private static boolean answers(NodeLogin login, String sql) {
        try {
            execute(login, sql);
            return true;
        } catch (SQLException refused) {
            return false;
        }
    }

    private static void assertFails(String state, NodeLogin login, String sql) {
        assertThatThrownBy(() -> execute(login, sql))
                .as(sql)
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo(state));
    }

    private static Run released(Launcher user, Object... arguments) throws IOException {
        return user.program(
                Objects.requireNonNull(
                        System.getenv("RELEASED_SHARDWRIGHT"), "RELEASED_SHARDWRIGHT is not set; see .ci/run"),
                arguments);
    }

    private static NodeLogin login(LocalFolder folder, Run router) throws Exception {
        int port = URI.create(router.url()).getPort();
        return folder.read().orElseThrow().roles().user(port);
    }

    private static NodeLogin node(LocalFolder folder, int number) throws IOException {
        return folder.read().orElseThrow().roles().user(PostgresServer.lastPort(folder.data(number)));
    }

    private NodeLogin administrator(int number) throws IOException {
        return folder.read().orElseThrow().roles().administrator(PostgresServer.lastPort(folder.data(number)));
    }
}
