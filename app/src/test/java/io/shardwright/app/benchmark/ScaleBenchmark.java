package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import java.net.URI;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One router process with many clients, for a long time, and with many nodes. See docs/reference/benchmarks.md. */
class ScaleBenchmark {
    private static final int IDLE = Integer.getInteger("idle", 5_000);
    private static final int BUSY = Integer.getInteger("busy", 500);
    private static final int MINUTES = Integer.getInteger("minutes", 30);
    private static final int SOAK_RATE = Integer.getInteger("rate", 200);
    private static final int SAMPLES = 6;

    /** Each run of it has another text, and so presses on the router's caches. */
    private static final String SEVERAL_NODES = """
            \\set aid random(1, 100000)
            SELECT aid, abalance FROM pgbench_accounts WHERE aid > :aid ORDER BY aid LIMIT 5;
            """;

    @TempDir
    private Path directory;

    private TestCluster nodes;
    private Launcher launcher;
    private Pgbench pgbench;
    private Programs.Run router;
    private NodeLogin login;
    private String url;

    private void start(int nodeCount) throws Exception {
        nodes = TestCluster.start(nodeCount);
        launcher = new Launcher(directory);
        pgbench = new Pgbench(launcher, directory);
        router = launcher.shardwright("router", "--dir", nodes.folder(), "--port", 0);
        login = nodes.user(URI.create(router.url()).getPort());
        url = pgbench.url(login);
        pgbench.createTables(url);
        nodes.apply(Pgbench.DESIGN);
        pgbench.fill(url, 1);
    }

    @AfterEach
    void stop() {
        launcher.close();
        nodes.close();
    }

    @Test
    void manyClients() throws Exception {
        start(2);
        pgbench.run(url, 8, 10, "-S", "--sampling-rate=0.05");
        System.out.println(BUSY + " busy: " + pgbench.run(url, BUSY, 10, "-S", "--sampling-rate=0.05"));
        List<Connection> idle = new ArrayList<>();
        while (idle.size() < IDLE) {
            idle.add(login.connect());
        }
        System.out.println("and " + IDLE + " idle: " + pgbench.run(url, BUSY, 10, "-S", "--sampling-rate=0.05"));
        System.out.println(footprint());
        for (Connection connection : idle) {
            try (connection) {
                assertThat(Jdbc.column(connection, "SELECT aid FROM pgbench_accounts WHERE aid = 7"))
                        .containsExactly("7");
            }
        }
    }

    @Test
    void soak() throws Exception {
        start(2);
        int seconds = 60 * MINUTES;
        String script = launcher.file("several.sql", SEVERAL_NODES) + "@1";
        List<Programs.Run> loads = List.of(
                launcher.program(
                        "pgbench",
                        "-n",
                        "-c",
                        16,
                        "-R",
                        SOAK_RATE,
                        "-T",
                        seconds,
                        "-b",
                        "select@17",
                        "-b",
                        "tpcb@2",
                        "-f",
                        script,
                        url),
                launcher.program("pgbench", "-n", "-S", "-C", "-M", "extended", "-R", 2, "-T", seconds, url));
        for (int sample = 1; sample <= SAMPLES; sample++) {
            TimeUnit.SECONDS.sleep((seconds - 30) / SAMPLES);
            System.out.println(sample + " of " + SAMPLES + ": " + footprint());
        }
        for (Programs.Run load : loads) {
            String report = load.succeeds();
            assertThat(report).contains("failed transactions: 0 ");
            report.lines().filter(line -> line.contains("processed")).forEach(System.out::println);
        }
    }

    /** The work is counted by the nodes themselves, as scans of the accounts' index. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 4, 8})
    void shares(int nodeCount) throws Exception {
        start(nodeCount);
        double selects = pgbench.run(url, 8, 4, "-S", "--sampling-rate=0.05").transactions();
        // A backend reports its counts as it ends.
        router.process().destroy();
        router.status();
        List<Long> scans = new ArrayList<>();
        for (int node = 0; node < nodeCount; node++) {
            Waiting.awaitRow(
                    nodes.node(node), "SELECT FROM pg_stat_activity WHERE usename = current_user HAVING count(*) = 1");
            scans.add(Long.valueOf(
                    Jdbc.rows(nodes.node(node), "SELECT pg_stat_get_numscans('pgbench_accounts_pkey'::regclass)")
                            .get(0)));
        }
        assertThat((double) scans.stream().mapToLong(Long::longValue).sum()).isBetween(selects, 1.01 * selects);
        System.out.println(nodeCount + " nodes, percent of the selects: "
                + scans.stream()
                        .map(count -> Math.round(1000 * count / selects) / 10.0)
                        .toList());
    }

    private Footprint footprint() throws Exception {
        return Footprint.of(router.process().toHandle(), nodes, launcher);
    }
}
