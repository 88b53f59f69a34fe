package io.shardwright.router.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.PaymentsCluster;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** What applications do, from one client and from two, through a router and on one PostgreSQL. It needs psycopg. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class AppCasesSuite {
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
        for (NodeLogin login : List.of(plain, routed)) {
            Jdbc.execute(login, file("schema.sql"));
            Jdbc.execute(login, file("data.sql"));
        }
        nodes.apply(file("design.yaml"));
    }

    @AfterEach
    void verifyFindsNothing() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        programs.close();
        router.close();
        nodes.close();
    }

    /** It comes first because the scenarios with two clients do not put back every row. */
    @Test
    @Order(1)
    void oneClientGetsWhatOnePostgresGives() throws Exception {
        String cases = file("cases.sql");
        long compared =
                cases.lines().filter(line -> line.startsWith("-- case: ")).count();

        String report = programs.program(
                        "python3",
                        programs.file("compare.py", PaymentsCluster.file("compare.py")),
                        plain.address().url(),
                        routed.address().url(),
                        programs.file("cases.sql", cases),
                        "--verbose")
                .succeeds();

        System.out.print(report);
        assertThat(report).endsWith(", error 0, wrong 0 of " + compared + "\n");
    }

    @Test
    @Order(2)
    void twoClientsGetWhatOnePostgresGives() throws Exception {
        String scenarios = file("two_clients.py");
        long compared = scenarios.lines().filter("@scenario"::equals).count();

        Programs.Run run = programs.program(
                "/usr/bin/python3",
                programs.file("two_clients.py", scenarios),
                plain.address().url(),
                routed.address().url());
        String report = run.succeeds();

        System.out.print(report);
        assertThat(report).endsWith(", wrong 0 of " + compared + "\n");
        assertThat(run.err()).as("failures in the scenarios' threads").doesNotContain("Traceback");
    }

    private static String file(String name) {
        return Resource.text(AppCasesSuite.class, "/app-cases/" + name);
    }
}
