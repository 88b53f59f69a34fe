package io.shardwright.router.session;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.PaymentsCluster;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Real clients do the same work through a router, on sharded tables, and on one PostgreSQL. It needs Debian's sysbench and
 * psycopg, node-postgres on {@code NODE_PATH}, and PostgreSQL 17's programs in {@code POSTGRES_17_BIN}.
 */
class ClientsSuite {
    private static final String DEBIANS_PYTHON = "/usr/bin/python3";

    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin routed;
    private static NodeLogin plain;
    private static Programs programs;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        routed = nodes.user(router.port());
        plain = nodes.plain();
        programs = new Programs(directory);
        programs.environment().put("PGPASSWORD", routed.password());
        execute(plain, resource("schema.sql"));
        execute(routed, resource("schema.sql"));
        nodes.apply(resource("design.yaml"));
    }

    @AfterEach
    void everyRowIsOnItsOwner() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        programs.close();
        router.close();
        nodes.close();
    }

    private static String resource(String name) {
        return Resource.text(ClientsSuite.class, "/clients/" + name);
    }

    @Test
    void psycopg() throws Exception {
        compareTour(DEBIANS_PYTHON, "psycopg_tour.py");
    }

    @Test
    void nodePostgres() throws Exception {
        compareTour("node", "node_tour.js");
    }

    private static void compareTour(String interpreter, String name) throws Exception {
        Path script = programs.file(name, resource(name));
        List<List<String>> outputs = new ArrayList<>();
        for (NodeLogin login : List.of(plain, routed)) {
            execute(login, "TRUNCATE accounts, notes RESTART IDENTITY");
            outputs.add(programs.program(interpreter, script, login.address().url())
                    .succeeds()
                    .lines()
                    .toList());
        }
        assertThat(outputs.get(0)).contains("== copies");
        assertThat(outputs.get(1)).containsExactlyElementsOf(outputs.get(0));
    }

    @Test
    void sysbench() throws Exception {
        for (NodeLogin login : List.of(plain, routed)) {
            sysbench(login, "oltp_read_write", "prepare");
        }
        nodes.apply("groups: {sbtest1: {tables: {sbtest1: {id: hashed}}}, sbtest2: {tables: {sbtest2: {id: 1}}}}");
        for (NodeLogin login : List.of(plain, routed)) {
            for (String table : List.of("sbtest1", "sbtest2")) {
                // The seed does not reach the rows that it prepares.
                execute(login, "UPDATE " + table + " SET k = id * 7 % 2000, c = md5(id::text), pad = ''");
            }
        }

        for (String test : List.of(
                "oltp_point_select",
                "oltp_read_only",
                "oltp_read_write",
                "oltp_write_only",
                "oltp_update_index",
                "oltp_update_non_index",
                "oltp_insert",
                "oltp_delete",
                "select_random_points",
                "select_random_ranges")) {
            for (String statements : test.equals("oltp_read_write") ? List.of("auto", "disable") : List.of("auto")) {
                for (NodeLogin login : List.of(plain, routed)) {
                    assertThat(sysbench(login, test, "--db-ps-mode=" + statements, "--events=15", "run"))
                            .as(test)
                            .containsPattern("transactions: +15 ")
                            .containsPattern("ignored errors: +0 ");
                }
            }
        }
        assertSameRows("sbtest1", "sbtest2");

        String count = "SELECT count(*) >= %s FROM sbtest1"
                .formatted(rows(routed, "SELECT count(*) FROM sbtest1").get(0));
        assertThat(sysbench(routed, "oltp_read_write", "--threads=4", "--events=100", "run"))
                .containsPattern("transactions: +100 ");
        assertThat(rows(routed, count)).containsExactly("t");
        sysbench(routed, "oltp_read_write", "cleanup");
    }

    /** With one thread, the seed makes it send the same statements each time. */
    private static String sysbench(NodeLogin login, String... more) throws Exception {
        NodeAddress address = login.address();
        List<String> arguments = new ArrayList<>(List.of(
                "--db-driver=pgsql",
                "--pgsql-host=" + address.host(),
                "--pgsql-port=" + address.port(),
                "--pgsql-user=" + address.user(),
                "--pgsql-db=" + address.database(),
                "--tables=2",
                "--table-size=2000",
                "--rand-seed=7",
                "--rand-type=uniform",
                "--time=0"));
        arguments.addAll(List.of(more));
        return programs.program("sysbench", arguments.toArray()).succeeds();
    }

    @Test
    void pgRestore(@TempDir Path directory) throws Exception {
        NodeAddress server = plain.address();
        NodeLogin source = new NodeLogin(
                new NodeAddress(server.host(), server.port(), "payments", server.user()), plain.password());
        execute(plain, "CREATE DATABASE payments");
        execute(source, PaymentsCluster.file("schema.sql"));
        execute(source, PaymentsCluster.file("data.sql"));
        Path dump = directory.resolve("payments.dump");
        postgres("pg_dump", "--format=custom", "--file", dump, source.address().url());
        String[] tables = {
            "customers", "transactions", "refunds", "events", "sessions", "merchants", "currencies", "settings"
        };

        // The way in that loads each row straight onto its node: tables, then the design, then rows, then keys.
        restore(dump, "--section=pre-data");
        nodes.apply(PaymentsCluster.file("design.yaml"));
        restore(dump, "--section=data", "--jobs=2");
        restore(dump, "--section=post-data", "--jobs=2");
        for (int node = 0; node < 3; node++) {
            assertThat(rows(nodes.node(node), "SELECT count(*) > 0 FROM customers"))
                    .containsExactly("t");
        }
        assertSameRows(source, tables);

        // The cluster's own rows go back into its emptied tables, whose keys are now in force.
        List<Object> options = new ArrayList<>(List.of("--format=custom", "--data-only", "--file", dump));
        Arrays.stream(tables).forEach(table -> options.add("--table=" + table));
        options.add(routed.address().url());
        postgres("pg_dump", options.toArray());
        execute(routed, "TRUNCATE " + String.join(", ", tables));
        restore(dump, "--single-transaction");
        assertSameRows(source, tables);

        // This drops the sharded tables, and leaves unsharded ones in their place.
        postgres("pg_dump", "--format=custom", "--file", dump, source.address().url());
        restore(dump, "--clean", "--single-transaction");
        assertSameRows(source, tables);
    }

    private static void restore(Path dump, String... options) throws Exception {
        List<Object> arguments = new ArrayList<>(
                List.of("--exit-on-error", "--dbname", routed.address().url(), dump));
        arguments.addAll(List.of(options));
        postgres("pg_restore", arguments.toArray());
    }

    private static void postgres(String program, Object... arguments) throws Exception {
        Path path = Path.of(System.getenv().getOrDefault("POSTGRES_17_BIN", ""), program);
        programs.program(path.toString(), arguments).succeeds();
    }

    private static void assertSameRows(String... tables) throws Exception {
        assertSameRows(plain, tables);
    }

    private static void assertSameRows(NodeLogin expected, String... tables) throws Exception {
        for (String table : tables) {
            String digest = "SELECT count(*), sum(hashtext(t::text)) FROM " + table + " t";
            assertThat(rows(routed, digest)).as(table).isEqualTo(rows(expected, digest));
        }
    }
}
