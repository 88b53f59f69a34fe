package io.shardwright.app.command.tenant;

import static io.shardwright.router.testing.TenantsCluster.THINGS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.hash.Hashing;
import io.shardwright.app.Console;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.testing.TenantsCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Listing, exporting, erasing and restoring tenants. The property {@code rounds} lengthens the test under moves. */
class TenantDataSuite {
    private static final String ALL = "IS DISTINCT FROM ''";

    private static TenantsCluster cluster;
    private static Console console;
    private static TenantCommands commands;

    @TempDir
    private Path folder;

    private int exports;

    @BeforeAll
    static void start() throws Exception {
        cluster = TenantsCluster.shared();
        console = new Console(cluster.nodes.folder());
        commands = new TenantCommands(console);
    }

    @AfterEach
    void verify() {
        assertThat(cluster.nodes.problems()).isEmpty();
    }

    @Test
    void theListShowsATenantsOwnLimit() {
        commands.succeeds("limit", "--statements", 0);
        commands.succeeds("limit", "acme", "--statements", 1);
        try {
            assertThat(commands.json("list").findValuesAsText("limit")).containsOnlyOnce("1");
        } finally {
            commands.succeeds("limit", "acme", "--statements", 0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"acme", "big", "o'b\\%s\t?"})
    void exportEraseAndRestoreGiveBackExactlyTheTenantsRows(String tenant) throws Exception {
        List<String> own = cluster.stored("= " + Quoting.literal(tenant));
        List<String> others = cluster.stored("IS DISTINCT FROM " + Quoting.literal(tenant));
        List<String> all = cluster.stored(ALL);

        Path file = export(tenant);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
        assertThat(commands.fails("erase", tenant)).contains("would erase " + own.size() + " rows", "add --yes");
        assertThat(commands.fails("restore", tenant, file)).contains("it has " + own.size() + " rows", "--replace");
        assertThat(cluster.stored(ALL)).isEqualTo(all);

        assertThat(total(commands.json("erase", tenant, "--yes"))).isEqualTo(own.size());
        assertThat(cluster.stored(ALL)).isEqualTo(others);
        assertThat(total(commands.json("restore", tenant, file))).isEqualTo(own.size());
        assertThat(cluster.stored(ALL)).isEqualTo(all);

        cluster.run("UPDATE projects SET name = 'x' WHERE tenant = %1$s; INSERT INTO projects VALUES (%1$s, 99)"
                .formatted(Quoting.literal(tenant)));
        assertThat(commands.json("restore", tenant, file, "--replace")
                        .path("replaced")
                        .asInt())
                .isEqualTo(own.size() + 2);
        assertThat(cluster.stored(ALL)).isEqualTo(all);
    }

    @Test
    void anExportNeverReplacesAFile() throws Exception {
        Path file = Files.writeString(folder.resolve("precious"), "mine");
        assertThat(commands.fails("export", "acme", file)).contains("exists already");
        assertThat(commands.fails("export", "acme", folder.resolve("a/b"))).contains("no folder");
        assertThat(commands.fails("export", "x", folder.resolve("c"), "--group", "author"))
                .contains("type int8");
        assertThat(folder.toFile().list()).containsExactly("precious");
        assertThat(file).hasContent("mine");
    }

    @Test
    void aFileThatIsNotTheTenantsWholeExportIsRefused() throws Exception {
        List<String> all = cluster.stored(ALL);
        Path file = export("big");
        String text = Files.readString(file);
        assertThat(commands.fails("restore", "acme", file, "--replace")).contains("holds tenant big of group account");
        assertThat(refusal(text.substring(0, text.lastIndexOf("{\"rows\"")))).contains("cut short");
        assertThat(refusal(text.replaceFirst("project 7", "project 8"))).contains("checksum");
        assertThat(refusal(text.replaceFirst("\"version\":1", "\"version\":2"))).contains("format version 2");
        assertThat(refusal("COPY projects FROM stdin;\n")).contains("not a tenant's export");
        assertThat(refusal(resealed(text, rows -> rows.replaceFirst("big\t15\tINSERT", "acme\t1\tINSERT"))))
                .contains("rows of history that do not belong to tenant big");
        assertThat(refusal(resealed(text, rows -> rows.replaceFirst("2025-01-03", "2031-01-03"))))
                .contains("Cannot restore events", "no partition");
        assertThat(cluster.stored(ALL)).isEqualTo(all);
    }

    private String refusal(String content) throws Exception {
        return commands.fails("restore", "big", Files.writeString(folder.resolve("edited"), content), "--replace");
    }

    /** Edits an export, and gives it the checksum that fits. */
    private static String resealed(String export, UnaryOperator<String> edit) {
        int trailer = export.lastIndexOf("{\"rows\"");
        String body = edit.apply(export.substring(0, trailer));
        return body
                + export.substring(trailer)
                        .replaceFirst(
                                "[0-9a-f]{64}",
                                Hashing.sha256().hashString(body, UTF_8).toString());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ALTER TABLE history RENAME what TO deed | ALTER TABLE history RENAME deed TO what | history has no column what
            ALTER TABLE history RENAME TO past      | ALTER TABLE past RENAME TO history      | rows of history, which is no table of group
            ALTER TABLE events ALTER amount TYPE real | ALTER TABLE events ALTER amount TYPE int | could change values exported as integer
            ALTER TABLE stars ADD n int NOT NULL DEFAULT 1; ALTER TABLE stars ALTER n DROP DEFAULT | ALTER TABLE stars DROP n | NOT NULL and has no default
            DELETE FROM plans WHERE code = 'rare'   | INSERT INTO plans VALUES ('rare')       | projects_plan_fkey fails for 3 rows
            ALTER TABLE projects ADD CONSTRAINT c CHECK (plan <> 'rare') | ALTER TABLE projects DROP CONSTRAINT c | violates check constraint
            """)
    void aSchemaThatNoLongerFitsIsNamed(String change, String undo, String cause) throws Exception {
        List<String> all = cluster.stored(ALL);
        Path file = export("zeta");
        commands.succeeds("erase", "zeta", "--yes");
        cluster.run(change);
        try {
            assertThat(commands.fails("restore", "zeta", file)).contains(cause);
            assertThat(cluster.rows("SELECT FROM " + THINGS + " WHERE \"Tenant\" = 'zeta'"))
                    .isEmpty();
        } finally {
            cluster.run(undo);
            commands.succeeds("restore", "zeta", file);
        }
        assertThat(cluster.stored(ALL)).isEqualTo(all);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"UNIQUE (tenant, project, what)", "EXCLUDE (tenant WITH =, project WITH =, lower(what) WITH =)"})
    void aDeferrableConstraintIsCheckedToo(String constraint) throws Exception {
        cluster.run(
                "INSERT INTO history VALUES ('twice', 1, 'a'), ('twice', 1, 'a'), ('twice', 1, NULL), ('twice', 1, NULL)");
        Path twice = export("twice");
        commands.succeeds("erase", "twice", "--yes");
        cluster.run("ALTER TABLE history ADD CONSTRAINT once " + constraint + " DEFERRABLE");
        try {
            assertThat(commands.fails("restore", "twice", twice)).contains("Constraint once fails for 2 rows");
            commands.succeeds("restore", "mid", export("mid"), "--replace");
        } finally {
            cluster.run("ALTER TABLE history DROP CONSTRAINT once");
        }
    }

    @Test
    void aWiderSchemaTakesAnExportAndSequencesCatchUp() throws Exception {
        Path file = export("mid");
        List<String> last = cluster.rows("SELECT last_value + 1 FROM projects_id_seq");
        cluster.run("""
                ALTER TABLE events ADD note text DEFAULT 'none', ALTER amount TYPE bigint;
                ALTER TABLE projects ALTER id RESTART""");
        try {
            commands.succeeds("restore", "mid", file, "--replace");
            assertThat(cluster.rows("SELECT count(*), sum(amount) FROM events WHERE tenant = 'mid' AND note = 'none'"))
                    .containsExactly("12|30");
            assertThat(cluster.rows("SELECT nextval('projects_id_seq')")).isEqualTo(last);
        } finally {
            cluster.run("ALTER TABLE events DROP note, ALTER amount TYPE int");
        }
        commands.succeeds("restore", "mid", file, "--replace");
        assertThat(cluster.rows("SELECT last_value FROM projects_id_seq")).isEqualTo(last);
    }

    @Test
    void noCascadeReachesAnotherTenantsRow() throws Exception {
        String id = cluster.rows("SELECT min(id) FROM projects WHERE tenant = 'acme'")
                .get(0);
        cluster.run("INSERT INTO stars SELECT 'admirer', 1, id FROM projects WHERE id = " + id);
        List<String> all = cluster.stored(ALL);
        assertThat(commands.fails("erase", "acme", "--yes")).contains("stars_starred_fkey", "1 row of stars");
        assertThat(cluster.stored(ALL)).isEqualTo(all);
        commands.succeeds("erase", "admirer", "--yes");
    }

    @Test
    void eraseWaitsForAnOpenTransactionAndTakesItsRows() throws Exception {
        try (Connection client = cluster.routed().connect()) {
            client.setAutoCommit(false);
            Jdbc.run(
                    client,
                    "INSERT INTO projects VALUES ('late', 1); INSERT INTO events VALUES ('late', 1, '2025-05-05')");
            Future<JsonNode> erased = Waiting.inBackground(() -> commands.json("erase", "late", "--yes"));
            Waiting.await(
                    "guarded clients",
                    () -> cluster.rows("SELECT quiet FROM shardwright.guard").contains("f"));
            assertThat(erased).isNotDone();
            client.commit();
            assertThat(total(erased.get())).isEqualTo(3);
        }
        assertThat(cluster.stored("= 'late'")).isEmpty();
    }

    @Test
    void globalIndexesForgetAnErasedTenantAndLearnARestoredOne() throws Exception {
        cluster.run("UPDATE posts SET body = author || '/' || id; INSERT INTO posts VALUES (99, 777, 'private')");
        console.succeeds("index create by_body posts body --unique");
        console.succeeds("index create by_id posts id --async");
        Path file = folder.resolve("99");
        try {
            assertThat(entriesOfAuthor99()).hasSize(2);
            commands.succeeds("export", 99, file, "--group", "author");
            commands.succeeds("erase", 99, "--yes", "--group", "author");
            assertThat(entriesOfAuthor99()).isEmpty();

            cluster.run("INSERT INTO posts VALUES (1, 777, 'private')");
            assertThat(commands.fails("restore", 99, file, "--group", "author")).contains("by_body");
            cluster.run("DELETE FROM posts WHERE id = 777 AND author = 1");
            commands.succeeds("restore", 99, file, "--group", "author");
            commands.succeeds("restore", 99, file, "--replace", "--group", "author");
            assertThat(entriesOfAuthor99()).hasSize(2);
            assertThat(cluster.rows("SELECT author FROM posts WHERE body = 'private'"))
                    .containsExactly("99");
            assertThat(cluster.nodes.problems()).isEmpty();
        } finally {
            console.succeeds("index drop by_body");
            console.succeeds("index drop by_id");
            cluster.run("DELETE FROM posts WHERE author = 99");
        }
    }

    @Test
    void theCacheForgetsAnErasedTenant() throws Exception {
        String read = "SELECT body FROM posts WHERE author = 98";
        cluster.run("INSERT INTO posts VALUES (98, 1, '')");
        console.succeeds("hot cache posts --staleness=60");
        try (Connection client = cluster.routed().connect()) {
            // Only the cache gives the old answer after a write that no router has seen.
            Waiting.await("a cached row", () -> {
                List<String> before = List.of();
                for (int round = 0; round < 200; round++) {
                    before = Jdbc.column(client, read);
                }
                cluster.nodes.onEveryNode("UPDATE posts SET body = body || 'x' WHERE author = 98");
                return Jdbc.column(client, read).equals(before);
            });
            commands.succeeds("erase", 98, "--yes", "--group", "author");
            assertThat(Jdbc.column(client, read)).isEmpty();
        } finally {
            console.succeeds("hot cache posts --off");
        }
    }

    private static List<String> entriesOfAuthor99() throws SQLException {
        List<String> entries = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            NodeLogin login = cluster.nodes.superuser(node);
            for (String id : Jdbc.rows(login, "SELECT id FROM shardwright.global_index")) {
                entries.addAll(
                        Jdbc.rows(login, "SELECT t1 FROM shardwright.index_" + id + " WHERE row_key = '[\"99\"]'"));
            }
        }
        return entries;
    }

    @Test
    void aSaltedTenantComesBackOnAllItsNodes() throws Exception {
        String query = "SELECT * FROM posts ORDER BY author, id";
        List<String> before = cluster.rows(query);
        Path file = folder.resolve("12");
        console.succeeds("hot salt 12 --group=author");
        commands.succeeds("export", 12, file, "--group", "author");
        assertThat(total(commands.json("erase", 12, "--yes", "--group", "author")))
                .isEqualTo(60);
        Path unsalted = Files.writeString(
                folder.resolve("without salt"),
                resealed(
                        Files.readString(file),
                        text -> text.replace("{\"name\":\"id\",\"type\":\"integer\"},", "")
                                .replaceAll("(?m)^12\t\\d+", "12")));
        cluster.run("ALTER TABLE posts ALTER id SET DEFAULT random() * 2e9");
        assertThat(commands.fails("restore", 12, unsalted, "--group", "author")).contains("Column id of posts decides");
        cluster.run("ALTER TABLE posts ALTER id DROP DEFAULT");
        commands.succeeds("restore", 12, file, "--group", "author");
        assertThat(cluster.rows(query)).isEqualTo(before);
        assertThat(commands.json("list", "--group", "author").at("/tenants/0/nodes"))
                .hasSize(3);
        assertThat(cluster.nodes.problems()).isEmpty();
        console.succeeds("hot unsalt 12 --group=author");
    }

    @Test
    void listsBySizeAndByLoad() throws Exception {
        JsonNode largest = commands.json("list", "--top", 1).path("tenants");
        assertThat(largest).hasSize(1);
        assertThat(largest.at("/0/tenant").asText()).isEqualTo("big");
        assertThat(largest.at("/0/rows").asInt())
                .isEqualTo(cluster.stored("= 'big'").size());
        assertThat(largest.at("/0/nodes").toString()).isEqualTo("[\"node1\",\"node2\",\"node3\"]");
        assertThat(commands.json("list", "--top", 3, "--group", "author").findValuesAsText("tenant"))
                .containsExactly("12", "11", "10");
        assertThat(commands.succeeds("list")).contains("o'b\\%s??");

        try (Traffic traffic = new Traffic()) {
            traffic.add(cluster::routed, (client, random) -> Jdbc.run(client, "SELECT FROM posts WHERE author = 2"));
            Waiting.await("the load of tenant 2", () -> {
                JsonNode busiest = commands.json("list", "--by", "load", "--group", "author")
                        .at("/tenants/0");
                return busiest.path("tenant").asText().equals("2")
                        && busiest.path("reads").asDouble() > 0;
            });
        }
    }

    /**
     * Each transaction of a writer moves money between two projects, mostly on two nodes, and adds a pair of events that
     * cancel out. So whatever is exported or left must add up to nothing. The neighbour's writes must all survive.
     */
    @Test
    void staysExactUnderWritesAndMoves() throws Exception {
        Path original = export("big");
        Path neighbour = export("mid");
        List<String> all = cluster.stored(ALL);
        List<String> bystanders = cluster.stored("NOT IN ('big', 'mid')");
        ShardMap start = cluster.accounts.map();
        AtomicBoolean stop = new AtomicBoolean();
        AtomicInteger moves = new AtomicInteger();
        CountDownLatch moving = new CountDownLatch(1);
        Future<?> mover = Waiting.inBackground(() -> {
            Random random = new Random(1);
            try (Maintenance maintenance = Maintenance.begin(cluster.nodes.cluster());
                    Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
                moving.countDown();
                while (!stop.get()) {
                    reshaper.reshape("account", start.reassign(shard -> "node" + random.nextInt(1, 4)), Pace.FULL);
                    moves.incrementAndGet();
                }
                return reshaper.reshape("account", start, Pace.FULL);
            } finally {
                moving.countDown();
            }
        });
        moving.await();

        AtomicLong deposits;
        Set<String> expected = Set.of("23503", "40P01");
        try (Traffic traffic = new Traffic(error -> expected.contains(error.getSQLState()))) {
            deposits = traffic.add(
                    cluster::routed,
                    (client, random) -> Jdbc.run(
                            client, "UPDATE projects SET balance = balance + 1 WHERE tenant = 'mid' AND project = 1"));
            List<AtomicLong> writers = List.of(
                    traffic.add(cluster::routed, TenantDataSuite::transfer),
                    traffic.add(cluster::routed, TenantDataSuite::transfer));
            for (int round = 0; round < Integer.getInteger("rounds", 3) || moves.get() < 2; round++) {
                assertThat(mover).isNotDone();
                traffic.awaitMore(2, writers);
                Path file = export("big");
                if (round % 2 == 0) {
                    commands.succeeds("erase", "big", "--yes");
                    assertThat(cluster.rows("SELECT count(*) FROM events WHERE tenant = 'big'"))
                            .containsExactly("0");
                    commands.succeeds("restore", "big", file);
                } else {
                    commands.succeeds("restore", "big", file, "--replace");
                }
                assertThat(cluster.rows("""
                                SELECT count(*), sum(balance), (SELECT sum(amount) FROM events WHERE tenant = 'big')
                                FROM projects WHERE tenant = 'big'""")).containsExactly("30|0|300");
            }
        } finally {
            stop.set(true);
            mover.get();
        }
        assertThat(cluster.rows("SELECT sum(balance) FROM projects WHERE tenant = 'mid'"))
                .containsExactly(deposits.toString());
        assertThat(cluster.stored("NOT IN ('big', 'mid')")).isEqualTo(bystanders);
        commands.succeeds("restore", "big", original, "--replace");
        commands.succeeds("restore", "mid", neighbour, "--replace");
        assertThat(cluster.stored(ALL)).isEqualTo(all);
    }

    private static void transfer(Connection client, Random random) throws SQLException {
        int from = random.nextInt(1, 16);
        int to = random.nextInt(16, 31);
        client.setAutoCommit(false);
        Jdbc.run(client, """
                INSERT INTO events (tenant, project, at, amount) VALUES ('big', %1$d, '2025-02-02', -5);
                UPDATE projects SET balance = balance - 5 WHERE tenant = 'big' AND project = %1$d;
                INSERT INTO events (tenant, project, at, amount) VALUES ('big', %2$d, '2024-02-02', 5);
                UPDATE projects SET balance = balance + 5 WHERE tenant = 'big' AND project = %2$d""".formatted(from, to));
        client.commit();
    }

    private Path export(String tenant) {
        Path file = folder.resolve("export" + exports++);
        commands.succeeds("export", tenant, file);
        return file;
    }

    private static int total(JsonNode report) {
        return report.findValues("rows").stream().mapToInt(JsonNode::asInt).sum();
    }
}
