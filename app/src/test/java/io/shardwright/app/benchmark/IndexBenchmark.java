package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.app.benchmark.Scoreboard.Contender;
import io.shardwright.cluster.index.IndexUpkeep;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sets a local index beside a synchronous, a unique and an asynchronous global one, on four nodes. */
class IndexBenchmark {
    private static final List<String> KINDS = List.of("local", "sync", "unique", "async");
    private static final int ROWS = 20_000;
    private static final int CLIENTS = Integer.getInteger("clients", 4);
    private static final int SECONDS = Integer.getInteger("seconds", 1);
    private static final int WARM_UP_SECONDS = Integer.getInteger("warmUp", 3);

    private static final String TABLE = """
            CREATE TABLE %1$s_users (id bigint PRIMARY KEY, phone bigint NOT NULL);
            INSERT INTO %1$s_users SELECT n, -n FROM generate_series(1, %2$d) n""";
    private static final String DESIGN = """
            groups:
              user:
                shards: 8
                tables:
                  local_users: {id: hashed}
                  sync_users: {id: hashed}
                  unique_users: {id: hashed}
                  async_users: {id: hashed}
            indexes:
              sync_phones: {table: sync_users, columns: [phone], mode: sync}
              unique_phones: {table: unique_users, columns: [phone], unique: true}
              async_phones: {table: async_users, columns: [phone], mode: async}""";

    /** It fails unless it finds exactly one row. */
    private static final String READ = """
            \\set phone -random(1, :rows)
            SELECT id FROM %s_users WHERE phone = :phone \\gset
            """;

    private static final String INSERT = """
            \\set id random(:rows + 1, 1000000000000000000)
            INSERT INTO %s_users VALUES (:id, :id)
            """;

    @TempDir
    private Path directory;

    private final Scoreboard scoreboard = new Scoreboard(Integer.getInteger("rounds", 3));
    private TestCluster nodes;
    private Launcher launcher;
    private Pgbench pgbench;
    private String proxy;

    @Test
    void compare() throws Exception {
        try (TestCluster cluster = TestCluster.start(4);
                Launcher started = new Launcher(directory)) {
            nodes = cluster;
            launcher = started;
            pgbench = new Pgbench(launcher, directory);
            Programs.Run router = launcher.shardwright("router", "--dir", nodes.folder(), "--port", 0);
            proxy = pgbench.url(nodes.user(URI.create(router.url()).getPort()));
            for (String kind : KINDS) {
                launcher.psql(proxy, TABLE.formatted(kind, ROWS));
            }
            launcher.psql(proxy, "CREATE INDEX ON local_users (phone)");
            nodes.apply(DESIGN);
            launcher.psql(proxy, "ANALYZE local_users, sync_users, unique_users, async_users");

            scoreboard.printHeader("local");
            compare("select by the indexed column", READ, router.process().toHandle());
            compare("insert", INSERT, router.process().toHandle());
            assertThat(nodes.problems()).isEmpty();
        }
    }

    private void compare(String name, String script, ProcessHandle router) throws Exception {
        for (String kind : KINDS) {
            run(script, kind, WARM_UP_SECONDS);
        }
        scoreboard.compare(
                name,
                CLIENTS,
                KINDS.stream()
                        .map(kind -> new Contender<>(kind, kind, Optional.of(router)))
                        .toList(),
                kind -> run(script, kind, SECONDS));
    }

    private Measurement run(String script, String kind, int seconds) throws IOException, InterruptedException {
        Path file = launcher.file("load.sql", script.formatted(kind));
        Measurement measurement =
                pgbench.run(proxy, CLIENTS, seconds, "-M", "prepared", "-D", "rows=" + ROWS, "-f", file);
        if (kind.equals("async")) {
            // The next run must not pay for this one's backlog.
            IndexUpkeep.catchUp(nodes.cluster());
        }
        return measurement;
    }
}
