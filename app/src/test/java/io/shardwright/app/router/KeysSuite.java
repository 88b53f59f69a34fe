package io.shardwright.app.router;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Launcher;
import io.shardwright.app.plan.Console;
import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.testing.KeysCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keys across nodes under commands: restores, moves, {@code verify}, and work on indexes that is cut short. */
class KeysSuite {
    private static KeysCluster cluster;
    private static Console console;
    private static int second;
    private static int neighbour;
    private static int third;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new KeysCluster();
        console = new Console(cluster.nodes.folder());
        second = cluster.shop(1, 0);
        neighbour = cluster.shop(1, 1);
        third = cluster.shop(2, 0);
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void verify() throws SQLException {
        assertThat(cluster.nodes.problems()).isEmpty();
        cluster.execute("TRUNCATE orders, tasks CASCADE");
    }

    @SuppressWarnings("AnnotateFormatMethod") // Some statements are put together at run time.
    private static void execute(String sql, Object... values) throws SQLException {
        cluster.execute(sql.formatted(values));
    }

    /** Writes as if no trigger existed yet. */
    @SuppressWarnings("AnnotateFormatMethod") // Some statements are put together at run time.
    private static void plant(int node, String sql, Object... values) throws SQLException {
        TestCluster.execute(
                cluster.nodes.superuser(node),
                "SET session_replication_role = replica; DELETE FROM shardwright.checked_link; "
                        + sql.formatted(values));
    }

    @Test
    void aRestoredTenantsIdsAreChecked(@TempDir Path folder) throws SQLException {
        Path file = folder.resolve("tenant");
        execute("INSERT INTO tasks VALUES (500, %d)", second);
        console.succeeds("tenant export %d %s".formatted(second, file));
        execute("UPDATE tasks SET shop = %d", third);
        String restore = "tenant restore %d %s".formatted(second, file);
        assertThat(console.fails(restore)).contains("tasks_pkey");
        execute("DELETE FROM tasks");
        console.succeeds(restore);
        assertThat(cluster.value("SELECT id, shop FROM tasks")).isEqualTo("500|" + second);
    }

    @Test
    void olderDuplicatesAreListedAndExplainTheMoveThatTheyStop() throws SQLException {
        Reshapes reshapes = new Reshapes(cluster.nodes, "shop");
        ShardMap before = reshapes.map();
        execute("INSERT INTO tasks SELECT n, %d FROM generate_series(1, 12000) n", second);
        plant(2, "INSERT INTO tasks VALUES (7, %d)", third);
        assertThat(cluster.nodes.problems())
                .singleElement()
                .asString()
                .contains("tasks_pkey", "1 duplicate value", "(id) = (7) on node2 and node3");
        execute("UPDATE tasks SET shop = shop WHERE id = 7");
        assertThatThrownBy(() -> reshapes.to(reshapes.allOn("node2"))).hasMessageContaining("would bring together");
        execute("UPDATE tasks SET id = -7 WHERE id = 7 AND shop = %d", third);
        reshapes.to(before);
    }

    @Test
    void olderOrphansAndStraysAreListedAndNoMovePartsThem() throws SQLException {
        Reshapes reshapes = new Reshapes(cluster.nodes, "shop");
        execute("INSERT INTO orders VALUES (1, %d)", second);
        plant(1, "INSERT INTO lines VALUES (1, %d, 1)", neighbour);
        plant(2, "INSERT INTO lines VALUES (2, %d, 1)", third);
        assertThat(cluster.nodes.problems())
                .satisfiesExactly(
                        orphans -> assertThat(orphans).contains("orphans on node3", "1 row", "(order_id) = (1)"),
                        strays -> assertThat(strays).contains("another shard key", "on node2"));
        execute("INSERT INTO lines VALUES (3, %d, 1)", second);
        assertThatThrownBy(() -> reshapes.to(reshapes.allOn("node3"))).hasMessageContaining("lines_order_id_fkey");
        execute("UPDATE lines SET shop = %d WHERE id = 1; DELETE FROM lines WHERE id = 2", second);
        reshapes.to(reshapes.map());
    }

    @Test
    void aTablesCodeRunsAsItsOwnerInTheChecks() throws SQLException {
        execute("""
                CREATE FUNCTION own() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
                    IF has_table_privilege('pg_authid', 'SELECT') THEN RAISE 'runs as %%', current_user; END IF; RETURN 1; END$$;
                CREATE INDEX orders_own ON orders ((id + own()))""");
        for (String security : List.of("NO FORCE", "FORCE")) {
            execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY, %s ROW LEVEL SECURITY", security);
            execute("CREATE POLICY new_only ON orders USING (note IS NULL) WITH CHECK (true)");
            execute("INSERT INTO orders VALUES (1, %1$d, 'hidden'); INSERT INTO lines VALUES (1, %1$d, 1)", second);
            assertFails("23505", () -> execute("INSERT INTO orders VALUES (1, %d)", third));
            assertFails("0A000", () -> execute("INSERT INTO lines VALUES (2, %d, 1)", neighbour));
            assertFails("0A000", () -> execute("INSERT INTO lines VALUES (2, %d, 1)", third));
            execute("DROP POLICY new_only ON orders; TRUNCATE orders CASCADE");
        }
        execute(
                "ALTER TABLE orders DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY; DROP FUNCTION own CASCADE");
    }

    /** The nodes that have an ordinary index, and "global" if there is a global one. */
    private static List<String> traces(String index) throws SQLException {
        List<String> found = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            found.addAll(TestCluster.rows(
                    cluster.nodes.node(node), "SELECT %d FROM pg_class WHERE relname = '%s'".formatted(node, index)));
        }
        IndexStatus.read(cluster.nodes.cluster()).forEach(status -> found.add("global"));
        return found;
    }

    private static void assertEndsAbsent(String index) throws SQLException {
        await(() -> TestCluster.rows(cluster.nodes.superuser(0), "SELECT 1 FROM shardwright.index_work")
                .isEmpty());
        await(() -> traces(index).isEmpty());
        assertThat(cluster.nodes.problems()).isEmpty();
    }

    /** An open transaction on one node, for which concurrent work on the indexes of orders waits there. */
    private static Connection blocker(int node) throws SQLException {
        Connection connection = cluster.nodes.node(node).connect();
        connection.setAutoCommit(false);
        run(connection, "LOCK TABLE orders IN ROW EXCLUSIVE MODE");
        return connection;
    }

    private static void killWhenBlocked(Path folder, int node, String command) throws IOException, SQLException {
        try (Launcher launcher = new Launcher(folder);
                Connection blocker = blocker(node)) {
            Process process = launcher.shardwright((Object[]) (command + " --dir " + cluster.nodes.folder()).split(" "))
                    .process();
            await(cluster::anyoneWaits);
            process.destroyForcibly().onExit().join();
            blocker.rollback();
        }
    }

    @Test
    void aKilledCommandLeavesNoHalfOfAnIndex(@TempDir Path folder) throws IOException, SQLException {
        String create = "index create by_note orders note --unique";
        killWhenBlocked(folder, 0, create);
        assertEndsAbsent("by_note");

        console.succeeds(create);
        killWhenBlocked(folder, 2, "index drop by_note");
        assertEndsAbsent("by_note");
        execute("INSERT INTO orders (shop, note) VALUES (%1$d, 'a'), (%1$d, 'a'), (%2$d, 'a')", second, third);
    }

    @Test
    void aConcurrentBuildThatFailsOrLosesItsRouterLeavesNothing() throws Exception {
        String create = "CREATE UNIQUE INDEX CONCURRENTLY by_note ON orders (note)";
        try (RouterProcess router = new RouterProcess(cluster.nodes);
                Connection blocker = blocker(2)) {
            Future<?> build = Reshapes.inBackground(() -> {
                TestCluster.execute(router.login(), create);
                return true;
            });
            await(cluster::anyoneWaits);
            router.kill();
            assertThatThrownBy(build::get).hasCauseInstanceOf(SQLException.class);
            blocker.rollback();
        }
        assertEndsAbsent("by_note");

        execute("INSERT INTO orders (shop, note) VALUES (%1$d, 'a'), (%1$d, 'a')", third);
        assertFails("23505", () -> execute(create));
        assertThat(traces("by_note")).isEmpty();
    }
}
