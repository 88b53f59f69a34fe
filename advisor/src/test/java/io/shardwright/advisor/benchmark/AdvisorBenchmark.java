package io.shardwright.advisor.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.errorprone.annotations.FormatMethod;
import com.mongodb.MongoCommandException;
import io.shardwright.advisor.mongo.Mongod;
import io.shardwright.core.text.Json;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.bson.Document;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * Times {@code ./shardwright advise} as a user runs it, on Linux. No build runs it; see docs/reference/benchmarks.md. The
 * properties {@code documents} and {@code tables} set its size.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class AdvisorBenchmark {
    private static final long DOCUMENTS = Long.getLong("documents", 2_000_000);
    private static final int TABLES = Integer.getInteger("tables", 500);
    private static final String LAUNCHER =
            Path.of("..", "shardwright").toAbsolutePath().normalize().toString();
    private static final List<String> KEYS = List.of(
            "{\"transaction_id\":\"hashed\"}",
            "{\"customer_id\":1}",
            "{\"customer_id\":1,\"created_at\":1}",
            "{\"merchant_id\":1}",
            "{\"merchant_id\":\"hashed\",\"created_at\":1}",
            "{\"created_at\":1}",
            "{\"_id\":\"hashed\"}",
            "{\"billing.country\":1,\"customer_id\":1}");

    /** One customer has 12% of the payments, merchants are skewed, and ids and times increase. */
    private static final String PAYMENTS = """
            COPY (SELECT {'$oid': printf('%%08x%%016x', 1735689600 + n // 8, n)} AS _id,
                         printf('tx_%%016x', hash(n)) AS transaction_id,
                         printf('C%%07d', CASE WHEN hash(n, 'a') %% 100 < 12 THEN 2404 ELSE hash(n || 'b') %% (%1$d // 5) END) AS customer_id,
                         1000 + pow(300, hash(n || 'c') %% 100000 / 100000)::INTEGER AS merchant_id,
                         hash(n || 'd') %% 60000 / 100 AS amount,
                         ['EUR', 'USD', 'GBP'][1 + (hash(n || 'e') %% 3)::INTEGER] AS currency,
                         CASE WHEN hash(n || 'f') %% 10 = 0 THEN 'failed' ELSE 'settled' END AS status,
                         {'$date': strftime(epoch_ms(1735689600000 + n * 125), '%%Y-%%m-%%dT%%H:%%M:%%S.%%gZ')} AS created_at,
                         {country: ['US', 'US', 'DE', 'GB', 'FR'][1 + (hash(n || 'g') %% 5)::INTEGER],
                          zip: (10000 + hash(n || 'h') %% 900)::VARCHAR} AS billing,
                         ['web'] AS tags
                  FROM range(%1$d) rows (n)) TO '%2$s' (FORMAT json)""";

    @TempDir
    Path folder;

    private record Measured(double seconds, double cpuSeconds, JsonNode advice) {}

    @BeforeAll
    static void build() throws IOException, InterruptedException {
        assertThat(new ProcessBuilder(LAUNCHER, "--help")
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start()
                        .waitFor())
                .isZero();
    }

    @Test
    @Order(1)
    void eightKeysBesideMongoDb() throws Exception {
        Path export = payments(DOCUMENTS);
        try (Mongod mongod = new Mongod(folder)) {
            mongod.tool(
                    "mongoimport",
                    "--db=shop",
                    "--collection=payments",
                    "--maintainInsertionOrder",
                    "--file=" + export);
            mongod.tool("mongodump", "--db=shop", "--out=" + folder.resolve("dump"));
            mongod.run("admin", "{fsync: 1}");
            Measured fromExport = advise("mongoexport file", withKeys(export.toString()));
            Measured fromDump =
                    advise("mongodump folder", withKeys(folder.resolve("dump").toString()));
            advise("live mongod, sampled", withKeys(mongod.url("shop")));

            Map<String, Long> distinct = new HashMap<>();
            long start = System.nanoTime();
            Duration cpuBefore = mongod.cpuTime();
            for (String key : KEYS) {
                mongod.client().getDatabase("shop").getCollection("payments").createIndex(Document.parse(key));
                try {
                    Document reply = mongod.run("admin", "{analyzeShardKey: 'shop.payments', key: " + key + "}");
                    distinct.put(
                            key,
                            reply.getEmbedded(List.of("keyCharacteristics", "numDistinctValues"), Number.class)
                                    .longValue());
                } catch (MongoCommandException refused) {
                    report("analyzeShardKey failed on %s with %s", key, refused.getErrorCodeName());
                }
            }
            double seconds = (System.nanoTime() - start) / 1e9;
            double cpuSeconds = mongod.cpuTime().minus(cpuBefore).toMillis() / 1e3;
            report("%-36s %7.1f s %7.1f CPU s", "index builds and analyzeShardKey", seconds, cpuSeconds);
            report(
                    "faster from the export: %.1f times, in CPU %.1f",
                    seconds / fromExport.seconds(), cpuSeconds / fromExport.cpuSeconds());
            report(
                    "faster from the dump: %.1f times, in CPU %.1f",
                    seconds / fromDump.seconds(), cpuSeconds / fromDump.cpuSeconds());

            Map<String, Long> ours = new HashMap<>();
            fromExport
                    .advice()
                    .at("/tables/0/candidates")
                    .forEach(candidate -> ours.put(
                            candidate.get("key").toString(),
                            candidate.get("distinctValues").asLong()));
            assertThat(ours).hasSameSizeAs(KEYS).containsAllEntriesOf(distinct);
        }
    }

    @Test
    @Order(2)
    void tenTimesTheDocuments() throws Exception {
        Measured measured = advise(
                "mongoexport file, ten times larger",
                withKeys(payments(10 * DOCUMENTS).toString()));
        assertThat(measured.advice().at("/tables/0/rows").asLong()).isEqualTo(10 * DOCUMENTS);
    }

    /** Tables form a tree of foreign keys below the tenants; one in five lacks the tenant's id. */
    @Test
    @Order(3)
    void manyTables() throws Exception {
        StringBuilder workload = new StringBuilder();
        try (EmbeddedPostgres server = EmbeddedPostgres.builder()
                        .setLocaleConfig("locale", "C")
                        .start();
                Connection connection = server.getPostgresDatabase().getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute(
                    "CREATE TABLE t0 (id serial PRIMARY KEY, name text); INSERT INTO t0 (name) SELECT n FROM generate_series(1, 200) n");
            for (int table = 1; table < TABLES; table++) {
                boolean hasTenant = table % 5 != 0;
                statement.execute("""
                        CREATE TABLE t%1$d (id serial PRIMARY KEY, %3$s parent_id int REFERENCES t%2$d, status text, created timestamptz);
                        INSERT INTO t%1$d SELECT n, %4$s 1 + (n - 1) %% 200, 's' || n %% 4, '2025-01-01'::timestamptz + n * interval '1 min'
                        FROM generate_series(1, 2000) n""".formatted(
                                table,
                                table / 4,
                                hasTenant ? "tenant_id int REFERENCES t0," : "",
                                hasTenant ? "1 + (n - 1) % 200," : ""));
                workload.append(
                        """
                        -- weight: %3$d
                        SELECT * FROM t%1$d c JOIN t%2$d p ON p.id = c.parent_id WHERE c.%4$s = $1;
                        UPDATE t%1$d SET status = $2 WHERE id = $1;
                        """.formatted(table, table / 4, 1 + 1000 / table, hasTenant ? "tenant_id" : "parent_id"));
            }
            Path file = Files.writeString(folder.resolve("workload.sql"), workload);
            Measured measured = advise(
                    "live PostgreSQL, " + TABLES + " tables",
                    List.of(
                            "postgresql://postgres@127.0.0.1:" + server.getPort() + "/postgres",
                            "--workload",
                            file.toString()));
            assertThat(measured.advice().get("tables")).hasSize(TABLES);
        }
    }

    private Path payments(long count) throws SQLException {
        Path file = folder.resolve("payments.json");
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement()) {
            statement.execute(PAYMENTS.formatted(count, file));
        }
        return file;
    }

    private static List<String> withKeys(String source) {
        List<String> arguments = new ArrayList<>(List.of(source));
        KEYS.forEach(key -> arguments.addAll(List.of("--key", key)));
        return arguments;
    }

    /** Includes the start of the JVM. CPU time and peak memory are the last that were seen before it ended. */
    private Measured advise(String title, List<String> arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(LAUNCHER, "advise", "--json"));
        command.addAll(arguments);
        Path output = folder.resolve("advice.json");
        Path errors = folder.resolve("progress.log");
        long start = System.nanoTime();
        Process process = new ProcessBuilder(command)
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile())
                .start();
        Duration cpu = Duration.ZERO;
        long peakKibibytes = 0;
        while (!process.waitFor(50, TimeUnit.MILLISECONDS)) {
            cpu = process.info().totalCpuDuration().orElse(cpu);
            peakKibibytes = Math.max(peakKibibytes, peakKibibytes(process));
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        assertThat(process.exitValue()).as(Files.readString(errors)).isZero();
        report(
                "%-36s %7.1f s %7.1f CPU s %6d MB",
                title, seconds, cpu.toMillis() / 1e3, peakKibibytes * 1024 / 1_000_000);
        return new Measured(seconds, cpu.toMillis() / 1e3, Json.MAPPER.readTree(output.toFile()));
    }

    private static long peakKibibytes(Process process) {
        try {
            return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
                    .filter(line -> line.startsWith("VmHWM:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .sum();
        } catch (IOException ended) {
            return 0;
        }
    }

    @FormatMethod
    private static void report(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
