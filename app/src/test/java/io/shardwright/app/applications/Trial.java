package io.shardwright.app.applications;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.MapDifference;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.io.Closer;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.Router;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * Runs an application of {@code src/test/resources/applications} twice at once: through a router on three nodes, and on
 * one PostgreSQL. Its script takes the name of a phase, and finds its database in {@code DATABASE_URL}.
 */
final class Trial implements AutoCloseable {
    private static final int NODES = 3;
    private static final int PATIENCE_MINUTES = 20;
    private static final String NO_COLUMNS = "";

    private final Closer resources = Closer.create();
    private final Path directory;
    private final String interpreter;
    private final Path script;
    private final TestCluster nodes;
    private final NodeLogin routed;
    private final Programs programs;
    private final ReachMeter meter;

    Trial(Path directory, String interpreter, String script) throws IOException, SQLException {
        this.directory = directory;
        this.interpreter = interpreter;
        this.script = Path.of("src/test/resources/applications", script).toAbsolutePath();
        nodes = TestCluster.start(NODES);
        resources.register(nodes::close);
        for (int node = 0; node < NODES; node++) {
            execute(nodes.superuser(node), "ALTER ROLE postgres SET log_statement = 'all'");
        }
        Router router = Router.start(nodes.cluster(), Loopback.address(0));
        resources.register(router::close);
        routed = nodes.user(router.port());
        LocalFolder folder = new LocalFolder(nodes.folder());
        meter = new ReachMeter(
                router.port(), IntStream.range(0, NODES).mapToObj(folder::log).toList());
        resources.register(meter::close);
        programs = new Programs(directory);
        resources.register(programs::close);
        programs.environment().put("PGPASSWORD", routed.password());
        programs.environment().put("PGSSLMODE", "disable");
        programs.environment().put("PGGSSENCMODE", "disable");
    }

    /** Runs the first phase, and then applies the application's design, or the file of the system property {@code design}. */
    void setUpAndShard() throws IOException, InterruptedException {
        run("setup", routed);
        nodes.apply(Files.readString(script.resolveSibling(System.getProperty("design", "design.yaml"))));
    }

    /** Runs a phase, which must fail no operation and print the same as on one PostgreSQL. */
    void run(String phase) throws IOException, InterruptedException {
        run(phase, nodes.user(meter.port()));
    }

    private void run(String phase, NodeLogin cluster) throws IOException, InterruptedException {
        Programs.Run onCluster = start(phase, cluster);
        Programs.Run onOneServer = start(phase, nodes.plain());
        assertThat(onCluster.process().waitFor(PATIENCE_MINUTES, TimeUnit.MINUTES))
                .isTrue();
        List<String> expected = onOneServer.succeeds().lines().toList();
        int status = onCluster.status();
        List<String> actual = onCluster.out().lines().toList();
        assertThat(actual.stream().filter(line -> line.startsWith("FAILED"))).isEmpty();
        assertThat(status).as(onCluster.err()).isZero();
        assertSame("the output of " + phase, actual, expected);
    }

    private Programs.Run start(String phase, NodeLogin database) throws IOException {
        programs.environment().put("DATABASE_URL", database.address().url());
        return programs.program(interpreter, script, phase);
    }

    /** Each table is sharded, and more than one node has rows of it. */
    void assertSpread(String... tables) throws SQLException {
        for (String table : tables) {
            assertThat(shardedTables()).contains(TableName.of(table));
            int holders = 0;
            for (int node = 0; node < NODES; node++) {
                holders += rows(nodes.node(node), "SELECT FROM " + table + " LIMIT 1")
                        .size();
            }
            assertThat(holders).as("nodes with rows of " + table).isGreaterThan(1);
        }
    }

    void assertSameRows() throws IOException, SQLException {
        assertSameRowsExcept(NO_COLUMNS);
    }

    /** @param columns a pattern for {@code schema.table.column type}, of those that differ from run to run */
    void assertSameRowsExcept(String columns) throws IOException, SQLException {
        assertSameTables(routed, nodes.plain(), columns);
        assertThat(nodes.problems()).isEmpty();
    }

    /** A dump through the router restores into one PostgreSQL, which then has the cluster's rows. */
    void assertDumpRestores() throws IOException, InterruptedException, SQLException {
        Path dump = directory.resolve("dump.sql");
        programs.program(
                        Programs.postgres17("pg_dump"),
                        "--file",
                        dump,
                        routed.address().url())
                .succeeds();
        assertThat(Files.readAllLines(dump).stream().filter(line -> line.contains("shardwright")))
                .isEmpty();
        execute(nodes.plainSuperuser(), "CREATE DATABASE restored OWNER postgres");
        NodeAddress server = nodes.plain().address();
        NodeAddress restored = new NodeAddress(server.host(), server.port(), "restored", server.user());
        programs.program(Programs.postgres17("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, restored.url())
                .succeeds();
        assertSameTables(new NodeLogin(restored, routed.password()), routed, NO_COLUMNS);
    }

    /** Prints how far the statements since the design was applied have reached. */
    void assertMostStatementsReachAtMostTwoNodes() {
        ReachMeter.Report report = meter.report(shardedTables());
        System.out.println(script.getParent().getFileName() + ": " + report);
        assertThat(report.shareWithinTwoNodes()).isGreaterThanOrEqualTo(0.9);
    }

    private Set<TableName> shardedTables() {
        try (NodeSession home = nodes.cluster().homeSession()) {
            return ClusterSchema.read(home)
                    .layout(nodes.cluster().refresh())
                    .shardedTables()
                    .keySet();
        }
    }

    private static void assertSameTables(NodeLogin actual, NodeLogin expected, String ignoredColumns)
            throws SQLException {
        Map<String, List<String>> tables = columnsByTable(expected);
        assertThat(Maps.difference(columnsByTable(actual), tables)).matches(MapDifference::areEqual);
        for (Map.Entry<String, List<String>> table : tables.entrySet()) {
            String columns = table.getValue().stream()
                    .filter(column -> !(table.getKey() + "." + column).matches(ignoredColumns))
                    .map(column -> column.substring(0, column.indexOf(' ')))
                    .collect(joining(", "));
            String query = "SELECT ROW(" + columns + ")::text FROM " + table.getKey();
            assertSame(table.getKey(), rows(actual, query), rows(expected, query));
        }
    }

    /** Each column is given as its name and type. */
    private static Map<String, List<String>> columnsByTable(NodeLogin database) throws SQLException {
        String query = """
                SELECT format('%I.%I', nspname, relname),
                  string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), '|' ORDER BY attnum)
                FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
                WHERE relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
                  AND nspname !~ '^(pg_|information_schema|shardwright)'
                GROUP BY 1""";
        Map<String, List<String>> tables = new TreeMap<>();
        for (String row : rows(database, query)) {
            List<String> fields = Splitter.on('|').splitToList(row);
            tables.put(fields.get(0), fields.subList(1, fields.size()));
        }
        return tables;
    }

    private static void assertSame(String what, List<String> actual, List<String> expected) {
        Multiset<String> found = HashMultiset.create(actual);
        Multiset<String> wanted = HashMultiset.create(expected);
        assertThat(List.copyOf(Multisets.difference(found, wanted)))
                .as("the lines that differ in %s", what)
                .isEqualTo(List.copyOf(Multisets.difference(wanted, found)));
    }

    @Override
    public void close() throws IOException {
        resources.close();
    }
}
