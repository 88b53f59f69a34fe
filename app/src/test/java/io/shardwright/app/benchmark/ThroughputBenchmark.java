package io.shardwright.app.benchmark;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.base.Stopwatch;
import io.shardwright.app.Launcher;
import io.shardwright.app.benchmark.Scoreboard.Contender;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.jdbc.testing.Drivers;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sets the proxy and the driver, on two nodes, beside one PostgreSQL and its peers. See docs/reference/benchmarks.md. */
class ThroughputBenchmark {
    private static final Pattern ONLY = Pattern.compile(System.getProperty("only", ""));
    private static final List<Integer> CLIENTS = Splitter.on(',')
            .splitToStream(System.getProperty("clients", "1,8,64"))
            .map(Integer::valueOf)
            .toList();
    private static final int SECONDS = Integer.getInteger("seconds", 2);
    private static final int WARM_UP_SECONDS = Integer.getInteger("warmUp", 20);
    private static final int BRANCHES = 10;
    private static final int ACCOUNTS = BRANCHES * Pgbench.ACCOUNTS_PER_BRANCH;
    private static final int COPIED_ROWS = 500_000;

    @TempDir
    private Path directory;

    private final Scoreboard scoreboard = new Scoreboard(Integer.getInteger("rounds", 3));
    private final List<Contender<String>> servers = new ArrayList<>();
    private Launcher launcher;
    private Pgbench pgbench;
    private String proxy;

    @Test
    void compare() throws Exception {
        try (TestCluster nodes = TestCluster.start(2);
                Launcher started = new Launcher(directory)) {
            launcher = started;
            pgbench = new Pgbench(launcher, directory);
            setUp(nodes);
            scoreboard.printHeader();
            compareBy("select, simple", CLIENTS, "-S", "--sampling-rate=0.05");
            compareBy("select, prepared", CLIENTS, "-S", "-M", "prepared", "--sampling-rate=0.05");
            compareDrivers(nodes);
            compareQuery("GROUP BY", "SELECT bid, count(*), sum(abalance) FROM pgbench_accounts GROUP BY bid");
            compareBy("default", CLIENTS);
            for (Contender<String> server : servers) {
                launcher.psql(server.target(), "CREATE INDEX IF NOT EXISTS richest ON pgbench_accounts (abalance)");
            }
            compareQuery("top 50", "SELECT aid, abalance FROM pgbench_accounts ORDER BY abalance DESC LIMIT 50");
            compareCopy();
        }
    }

    private void setUp(TestCluster nodes) throws Exception {
        NodeLogin plain = nodes.plain();
        String direct = pgbench.url(plain);
        PgBouncer bouncer = PgBouncer.start(launcher, directory, plain);
        Programs.Run router = launcher.shardwright("router", "--dir", nodes.folder(), "--port", 0);
        proxy = pgbench.url(nodes.user(URI.create(router.url()).getPort()));
        pgbench.createTables(direct);
        pgbench.fill(direct, BRANCHES);
        pgbench.createTables(proxy);
        nodes.apply(Pgbench.DESIGN);
        pgbench.fill(proxy, BRANCHES);

        servers.add(new Contender<>("direct", direct, Optional.empty()));
        servers.add(
                new Contender<>("PgBouncer", pgbench.url(nodes.user(bouncer.port())), Optional.of(bouncer.process())));
        servers.add(new Contender<>("proxy", proxy, Optional.of(router.process().toHandle())));
        for (String peer : Splitter.on(' ').omitEmptyStrings().split(System.getProperty("peers", ""))) {
            pgbench.fill(peer, BRANCHES);
            servers.add(new Contender<>(URI.create(peer).getAuthority(), peer, Optional.empty()));
        }
    }

    private void compareQuery(String name, String query) throws Exception {
        compareBy(name, List.of(1), "-f", launcher.file("query.sql", query));
    }

    private void compareBy(String name, List<Integer> clientCounts, Object... options) throws Exception {
        if (ONLY.matcher(name).find()) {
            // One client leaves the compiler a core. Several then show it the paths that only they take.
            pgbench.run(proxy, 1, WARM_UP_SECONDS, options);
            pgbench.run(proxy, Collections.max(clientCounts), WARM_UP_SECONDS / 2, options);
            for (int clients : clientCounts) {
                scoreboard.compare(name, clients, servers, url -> pgbench.run(url, clients, SECONDS, options));
            }
        }
    }

    private void compareCopy() throws Exception {
        if (!ONLY.matcher("COPY").find()) {
            return;
        }
        Path rows = Files.write(
                directory.resolve("rows.tsv"),
                IntStream.rangeClosed(1, COPIED_ROWS)
                        .mapToObj(row -> row + "\t1\t0\t" + "x".repeat(84))
                        .toList());
        Scoreboard.Load<String> copy = url -> {
            launcher.psql(url, "DROP INDEX IF EXISTS richest; TRUNCATE pgbench_accounts");
            Stopwatch time = Stopwatch.createStarted();
            launcher.psql(url, "\\copy pgbench_accounts FROM '" + rows + "'");
            double micros = (double) time.elapsed().toNanos() / 1e3;
            return Measurement.of(COPIED_ROWS, micros / 1e6, List.of(micros));
        };
        copy.run(proxy);
        scoreboard.compare("COPY, in rows", 1, servers, copy);
    }

    private void compareDrivers(TestCluster nodes) throws Exception {
        if (!ONLY.matcher("JDBC select").find()) {
            return;
        }
        List<Contender<JdbcClient>> drivers = new ArrayList<>();
        try {
            String classPath = System.getProperty("java.class.path");
            NodeLogin plain = nodes.plain();
            String login = "user=" + plain.address().user() + "&password=" + plain.password();
            String direct = "jdbc:postgresql://127.0.0.1:%d/%s?%s"
                    .formatted(plain.address().port(), plain.address().database(), login);
            drivers.add(driver("direct", JdbcClient.start(classPath, direct, ACCOUNTS)));
            String routed = Drivers.url(nodes) + "?"
                    + Joiner.on('&').withKeyValueSeparator('=').join(Drivers.properties(nodes));
            drivers.add(driver("driver", JdbcClient.start(classPath, routed, ACCOUNTS)));
            String jars = System.getProperty("shardingSphere");
            if (jars != null) {
                drivers.add(driver("ShardingSphere", ShardingSphere.start(launcher, nodes, Path.of(jars), ACCOUNTS)));
            }
            for (Contender<JdbcClient> driver : drivers) {
                driver.target().run(1, WARM_UP_SECONDS);
                driver.target().run(Collections.max(CLIENTS), WARM_UP_SECONDS / 2);
            }
            for (int clients : CLIENTS) {
                scoreboard.compare("JDBC select", clients, drivers, client -> client.run(clients, SECONDS));
            }
        } finally {
            drivers.forEach(driver -> driver.target().close());
        }
    }

    private static Contender<JdbcClient> driver(String name, JdbcClient client) {
        return new Contender<>(name, client, Optional.of(client.process().toHandle()));
    }
}
