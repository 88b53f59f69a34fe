package io.shardwright.app.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Console;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.Waiting;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A plan outlives the processes that run it. */
class PlanCrashSuite {
    private static final int ROWS = 20_000;

    @TempDir
    Path directory;

    @Test
    void aPlanGoesOnAfterItsRunnersAreKilledAndWaitsForTheCatalog() throws Exception {
        Path folder = directory.resolve("cluster");
        Console console = new Console(folder);
        try (Launcher launcher = new Launcher(directory)) {
            // The catalog is inside "up", whose router is to come last in the election.
            List<String> ports = freePorts();
            Programs.Run up = launcher.shardwright("up", "--nodes", 1, "--dir", folder, "--port", ports.get(1));
            String url = up.url();
            launcher.psql(
                    url, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, " + ROWS + ")");
            console.succeeds("apply " + launcher.file("design.yaml", "groups: {g: {tables: {t: {id: hashed}}}}"));
            console.succeeds("node add");
            Programs.Run router = launcher.shardwright("router", "--dir", folder, "--port", ports.get(0));
            router.url();

            long plan = console.json("rebalance --rate 150").path("id").asLong();
            console.succeeds("plan approve");
            Waiting.await("rows move", () -> console.rowsMoved(plan) > 0);

            String second = console.json("status").at("/nodes/1/url").asText();
            Signals.send("STOP", List.of(up.process().toHandle()));
            String arrived;
            try {
                Thread.sleep(12_000);
                arrived = launcher.psql(second, "SELECT count(*) FROM t");
                Thread.sleep(6_000);
                assertThat(launcher.psql(second, "SELECT count(*) FROM t")).isEqualTo(arrived);
            } finally {
                Signals.send("CONT", List.of(up.process().toHandle()));
            }
            Waiting.await(
                    "the plan goes on",
                    () -> !launcher.psql(second, "SELECT count(*) FROM t").equals(arrived));

            router.process().destroyForcibly().waitFor();
            long beforeTakeover = console.rowsMoved(plan);
            Waiting.await("the other router takes over", () -> console.rowsMoved(plan) > beforeTakeover);

            up.process().destroyForcibly().waitFor();
            Programs.Run again = launcher.shardwright("up", "--dir", folder);
            url = again.url();
            assertThat(console.json("plan approve --rate 0 --wait")
                            .path("state")
                            .asText())
                    .isEqualTo("done");
            assertThat(launcher.psql(url, "SELECT count(*) FROM t")).isEqualTo(Integer.toString(ROWS));
            console.succeeds("verify");

            Programs.Run drain = launcher.shardwright("node", "drain", "node2", "--rate", 150, "--dir", folder);
            drain.await(drain.outFile(), "is approved|is running");
            Waiting.await("the drain moves rows", () -> console.rowsMoved(plan + 1) > 0);
            drain.process().destroyForcibly().waitFor();
            console.succeeds("plan approve --rate 0");
            Waiting.await(
                    "the router ends the drain", () -> console.state(plan + 1).equals("done"));
            assertThat(launcher.psql(url, "SELECT count(*) FROM t")).isEqualTo(Integer.toString(ROWS));
            console.succeeds("verify");
        }
    }

    /** Two, in the order of text. */
    private static List<String> freePorts() throws IOException {
        try (ServerSocket one = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                ServerSocket other = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return Stream.of(one, other)
                    .map(socket -> Integer.toString(socket.getLocalPort()))
                    .sorted()
                    .toList();
        }
    }
}
