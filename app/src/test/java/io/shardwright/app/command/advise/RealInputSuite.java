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

        Path byCustomer = user.file("by-customer.yaml", """
                groups: {customer: {tables: {rental: {customer_id: hashed}, payment: {customer_id: hashed}}}}
                """);
        assertThat(user.shardwright("apply", byCustomer, "--dir", folder).fails())
                .contains("Make inventory a reference table", "in 1 row of payment_p2022_04");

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
            run(Files.write(directory.resolve(name), dump.readAllBytes()), router);
        }
    }

    private static String run(Path script, String url) throws Exception {
        return user.program("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, url)
                .succeeds();
    }
}
