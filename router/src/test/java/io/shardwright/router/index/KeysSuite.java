package io.shardwright.router.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.Export;
import io.shardwright.cluster.tenant.Restore;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.testing.KeysCluster;
import io.shardwright.router.testing.RouterProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keys across nodes under restores, moves, {@code verify}, and work on indexes that is cut short. */
class KeysSuite {
    private static KeysCluster cluster;
    private static int second;
    private static int neighbour;
    private static int third;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new KeysCluster();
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
        Jdbc.execute(cluster.nodes.superuser(node), "SET session_replication_role = replica; " + sql.formatted(values));
    }

    @Test
    void aRestoredTenantsIdsAreChecked(@TempDir Path folder) throws IOException, SQLException {
        Cluster handle = cluster.nodes.cluster();
        Tenant tenant = Tenant.parse(handle.refresh().groups().get("shop"), String.valueOf(second));
        Path file = folder.resolve("tenant");
        execute("INSERT INTO tasks VALUES (500, %d)", second);
        Export.run(handle, tenant, file, Progress.NONE);
        execute("UPDATE tasks SET shop = %d", third);
        assertThatThrownBy(() -> Restore.run(handle, tenant, file, false, Progress.NONE))
                .hasMessageContaining("tasks_pkey");
        execute("DELETE FROM tasks");
        Restore.run(handle, tenant, file, false, Progress.NONE);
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
    void orphansAndStraysThatNoTriggerSawAreListed() throws SQLException {
        execute("INSERT INTO orders VALUES (1, %d)", second);
        plant(1, "INSERT INTO lines VALUES (1, %d, 1)", neighbour);
        plant(2, "INSERT INTO lines VALUES (2, %d, 9)", third);
        assertThat(cluster.nodes.problems())
                .satisfiesExactly(
                        strays -> assertThat(strays).contains("counts as a link", "on node2", "(order_id) = (1)"),
                        orphans -> assertThat(orphans).contains("orphans on node3", "(order_id) = (9)"),
                        strays -> assertThat(strays).contains("counts as a link", "on node3"));
        execute("UPDATE lines SET shop = %d WHERE id = 1; DELETE FROM lines WHERE shop = %d", second, third);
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
            execute("BEGIN; INSERT INTO lines VALUES (2, %d, 1), (3, %d, 1); ROLLBACK", neighbour, third);
            assertFails("23503", () -> execute("INSERT INTO lines VALUES (2, %d, 2)", third));
            execute("DROP POLICY new_only ON orders; TRUNCATE orders CASCADE");
        }
        execute(
                "ALTER TABLE orders DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY; DROP FUNCTION own CASCADE");
    }

    @Test
    void aConcurrentBuildThatFailsOrLosesItsRouterLeavesNothing() throws Exception {
        String create = "CREATE UNIQUE INDEX CONCURRENTLY by_note ON orders (note)";
        try (RouterProcess router = new RouterProcess(cluster.nodes);
                Connection blocker = cluster.blocker(2)) {
            Future<?> build = Waiting.inBackground(() -> {
                Jdbc.execute(router.login(), create);
                return true;
            });
            await(cluster::anyoneWaits);
            router.kill();
            assertThatThrownBy(build::get).hasCauseInstanceOf(SQLException.class);
            blocker.rollback();
        }
        cluster.assertEndsAbsent("by_note");

        execute("INSERT INTO orders (shop, note) VALUES (%1$d, 'a'), (%1$d, 'a')", third);
        assertFails("23505", () -> execute(create));
        assertThat(cluster.traces("by_note")).isEmpty();
    }
}
