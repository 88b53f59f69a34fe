package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.app.benchmark.Scoreboard.Contender;
import io.shardwright.cluster.testing.Programs;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sets this build beside the one whose launcher {@code -Dbaseline} names, each with a cluster of two nodes. */
class BaselineBenchmark {
    private static final int CLIENTS = Integer.getInteger("clients", 8);
    private static final int SECONDS = Integer.getInteger("seconds", 1);
    private static final int WARM_UP_SECONDS = Integer.getInteger("warmUp", 5);
    private static final String ACCOUNT = "\\set aid random(1, " + Pgbench.ACCOUNTS_PER_BRANCH + ")\n";
    private static final String WRITE = "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;\n";

    @TempDir
    private Path directory;

    private Launcher launcher;

    @Test
    void compare() throws Exception {
        Map<String, String> loads = new LinkedHashMap<>();
        loads.put("one-node read", ACCOUNT + "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;");
        loads.put("one-node write", ACCOUNT + WRITE);
        loads.put("one-node transaction", ACCOUNT + "BEGIN;\n" + WRITE + "COMMIT;");
        loads.put("read of both nodes", "SELECT aid FROM pgbench_accounts ORDER BY aid LIMIT 50;");
        loads.put("two writes, half across nodes", "BEGIN;\n" + ACCOUNT + WRITE + ACCOUNT + WRITE + "COMMIT;");
        loads.keySet().removeIf(name -> !name.matches(System.getProperty("only", ".*")));
        try (Launcher started = new Launcher(directory)) {
            launcher = started;
            assertThat(System.getProperty("baseline")).as("-Dbaseline").isNotNull();
            List<Contender<String>> builds = new ArrayList<>();
            builds.add(start("baseline", Path.of(System.getProperty("baseline"))));
            builds.add(start("this", Path.of("..", "shardwright").toAbsolutePath()));
            Scoreboard scoreboard = new Scoreboard(Integer.getInteger("rounds", 7));
            scoreboard.printHeader("baseline");
            for (Map.Entry<String, String> load : loads.entrySet()) {
                Path script = launcher.file("load.sql", load.getValue());
                for (String protocol : List.of("simple", "prepared")) {
                    for (Contender<String> build : builds) {
                        run(build.target(), protocol, script, WARM_UP_SECONDS);
                    }
                    scoreboard.compare(
                            load.getKey() + ", " + protocol,
                            CLIENTS,
                            builds,
                            url -> run(url, protocol, script, SECONDS));
                }
            }
        }
    }

    private Contender<String> start(String name, Path program) throws IOException, InterruptedException {
        Path folder = directory.resolve(name);
        launcher.environment().remove("PGPASSWORD");
        Programs.Run up = launcher.program(program.toString(), "up", "--nodes", 2, "--dir", folder, "--no-dashboard");
        String url = withoutPassword(up.url());
        Pgbench pgbench = new Pgbench(launcher, directory);
        pgbench.createTables(url);
        pgbench.fill(url, 1);
        launcher.environment().remove("PGPASSWORD");
        launcher.program(program.toString(), "apply", launcher.file("design.yaml", Pgbench.DESIGN), "--dir", folder)
                .succeeds();
        return new Contender<>(name, up.url(), Optional.of(up.process().toHandle()));
    }

    private Measurement run(String url, String protocol, Path script, int seconds)
            throws IOException, InterruptedException {
        return new Pgbench(launcher, directory)
                .run(withoutPassword(url), CLIENTS, seconds, "-M", protocol, "-f", script);
    }

    /** The programs that start next get the password from their environment. */
    private String withoutPassword(String url) {
        String password = URI.create(url).getUserInfo().split(":")[1];
        launcher.environment().put("PGPASSWORD", password);
        return url.replace(":" + password, "");
    }
}
