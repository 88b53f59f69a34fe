package io.shardwright.app.command.cluster;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.router.testing.TenantsCluster.as;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.inspect.RunningDesign;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.move.ChildJoining;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.router.Router;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** The commands of a cluster, on child tables. Each test goes on from the cluster that the one before has left. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ChildTablesSuite {
    /** Comments have no foreign key, and six have no parent. Files have code, partitions and a link of two columns. */
    private static final String SCHEMA = """
            CREATE TABLE projects (id serial PRIMARY KEY, org int NOT NULL);
            CREATE TABLE tasks (id serial PRIMARY KEY, project int NOT NULL REFERENCES projects, token text UNIQUE);
            CREATE TABLE comments (id serial PRIMARY KEY, task int, body text);
            CREATE TABLE releases (project int REFERENCES projects, "Tag" text, PRIMARY KEY (project, "Tag"));
            CREATE FUNCTION is_size(int) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN $1 >= 0;
            CREATE TABLE files (project int, "Tag" text, size int CHECK (is_size(size)),
                FOREIGN KEY (project, "Tag") REFERENCES releases) PARTITION BY RANGE (size);
            CREATE TABLE small_files PARTITION OF files FOR VALUES FROM (0) TO (2);
            CREATE TABLE large_files PARTITION OF files DEFAULT;
            INSERT INTO projects (org) SELECT n % 30 FROM generate_series(1, 60) n;
            INSERT INTO tasks (project, token) SELECT 1 + n % 60, 't' || n FROM generate_series(0, 599) n;
            INSERT INTO comments (task, body) SELECT 1 + n % 600, repeat('x', 90) FROM generate_series(0, 2399) n;
            INSERT INTO comments (task) VALUES (NULL), (NULL), (NULL), (-1), (-1), (-2);
            INSERT INTO releases SELECT id, 'it''s ' || n FROM projects, generate_series(1, 2) n;
            INSERT INTO files SELECT releases.*, n FROM releases, generate_series(1, 2) n""";

    private static final String DESIGN = """
            groups:
              org:
                shards: 6
                tables:
                  comments: {parent: tasks, by: [task]}
                  files: {parent: releases}
                  projects: {org: hashed}
                  releases: {parent: projects}
                  tasks: {parent: projects}
            """;

    private static final String LATE = """
                  votes: {parent: comments, by: [comment]}
                  reasons: {parent: votes}
                  badges: {parent: projects, by: [project]}
            """;

    private static final List<String> TABLES = List.of("projects", "tasks", "comments", "releases", "files");

    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin client;
    private static Console console;
    private static Reshapes orgs;

    @TempDir
    Path directory;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        client = nodes.user(router.port());
        console = new Console(nodes.folder());
        orgs = new Reshapes(nodes, "org");
        execute(client, SCHEMA);
    }

    @AfterEach
    void verify() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    @Test
    @Order(1)
    void applySpreadsEachRowWithItsAncestors() throws Exception {
        List<String> before = stored();
        nodes.apply(DESIGN);

        assertThat(stored()).isEqualTo(before);
        for (int node = 0; node < 3; node++) {
            assertThat(rows(nodes.node(node), "SELECT count(*) > 0 FROM files")).containsExactly("t");
            assertThat(rows(
                            nodes.node(node),
                            "SELECT FROM comments WHERE NOT EXISTS (SELECT FROM tasks WHERE id = task)"))
                    .hasSize(node == nodeOf(KeyValue.NULL) ? 6 : 0);
        }
        assertThat(console.succeeds("status")).containsPattern("comments +with tasks");
        assertThat(console.succeeds("rebalance --tolerance 1 --yes")).contains("node2");
        assertThat(stored()).isEqualTo(before);
        assertThat(nodes.apply(DESIGN).changed()).isFalse();
        assertThatThrownBy(() -> nodes.apply(DESIGN.replace("by: [task]", "by: [id]")))
                .hasMessageContaining("comments is placed with tasks (id) by (task)");
    }

    @Test
    @Order(2)
    void aLinkFollowsRenamesAndOutlivesItsConstraint() throws Exception {
        execute(client, """
                ALTER TABLE tasks DROP CONSTRAINT tasks_project_fkey;
                ALTER TABLE tasks RENAME project TO plan; ALTER TABLE projects RENAME TO plans""");
        assertThat(DesignFile.write(RunningDesign.read(nodes.cluster()).orElseThrow()))
                .containsPattern("tasks:\\s+parent: plans\\s+by: \\[plan]");
        assertThat(nodes.problems()).isEmpty();
        execute(client, "ALTER TABLE tasks RENAME plan TO project; ALTER TABLE plans RENAME TO projects");
        assertThat(nodes.apply(DESIGN).changed()).isFalse();
        execute(client, "ALTER TABLE tasks ADD FOREIGN KEY (project) REFERENCES projects");
    }

    @Test
    @Order(3)
    void verifyFindsRowsThatAreNotWithTheirParents() throws Exception {
        int ofNull = nodeOf(KeyValue.NULL);
        int other = (ofNull + 1) % 3;
        String theirs = rows(nodes.node(other), "SELECT min(id) FROM tasks").get(0);
        silently(ofNull, "INSERT INTO comments VALUES (-1, " + theirs + ")");
        silently(other, "INSERT INTO comments VALUES (-2, NULL)");

        assertThat(nodes.problems())
                .containsExactlyInAnyOrder(
                        "node%d holds 1 row of comments that it does not own.".formatted(other + 1),
                        "node%d holds rows of comments whose parent in tasks is on node%d, as for (task) = (%s)."
                                .formatted(ofNull + 1, other + 1, theirs));
        silently(ofNull, "DELETE FROM comments WHERE id < 0");
        silently(other, "DELETE FROM comments WHERE id < 0");
    }

    @Test
    @Order(4)
    void aTenantHasTheRowsThatHangOnItsOwn() throws Exception {
        List<String> before = stored();
        Path export = directory.resolve("7.export");
        assertThat(console.json("tenant list --top 1").findValue("rows").asInt())
                .isEqualTo(2 + 20 + 80 + 4 + 8);

        console.succeeds("tenant export 7", export);
        console.succeeds("tenant erase 7 --yes");
        assertThat(stored()).hasSize(before.size() - 114);
        assertThat(nodes.problems()).isEmpty();

        silently(nodeOf(KeyValue.NULL), "INSERT INTO comments VALUES (-1, 7)");
        assertThat(console.fails("tenant restore 7", export)).contains("comments has rows that have lost their parent");
        silently(nodeOf(KeyValue.NULL), "DELETE FROM comments WHERE id = -1");

        console.succeeds("tenant restore 7", export);
        console.succeeds("tenant restore --replace 7", export);
        assertThat(stored()).isEqualTo(before);
        assertFails("23505", () -> execute(client, "INSERT INTO tasks (project, token) VALUES (1, 't6')"));
    }

    @Test
    @Order(5)
    void aDumpOfTheDataGoesBackInThoughChildrenComeFirst() throws Exception {
        List<String> before = stored();
        Path dump = directory.resolve("data.sql");
        String url = client.address().url();
        try (Programs programs = new Programs(directory)) {
            programs.environment().put("PGPASSWORD", client.password());
            assertThat(programs.program(Programs.postgres17("pg_dump"), "--schema-only", url)
                            .succeeds())
                    .contains("CREATE TABLE public.comments")
                    .doesNotContain("shardwright");
            programs.program(
                            Programs.postgres17("pg_dump"), "--data-only", "-tcomments", "-ttasks", "--file", dump, url)
                    .succeeds();
            execute(client, "TRUNCATE comments, tasks");
            programs.program(Programs.postgres17("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, url)
                    .succeeds();
        }
        assertThat(stored()).isEqualTo(before);
    }

    @Test
    @Order(6)
    void aBoundRoleReachesOnlyItsTenantsChildrenAlsoOnANewNode() throws Exception {
        execute(client, """
                CREATE ROLE seven LOGIN PASSWORD 'secret'; CREATE ROLE staff LOGIN PASSWORD 'secret';
                GRANT SELECT, INSERT, UPDATE ON comments, files, small_files TO seven, staff""");
        console.succeeds("tenant bind 7 seven");
        NodeLogin seven = as("seven", client);
        String counts = "SELECT count(*) FROM comments UNION ALL SELECT count(*) FROM small_files ORDER BY 1";
        assertThat(rows(seven, counts)).containsExactly("4", "80");
        assertThat(rows(as("staff", client), counts)).containsExactly("120", "2406");
        execute(seven, "INSERT INTO comments VALUES (-1, 7)");
        assertFails("42501", () -> execute(seven, "INSERT INTO comments VALUES (-2, 8)"));
        assertFails("42501", () -> execute(seven, "UPDATE comments SET task = 8 WHERE id = -1"));
        execute(client, "DELETE FROM comments WHERE id = -1; ALTER TABLE projects RENAME org TO firm");
        assertThat(rows(seven, counts)).containsExactly("4", "80");
        execute(client, "ALTER TABLE projects RENAME firm TO org");

        nodes.addNode();
        console.succeeds("tenant isolate 7 --node node4");
        assertThat(rows(nodes.node(3), counts)).containsExactly("4", "80");
        assertThat(rows(seven, counts)).containsExactly("4", "80");
        assertThat(nodes.problems()).isEmpty();
        console.succeeds("tenant isolate 7 --undo");
        console.succeeds("tenant unbind 7 seven");
        assertThat(rows(nodes.node(3), "SELECT FROM pg_proc WHERE proname ^@ 'tenant_test_'"))
                .isEmpty();
    }

    @Test
    @Order(7)
    void clientsMissNoRowWhileShardsMoveAndChildTablesJoin() throws Exception {
        execute(client, """
                CREATE TABLE votes (id serial PRIMARY KEY, comment int, ballot text UNIQUE);
                CREATE TABLE reasons (vote int REFERENCES votes);
                INSERT INTO votes (comment, ballot) SELECT nullif(n, 0), 'b' || n FROM generate_series(-1, 198) n;
                INSERT INTO reasons SELECT id FROM votes;
                CREATE TABLE badges AS SELECT 61 AS project""");
        AtomicLong added;
        Set<String> retried = Set.of("40001", "40P01");
        try (Traffic traffic = new Traffic(error -> retried.contains(error.getSQLState()))) {
            added = traffic.add(() -> client, (connection, random) -> {
                String task = column(
                                connection,
                                "INSERT INTO tasks (project) VALUES (?) RETURNING id",
                                1 + random.nextInt(60))
                        .get(0);
                Jdbc.run(connection, "INSERT INTO comments (task, body) VALUES (" + task + ", 'new')");
                if (random.nextBoolean()) {
                    Jdbc.run(connection, "DELETE FROM tasks WHERE id = " + task);
                }
            });
            List<AtomicLong> clients = List.of(
                    added,
                    traffic.add(
                            () -> client,
                            (connection, random) -> Jdbc.run(
                                    connection,
                                    "UPDATE projects SET org = %d WHERE id = %d"
                                            .formatted(random.nextInt(30), 1 + random.nextInt(60)))),
                    traffic.add(
                            () -> client,
                            (connection, random) -> assertThat(column(
                                            connection,
                                            "SELECT id FROM comments WHERE task = ?",
                                            1 + random.nextInt(600)))
                                    .hasSize(4)),
                    traffic.add(
                            () -> client,
                            (connection, random) ->
                                    assertThat(column(connection, """
                                            SELECT count(*) FROM reasons JOIN votes v ON v.id = vote
                                            JOIN comments c ON c.id = comment JOIN tasks t ON t.id = task""")).containsExactly("198")));
            traffic.awaitMore(3, clients);
            nodes.apply(DESIGN + LATE);
            traffic.awaitMore(3, clients);
            orgs.to(orgs.map().reassign(shard -> shard.node().equals("node2") ? "node3" : "node2"));
            traffic.awaitMore(3, clients);
        }
        assertThat(rows(client, "SELECT FROM comments WHERE body = 'new'"))
                .hasSizeGreaterThanOrEqualTo((int) added.get());
        assertThat(rows(client, "SELECT FROM reasons")).hasSize(200);
        assertThat(rows(nodes.node(0), "SELECT FROM votes")).isEmpty();
        assertFails("23505", () -> execute(client, "INSERT INTO votes (comment, ballot) VALUES (1, 'b0')"));

        int apart = IntStream.range(0, 30)
                .filter(org -> nodeOf(KeyValue.of(org)) != nodeOf(KeyValue.NULL))
                .findFirst()
                .orElseThrow();
        assertThat(rows(client, "INSERT INTO projects (org) VALUES (" + apart + ") RETURNING id"))
                .containsExactly("61");
        assertThat(rows(nodes.node(nodeOf(KeyValue.of(apart))), "TABLE badges")).containsExactly("61");
    }

    @Test
    @Order(8)
    void aLargeChildJoinsByRekeyingAndTheHomeRolePassesOn() throws Exception {
        execute(client, """
                CREATE TABLE views (project int);
                INSERT INTO views SELECT 1 + n %% 60 FROM generate_series(0, %d) n""".formatted(ChildJoining.MOST_ROWS));
        String design = DESIGN + LATE + "      views: {parent: projects, by: [project]}";
        List<String> before = stored();
        assertThatThrownBy(() -> nodes.apply(design)).hasMessageContaining("--rekey");
        Apply.rekey(nodes.cluster(), DesignFile.parse(design), Progress.NONE);
        nodes.drain("node1");

        assertThat(stored()).isEqualTo(before);
        assertThat(rows(client, "SELECT count(*) FROM views JOIN projects ON id = project"))
                .containsExactly(String.valueOf(ChildJoining.MOST_ROWS + 1));
        assertThat(rows(nodes.node(1), "SELECT count(*) > 0 FROM views")).containsExactly("t");
    }

    private static int nodeOf(KeyValue org) {
        Group group = nodes.cluster().refresh().groups().get("org");
        return nodes.cluster().state().nodeNames().indexOf(group.nodeFor(List.of(org)));
    }

    private static void silently(int node, String sql) throws SQLException {
        execute(nodes.superuser(node), "SET session_replication_role = replica; " + sql);
    }

    /** Every row as text, read from the nodes themselves. */
    private static List<String> stored() throws SQLException {
        List<String> all = new ArrayList<>();
        for (int node = 0; node < nodes.cluster().refresh().nodes().size(); node++) {
            for (String table : TABLES) {
                all.addAll(rows(nodes.node(node), "SELECT tableoid::regclass || ' ' || t FROM " + table + " t"));
            }
        }
        Collections.sort(all);
        return all;
    }
}
