package io.shardwright.app.command.advise;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Launcher;
import io.shardwright.core.text.Resource;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The main job on other people's input, through the launcher, psql and pgbench. */
class RealInputSuite {
    private static final List<String> MODES = List.of("simple", "extended", "prepared");

    @TempDir
    static Path directory;

    private static Launcher user;
    private static Path folder;
    private static String router;

    @BeforeAll
    static void start() throws Exception {
        user = new Launcher(directory);
        folder = directory.resolve("cluster");
        router = user.shardwright("up", "--nodes", 3, "--dir", folder).url();
    }

    @AfterAll
    static void stop() {
        user.close();
    }

    @BeforeEach
    void emptyTheDatabase() throws Exception {
        user.psql(router, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    }

    @Test
    void pagilaIsRestoredAdvisedOnAndSharded() throws Exception {
        restore("pagila-schema.sql");
        restore("pagila-data.sql");

        String workload = Resource.text(RealInputSuite.class, "/pagila/workload.sql");
        StringBuilder queries = new StringBuilder("""
                SELECT * FROM sales_by_store ORDER BY 1;
                SELECT customer_id, sum(amount) FROM payment GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
                """);
        for (int customer : new int[] {1, 2, 3, 182, 401, 599}) {
            queries.append(workload.replace("$1", String.valueOf(customer)));
        }
        Path script = user.file("queries.sql", queries.toString());
        String home = user.shardwright("status", "--json", "--dir", folder)
                .json()
                .at("/nodes/0/url")
                .asText();
        String onOneServer = run(script, home);

        user.shardwright(
                        "advise",
                        "--dir",
                        folder,
                        "--workload",
                        user.file("workload.sql", workload),
                        "--out",
                        "pagila.yaml")
                .succeeds();
        JsonNode rehearsed = user.shardwright(
                        "rehearse",
                        router,
                        "pagila.yaml",
                        "--workload",
                        "workload.sql",
                        "--nodes",
                        3,
                        "--runs",
                        1000,
                        "--json")
                .json();
        System.out.println("Pagila: " + rehearsed.path("largestGap"));
        assertThat(rehearsed.path("largestGap").asDouble())
                .as(rehearsed.toPrettyString())
                .isLessThan(0.05);
        assertThat(List.of(rehearsed.path("refused"), rehearsed.path("failed"))).allMatch(JsonNode::isEmpty);
        assertThat(rehearsed.path("notes").toString()).doesNotContain("lacks \\\"");
        user.shardwright("apply", "pagila.yaml", "--dir", folder).succeeds();

        JsonNode verified =
                user.shardwright("verify", "--json", "--dir", folder).json();
        List<JsonNode> sharded = verified.path("tables")
                .valueStream()
                .filter(table -> table.hasNonNull("group"))
                .toList();
        assertThat(sharded)
                .allMatch(table -> table.path("rows").valueStream().allMatch(rows -> rows.asLong() > 0))
                .extracting(table -> table.path("name").asText())
                .contains("payment");
        assertThat(run(script, router)).isEqualTo(onOneServer);
        assertThat(user.psql(router, "\\dt")).contains("public|rental|table|postgres");
        assertThat(user.program("psql", "-X", "-c", "\\d rental", router).succeeds())
                .contains("rental_date", "rental_pkey");
        assertThat(user.psql(router, """
                INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (now(), 1, 2, 1) RETURNING rental_id""")).isEqualTo("16050");
    }

    @Test
    void pagilaIsShardedWithItsStrayPaymentsAndNoCopies() throws Exception {
        restore("pagila-schema.sql");
        restore("pagila-data.sql");
        String strays =
                "SELECT count(*) FROM payment p JOIN rental r USING (rental_id) WHERE p.customer_id <> r.customer_id";
        String sales = "SELECT * FROM sales_by_store ORDER BY 1";
        String salesBefore = user.psql(router, sales);

        apply("""
                groups:
                  customer:
                    tables:
                      customer: {customer_id: hashed}
                      rental: {customer_id: hashed}
                      payment: {customer_id: hashed}
                  film:
                    tables:
                      inventory: {film_id: hashed}
                """);

        assertThat(user.psql(router, strays)).isEqualTo("5");
        assertThat(user.psql(router, sales)).isEqualTo(salesBefore);
        assertThat(failure("DELETE FROM inventory WHERE inventory_id = 367")).contains("rental_inventory_id_fkey");
        assertThat(
                        failure(
                                "INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (now(), -1, 2, 1)"))
                .contains("rental_inventory_id_fkey");
        String rentals = user.psql(router, "SELECT count(*) FROM rental WHERE inventory_id = 367");
        user.psql(router, "UPDATE inventory SET inventory_id = -367 WHERE inventory_id = 367");
        assertThat(user.psql(router, "SELECT count(*) FROM rental WHERE inventory_id = -367"))
                .isEqualTo(rentals)
                .isNotEqualTo("0");
        user.shardwright("verify", "--dir", folder).succeeds();
    }

    @Test
    void tpccIsShardedWithAllItsForeignKeys() throws Exception {
        restore("benchbase/tpcc.sql");
        apply("""
                groups:
                  warehouse:
                    tables:
                      warehouse: {w_id: hashed}
                      district: {d_w_id: hashed}
                      customer: {c_w_id: hashed}
                      history: {h_w_id: hashed}
                      oorder: {o_w_id: hashed}
                      new_order: {no_w_id: hashed}
                      order_line: {ol_w_id: hashed}
                      stock: {s_w_id: hashed}
                reference: [item]
                """);

        String remoteLine = "INSERT INTO order_line VALUES (1, 1, 1, 99, %d, NULL, 1, 2, 1, '')";
        user.psql(router, remoteLine.formatted(1) + "; INSERT INTO history VALUES (1, 1, 2, 1, 1, now(), 1, '')");
        assertThat(failure(remoteLine.formatted(-1).replace("99", "98")))
                .contains("order_line_ol_supply_w_id_ol_i_id_fkey");
        user.psql(
                router,
                "DELETE FROM stock WHERE s_w_id = 2 AND s_i_id = 1; DELETE FROM customer WHERE (c_w_id, c_d_id, c_id) = (2, 1, 1)");
        assertThat(user.psql(router, """
                SELECT (SELECT count(*) FROM order_line WHERE ol_supply_w_id = 2 AND ol_i_id = 1),
                       (SELECT count(*) FROM history WHERE (h_c_w_id, h_c_d_id, h_c_id) = (2, 1, 1)),
                       (SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated)""")).isEqualTo("0|0|10");
        user.shardwright("verify", "--dir", folder).succeeds();
    }

    private static void apply(String design) throws Exception {
        user.shardwright("apply", user.file("design.yaml", design), "--dir", folder)
                .succeeds();
    }

    private static String failure(String sql) throws Exception {
        return user.program("psql", "-Xq", "-c", sql, router).fails();
    }

    @Test
    void pgbenchRunsInEveryModeAndItsBalancesReconcile() throws Exception {
        user.program("pgbench", "-i", "-s", 2, router).succeeds();
        Path design = user.file("pgbench.yaml", """
                groups:
                  account:
                    tables:
                      pgbench_accounts: {aid: hashed}
                      pgbench_history: {aid: hashed}
                  teller:
                    tables:
                      pgbench_tellers: {tid: hashed}
                reference: [pgbench_branches]
                """);
        user.shardwright("apply", design, "--dir", folder).succeeds();

        for (String mode : MODES) {
            for (String script : List.of("select-only", "tpcb-like")) {
                assertThat(user.program("pgbench", "-n", "-b", script, "-M", mode, "-c", 4, "-t", 100, router)
                                .succeeds())
                        .contains("processed: 400/400", "failed transactions: 0");
            }
        }

        assertThat(user.psql(router, """
                SELECT count(*), sum(delta) = ALL (ARRAY[(SELECT sum(abalance) FROM pgbench_accounts),
                    (SELECT sum(tbalance) FROM pgbench_tellers), (SELECT sum(bbalance) FROM pgbench_branches)])
                FROM pgbench_history""")).isEqualTo("1200|t");
        user.shardwright("verify", "--dir", folder).succeeds();

        user.program("pgbench", "-i", router).succeeds();
        user.shardwright("apply", design, "--dir", folder).succeeds();
        assertThat(user.psql(router, "SELECT count(*) FROM pgbench_accounts")).isEqualTo("100000");
    }

    private static void restore(String name) throws Exception {
        Path packed = Path.of(System.getProperty("shared"), "real", name + ".gz");
        try (InputStream dump = new GZIPInputStream(Files.newInputStream(packed))) {
            run(Files.write(directory.resolve("dump.sql"), dump.readAllBytes()), router);
        }
    }

    private static String run(Path script, String url) throws Exception {
        return user.program("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, url)
                .succeeds();
    }
}
