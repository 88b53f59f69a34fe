package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.base.Stopwatch;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Moves half of pgbench's accounts to a second node while pgbench updates them through a router, and compares that with
 * a plain COPY of the same rows under the same load. No build runs it. The properties {@code rows} and {@code clients}
 * set its size.
 */
class MoveBenchmark {
    private static final long ROWS = Long.getLong("rows", 2_000_000);
    private static final int CLIENTS = Integer.getInteger("clients", 8);
    private static final int WARM_UP_SECONDS = Integer.getInteger("warmUp", 15);
    private static final String GROUP = "account";
    private static final String SCHEMA = """
            CREATE TABLE accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84));
            CREATE TABLE copied (LIKE accounts INCLUDING ALL);
            CREATE TABLE history (aid int, delta int, mtime timestamp)""";

    /** That of pgbench -N. With \\gset, pgbench fails if a read ever misses its row. */
    private static final String TRANSACTION = """
            \\set aid random(1, %d)
            \\set delta random(-5000, 5000)
            BEGIN;
            UPDATE accounts SET abalance = abalance + :delta WHERE aid = :aid;
            SELECT abalance FROM accounts WHERE aid = :aid \\gset
            INSERT INTO history (aid, delta, mtime) VALUES (:aid, :delta, CURRENT_TIMESTAMP);
            END;
            """.formatted(ROWS);

    private record Period(long fromMillis, long toMillis) {
        static Period since(long fromMillis) {
            return new Period(fromMillis, System.currentTimeMillis());
        }

        double seconds() {
            return (toMillis - fromMillis) / 1000.0;
        }
    }

    @TempDir
    private Path directory;

    private long firstSliceMillis;
    private long moverHeapMegabytes;

    @Test
    void moveUnderLoad() throws Exception {
        try (Launcher launcher = new Launcher(directory)) {
            Path folder = directory.resolve("cluster");
            Programs.Run up = launcher.shardwright("up", "--nodes", 2, "--dir", folder, "--port", 0);
            String url = up.url();
            try (Cluster cluster = new LocalFolder(folder).openCluster()) {
                load(launcher, url, folder, cluster);
                Programs.Run pgbench = launcher.program(
                        "pgbench",
                        "-n",
                        "-M",
                        "prepared",
                        "-c",
                        CLIENTS,
                        "-T",
                        86_400,
                        "--log",
                        "-f",
                        launcher.file("update.sql", TRANSACTION),
                        url);
                TimeUnit.SECONDS.sleep(WARM_UP_SECONDS);
                long start = System.currentTimeMillis();
                TimeUnit.SECONDS.sleep(5);
                Period before = Period.since(start);

                start = System.currentTimeMillis();
                Reshaper.Result moved;
                Period slices;
                Period indexed;
                try (Maintenance maintenance = Maintenance.begin(cluster);
                        Reshaper reshaper = Reshaper.open(maintenance, this::noteFirstSlice)) {
                    ShardMap halves = ShardMap.of(List.of(Token.ofHash(0)), index -> "node" + (index + 1));
                    moved = reshaper.reshape(GROUP, halves, this::weighMover);
                    slices = Period.since(firstSliceMillis);
                    indexed = Period.since(start);
                }
                Period whole = Period.since(start);
                double copyRate = plainCopy(cluster);

                assertThat(pgbench.process().isAlive()).as(pgbench.err()).isTrue();
                assertThat(pgbench.err()).doesNotContain("aborted");
                pgbench.process().destroy();
                pgbench.status();
                double rate = moved.rows() / slices.seconds();
                print("moved %,d rows under %d clients; no transaction failed", moved.rows(), CLIENTS);
                print(
                        "slices alone      %,9.0f rows/s, %.2f of a plain COPY (%,.0f rows/s)",
                        rate, rate / copyRate, copyRate);
                print("with index build  %,9.0f rows/s", moved.rows() / indexed.seconds());
                print("with vacuum       %,9.0f rows/s", moved.rows() / whole.seconds());
                print("longest slice     %,9d ms", moved.longestPause().toMillis());
                print("mover's live heap %,9d MB", moverHeapMegabytes);
                print(
                        "router's, after   %,9d MB",
                        Footprint.liveHeapMegabytes(up.process().toHandle(), launcher));
                printClients("before the move", before);
                printClients("during slices", slices);
                printClients("during it all", whole);
            }
            launcher.shardwright("verify", "--dir", folder).succeeds();
            assertThat(launcher.psql(
                            url, "SELECT (SELECT sum(abalance) FROM accounts) - (SELECT sum(delta) FROM history)"))
                    .isEqualTo("0");
        }
    }

    /** Once, between two slices near the end. */
    private boolean weighMover(long rows, long bytes) {
        if (moverHeapMegabytes == 0 && rows > 0.45 * ROWS) {
            MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
            memory.gc();
            moverHeapMegabytes = memory.getHeapMemoryUsage().getUsed() >> 20;
        }
        return true;
    }

    private void noteFirstSlice(String task, long done, long total) {
        if (done == 0 || firstSliceMillis == 0) {
            firstSliceMillis = done == 0 ? 0 : System.currentTimeMillis();
        }
    }

    private static void load(Launcher launcher, String url, Path folder, Cluster cluster) throws Exception {
        launcher.psql(url, SCHEMA);
        Path design = launcher.file(
                "design.yaml", "groups: {account: {tables: {accounts: {aid: hashed}, history: {aid: hashed}}}}");
        launcher.shardwright("apply", design, "--dir", folder).succeeds();
        cluster.refresh();
        try (Maintenance maintenance = Maintenance.begin(cluster);
                Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
            reshaper.reshape(GROUP, ShardMap.single("node1"), (rows, bytes) -> true);
            maintenance
                    .home()
                    .execute(
                            "INSERT INTO public.accounts SELECT i, i / 100000, 0, '' FROM generate_series(1, ?) i",
                            ROWS);
            maintenance.home().execute("VACUUM (ANALYZE) public.accounts");
        }
    }

    /** The moved accounts go back into an empty table with the same index, with no delete and one commit. */
    private static double plainCopy(Cluster cluster) throws Exception {
        try (NodeSession source = cluster.session("node2");
                NodeSession target = cluster.session("node1")) {
            Stopwatch time = Stopwatch.createStarted();
            CopyIn in =
                    target.connection().unwrap(PGConnection.class).getCopyAPI().copyIn("COPY public.copied FROM STDIN");
            CopyOut out = source.connection()
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY public.accounts TO STDOUT");
            for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                in.writeToCopy(row, 0, row.length);
            }
            return in.endCopy() * 1e9 / (double) time.elapsed().toNanos();
        }
    }

    /** A line of pgbench's log has a transaction's microseconds in its third field, and its end in the fifth and sixth. */
    private void printClients(String when, Period period) throws IOException {
        Path log;
        try (Stream<Path> files = Files.list(directory)) {
            log = files.filter(file -> file.getFileName().toString().startsWith("pgbench_log"))
                    .findFirst()
                    .orElseThrow();
        }
        try (Stream<String> lines = Files.lines(log)) {
            LongSummaryStatistics micros = lines.map(Splitter.on(' ').omitEmptyStrings()::splitToList)
                    .filter(fields -> fields.size() == 6)
                    .filter(fields -> {
                        long end = Long.parseLong(fields.get(4)) * 1000 + Long.parseLong(fields.get(5)) / 1000;
                        return period.fromMillis() <= end && end <= period.toMillis();
                    })
                    .mapToLong(fields -> Long.parseLong(fields.get(2)))
                    .summaryStatistics();
            print(
                    "%-17s %,9.0f transactions/s, the longest %,d ms",
                    when, micros.getCount() / period.seconds(), micros.getMax() / 1000);
        }
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
