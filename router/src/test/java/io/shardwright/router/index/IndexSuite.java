package io.shardwright.router.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Transcript.Reply;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.design.IndexDesign.Mode;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.testing.Accounts;
import io.shardwright.router.testing.IndexedCluster;
import io.shardwright.router.testing.RouterProcess;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Global indexes on four nodes. After each test, {@code verify} must find that they agree with their tables. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class IndexSuite {
    private static final long UNUSED_KEYS = 200_000;

    private static IndexedCluster cluster;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new IndexedCluster();
        cluster.execute(IndexedCluster.file("schema.sql"));
        cluster.nodes.apply(IndexedCluster.file("design.yaml"));
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void verify() {
        assertThat(cluster.nodes.problems()).isEmpty();
    }

    @Test
    @Order(1)
    void answersAsOnePostgresDoes() throws IOException, SQLException {
        Jdbc.execute(cluster.nodes.plain(), IndexedCluster.file("schema.sql"));
        SoftAssertions softly = new SoftAssertions();
        List<String> cases = List.of(IndexedCluster.file("cases.sql").split("(?m)^-- case: "));
        for (String text : cases.subList(1, cases.size())) {
            String name = text.lines().findFirst().orElseThrow();
            for (Protocol protocol : name.equals("reads") ? List.of(Protocol.values()) : List.of(Protocol.SIMPLE)) {
                String script = text.substring(name.length());
                List<Reply> expected = Transcript.of(cluster.nodes.plain(), protocol, script, false);
                List<Reply> actual = Transcript.of(cluster.routed(), protocol, script, false);
                for (int index = 0; index < expected.size(); index++) {
                    softly.assertThat(actual.get(index))
                            .as("%s, statement %d: %s", name, index + 1, expected.get(index))
                            .matches(expected.get(index)::matches);
                }
            }
        }
        softly.assertAll();
        assertThat(cluster.indexes("users"))
                .containsExactly(
                        "users_by_birth", "users_by_city", "users_by_score", "users_email_key", "users_live_nick");
        assertThat(cluster.indexes("posts")).containsExactly("posts_blog_slug_key");
        assertThat(cluster.nodes.apply(IndexedCluster.file("design.yaml")).changed())
                .isFalse();
    }

    @Test
    @Order(2)
    void reachesAtMostTwoNodes() throws SQLException {
        for (String sql : List.of(
                "SELECT id FROM users WHERE email = 'user60'",
                "SELECT id FROM users WHERE email = 'user61'",
                "SELECT count(*) FROM users u JOIN posts p ON p.user_id = u.id WHERE u.email = 'user62'",
                "SELECT id FROM users WHERE born BETWEEN '2000-03-05' AND '2000-03-05'",
                "UPDATE cards SET amount = 1 WHERE number = 70 RETURNING holder")) {
            cluster.assertReachesAtMostTwoNodes(sql, "users, posts, cards");
        }
    }

    /** It stages the moment when a commit has ended on the row's node, and is still prepared on the entry's. */
    @Test
    @Order(2)
    void aRowThatCanBeSeenIsFoundByItsIndex() throws Exception {
        String group = cluster.status("cards_number_key").group();
        // A statement that no row can match goes to the home node, so the row is elsewhere.
        long holder = keyOn("user", "node4");
        long number = keyOn(group, "node2");
        NodeLogin entries = cluster.nodes.superuser(1);
        TransactionId staged = TransactionId.create("staged", "node4");
        String prepare = "SET LOCAL ROLE postgres; "
                + staged.prepareSql("node2", AccessSet.of(group, List.of(KeyValue.of(number))), false);
        for (String sql : List.of(
                "SELECT holder FROM cards WHERE number = " + number,
                "SELECT holder FROM cards WHERE number = %d FOR UPDATE".formatted(number),
                "UPDATE cards SET amount = 1 WHERE number = %d RETURNING holder".formatted(number),
                "UPDATE cards SET amount = 1 WHERE number IN (%d, %d) RETURNING holder"
                        .formatted(number, keyOn(group, "node3")))) {
            Jdbc.execute(entries, """
                    BEGIN; INSERT INTO shardwright.index_%s VALUES (%d, '["%d"]', 1);
                    %s""".formatted(group.replaceAll(".*:", ""), number, holder, prepare));
            Future<List<String>> found;
            try {
                Jdbc.execute(
                        cluster.nodes.superuser(3),
                        "SET session_replication_role = replica; INSERT INTO cards VALUES (%d, %d)"
                                .formatted(holder, number));
                found = Waiting.inBackground(() -> cluster.rows(sql));
                String waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'advisory'";
                Waiting.await(
                        "an answer or a wait",
                        () -> found.isDone() || !Jdbc.rows(entries, waiting).isEmpty());
            } finally {
                Jdbc.execute(entries, staged.commitPreparedSql("node2"));
            }
            try {
                assertThat(found.get()).as(sql).containsExactly(String.valueOf(holder));
            } finally {
                cluster.execute("DELETE FROM cards WHERE holder = " + holder);
            }
        }
    }

    /** A card swaps between two kinds. The row and both its entries are on one node, so that commits in one phase. */
    @Test
    @Order(2)
    void aReadSeesACommitOfOneNodeWhole() throws Exception {
        long holder = keyOn("user", "node2");
        String group = cluster.status("cards_by_kind").group();
        Object[] kinds = Stream.iterate("swapped", kind -> kind + "!")
                .filter(kind -> cluster.nodeFor(group, KeyValue.of(kind)).equals("node2"))
                .limit(2)
                .toArray();
        cluster.execute("INSERT INTO cards VALUES (%d, NULL, '%s'), (%d, NULL, '%2$s')"
                .formatted(holder, kinds[0], keyOn("user", "node3")));
        String swap = "UPDATE cards SET kind = CASE kind WHEN '%1$s' THEN '%2$s' ELSE '%1$s' END WHERE holder = %3$d"
                .formatted(kinds[0], kinds[1], holder);
        String read =
                "SELECT (SELECT count(*) FROM cards WHERE kind = ?) + (SELECT count(*) FROM cards WHERE kind = ?)";
        try (Traffic traffic = new Traffic()) {
            traffic.awaitMore(
                    Integer.getInteger("rounds", 100),
                    List.of(
                            traffic.add(cluster::routed, (connection, random) -> Jdbc.run(connection, swap)),
                            traffic.add(
                                    cluster::routed,
                                    (connection, random) -> assertThat(Jdbc.column(connection, read, kinds))
                                            .containsExactly("2"))));
        } finally {
            cluster.execute("DELETE FROM cards WHERE holder >= " + UNUSED_KEYS);
        }
    }

    private static long keyOn(String group, String node) {
        return LongStream.iterate(UNUSED_KEYS, key -> key + 1)
                .filter(key -> cluster.nodeFor(group, KeyValue.of(key)).equals(node))
                .findFirst()
                .orElseThrow();
    }

    @Test
    @Order(3)
    void refusesWhatItCannotEnforce() throws SQLException {
        for (String sql : List.of(
                "ALTER TABLE users ADD UNIQUE (nick) DEFERRABLE",
                "ALTER TABLE users ADD pause interval UNIQUE",
                "CREATE UNIQUE INDEX ON visits_early (token)",
                "CREATE FUNCTION same(text) RETURNS text IMMUTABLE RETURN $1; CREATE UNIQUE INDEX ON users (same(email))",
                "BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE UNIQUE INDEX ON users (born)")) {
            assertFails("0A000", () -> cluster.execute(sql));
        }
        assertFails("0A000", () -> Jdbc.execute(cluster.nodes.node(1), "UPDATE users SET email = email || '!'"));
        assertFails("0A000", () -> Jdbc.execute(cluster.nodes.node(1), "TRUNCATE cards"));
        Jdbc.execute(cluster.nodes.node(1), "UPDATE cards SET amount = amount");

        assertFails(
                "23505",
                () -> cluster.execute("CREATE UNIQUE INDEX CONCURRENTLY twins ON users (born) NULLS NOT DISTINCT"));
        cluster.execute("DROP INDEX IF EXISTS twins");
        assertThatThrownBy(() ->
                        cluster.execute("INSERT INTO posts SELECT n, 9100, 3, 'slug3' FROM generate_series(7, 7) n"))
                .hasMessageContaining("unique constraint \"posts_blog_slug_key\"")
                .hasMessageContaining("Key (blog, slug)=(3, slug3) already exists.");
    }

    @Test
    @Order(4)
    void tellsARoleNothingThatItCouldNotRead() throws SQLException {
        cluster.execute("""
                CREATE ROLE clerk; GRANT clerk TO CURRENT_USER; GRANT SELECT, INSERT ON users TO clerk;
                ALTER TABLE users ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON users USING (id <= 10 OR id > 3000)""");
        String entries =
                "shardwright.index_" + cluster.status("users_email_key").group().replaceAll(".*:", "");
        try (Connection clerk = cluster.routed().connect()) {
            assertThat(Jdbc.column(clerk, "EXPLAIN (SHARDS) SELECT id FROM users WHERE email = 'user80'")
                            .get(0))
                    .endsWith("1 key");
            Jdbc.run(clerk, "SET ROLE clerk");
            for (String email : List.of("user80", "nobody")) {
                assertThat(Jdbc.column(clerk, "EXPLAIN (SHARDS) SELECT id FROM users WHERE email = '" + email + "'")
                                .get(0))
                        .endsWith("not for this role");
            }
            assertThat(Jdbc.column(clerk, "SELECT id FROM users WHERE email IN ('user8', 'user80')"))
                    .containsExactly("8");
            assertThatThrownBy(() -> Jdbc.run(clerk, "INSERT INTO users (id, email) VALUES (3001, 'user80')"))
                    .hasMessageContaining("users_email_key")
                    .hasMessageNotContaining("(email)=");
            assertFails("42501", () -> Jdbc.run(clerk, "SELECT FROM " + entries));
            assertFails("42501", () -> Jdbc.run(clerk, "SELECT FROM cards WHERE number = 1"));
        } finally {
            cluster.execute("DROP POLICY few ON users; ALTER TABLE users DISABLE ROW LEVEL SECURITY");
        }
    }

    /** An entry that the worker could not write would hold up all others of its node, for ever. */
    @Test
    @Order(5)
    void anAsynchronousIndexRefusesARowWhoseEntryMayNotFit() throws Exception {
        cluster.execute("ALTER TABLE cards ADD note text");
        cluster.create("cards_by_note", "cards", Mode.ASYNC, false, "note");
        String insert = "INSERT INTO cards (holder, note) SELECT 1, left(string_agg(md5(n::text), ''), %d)"
                + " FROM generate_series(1, 100) n";
        // A node's own index takes up to 2,692 bytes.
        assertFails("54000", () -> cluster.execute(insert.formatted(2_690)));
        cluster.execute(insert.formatted(1_990));
        Waiting.await("an empty backlog", () -> cluster.status("cards_by_note").backlog() == 0);
        cluster.execute("ALTER TABLE cards DROP note");
    }

    @Test
    @Order(6)
    void verifyFindsADamagedIndexAndARebuildMendsIt() throws SQLException {
        Jdbc.execute(
                cluster.nodes.superuser(2),
                "SET session_replication_role = replica; UPDATE cards SET number = number + 50000");
        assertThat(cluster.nodes.problems()).singleElement().asString().contains("index rebuild cards_number_key");
        Indexes.rebuild(cluster.nodes.cluster(), "cards_number_key", Progress.NONE);
    }

    /**
     * A card passes from holder to holder, and so from node to node, while its readers must always find it once. Others
     * compete for a few numbers through two routers. Meanwhile indexes are built, rows and entries move, and one router
     * is killed.
     */
    @Test
    @Order(7)
    void staysRightUnderWritesMovesAndAKilledRouter() throws Exception {
        cluster.execute("INSERT INTO cards VALUES (1, 99999, 'passed', 5), (2, NULL, 'passed', -5)");
        AtomicLong duplicates = new AtomicLong();
        try (RouterProcess other = new RouterProcess(cluster.nodes);
                Traffic traffic =
                        new Traffic(error -> Accounts.isOutage(error) || "40P01".equals(error.getSQLState()))) {
            List<AtomicLong> clients = new ArrayList<>();
            clients.add(traffic.add(cluster::routed, (connection, random) -> {
                int amount = random.nextInt(100);
                Jdbc.run(connection, "BEGIN");
                assertThat(Jdbc.column(connection, "DELETE FROM cards WHERE kind = 'passed' RETURNING 1"))
                        .hasSize(2);
                Jdbc.run(
                        connection,
                        "INSERT INTO cards VALUES (%d, 99999, 'passed', %d), (%d, NULL, 'passed', %d)"
                                .formatted(random.nextInt(100), amount, random.nextInt(100), -amount));
                Jdbc.run(connection, "COMMIT");
            }));
            clients.add(traffic.add(cluster::routed, (connection, random) -> {
                assertThat(Jdbc.column(connection, "SELECT kind FROM cards WHERE number = ?", 99999))
                        .containsExactly("passed");
                assertThat(Jdbc.column(
                                connection, "SELECT count(*) || ' ' || sum(amount) FROM cards WHERE kind = 'passed'"))
                        .containsExactly("2 0");
            }));
            for (NodeLogin first : List.of(cluster.routed(), other.login())) {
                boolean killed = !first.equals(cluster.routed());
                clients.add(traffic.add(killed ? other::login : cluster::routed, (connection, random) -> {
                    int number = 90_000 + random.nextInt(4);
                    try {
                        Jdbc.run(
                                connection,
                                random.nextBoolean()
                                        ? "INSERT INTO cards VALUES (%d, %d, 'raced', %d)"
                                                .formatted(random.nextInt(100), number, number)
                                        : "DELETE FROM cards WHERE number = " + number);
                    } catch (SQLException e) {
                        if (!"23505".equals(e.getSQLState())) {
                            throw e;
                        }
                        duplicates.incrementAndGet();
                    }
                    assertThat(Jdbc.column(connection, "SELECT number FROM cards GROUP BY 1 HAVING count(number) > 1"))
                            .isEmpty();
                }));
            }
            traffic.awaitMore(5, clients);
            cluster.create("cards_by_amount", "cards", Mode.ASYNC, false, "amount");
            Indexes.rebuild(cluster.nodes.cluster(), "cards_number_key", Progress.NONE);
            cluster.execute("CREATE UNIQUE INDEX cards_once ON cards (number, amount)");
            traffic.awaitMore(5, clients);
            other.kill();
            other.start();
            for (String group :
                    List.of("user", cluster.status("cards_number_key").group())) {
                Reshapes reshapes = new Reshapes(cluster.nodes, group);
                ShardMap map = reshapes.map();
                reshapes.to(map.reassign(shard -> shard.node().equals("node2") ? "node3" : shard.node()));
                traffic.awaitMore(Integer.getInteger("rounds", 10), clients);
            }
        }
        assertThat(duplicates).hasPositiveValue();
        Waiting.await(
                "an empty backlog", () -> cluster.status("cards_by_amount").backlog() == 0);
    }

    @Test
    @Order(8)
    void followsNodesThatComeAndGoAndANewShardKey() throws IOException, SQLException {
        cluster.execute("DROP TABLE visits, posts; ALTER TABLE users DROP born, DROP score, DROP nick");
        cluster.nodes.addNode();
        cluster.nodes.drain("node4");
        assertThat(cluster.status("users_email_key").entries().get("node5")).isPositive();
        assertThat(cluster.nodes.problems()).isEmpty();
        assertFails("23505", () -> cluster.execute("INSERT INTO users (id, email) VALUES (4000, 'user90')"));

        Apply.rekey(
                cluster.nodes.cluster(),
                DesignFile.parse(
                        "groups: {user: {shards: 4, tables: {users: {email: hashed}}}}\nreference: [cities, cards]"),
                Progress.NONE);
        assertThat(cluster.indexes("users")).containsExactly("users_by_city", "users_pkey");
        assertThat(cluster.indexes("cards")).isEmpty();
        assertFails("23505", () -> cluster.execute("INSERT INTO users (id, email) VALUES (90, 'other')"));
        assertThat(cluster.rows("SELECT email FROM users WHERE id = 90")).containsExactly("user90");
    }
}
