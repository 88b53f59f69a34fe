package io.shardwright.app.command.rebalance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.local.LocalCatalog;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.CatalogRebuild;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.Router;
import java.io.StringReader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Salting, isolating and pinning from the command line, as one story on one cluster of four nodes. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DirectivesSuite {
    private static final String SCHEMA = """
            CREATE TABLE users (user_id bigint PRIMARY KEY, name text);
            CREATE TABLE posts (user_id bigint, post_id bigserial, slug text, body text, PRIMARY KEY (user_id, post_id));
            CREATE TABLE likes (user_id bigint, post_id bigint, fan int, PRIMARY KEY (user_id, post_id, fan),
                FOREIGN KEY (user_id, post_id) REFERENCES posts ON DELETE CASCADE);
            CREATE TABLE views (user_id bigint, post_id int, at int);
            CREATE TABLE orders (tenant text, id int, code int, PRIMARY KEY (tenant, id));
            CREATE FUNCTION post_count(id bigint) RETURNS bigint LANGUAGE plpgsql STABLE
                AS 'BEGIN RETURN (SELECT count(*) FROM public.posts WHERE user_id = id); END';
            INSERT INTO users SELECT i, 'user ' || i FROM generate_series(1, 200) i;
            INSERT INTO posts (user_id, body) SELECT CASE WHEN i % 4 = 0 THEN 7 ELSE 1 + i % 200 END, 'old' FROM generate_series(1, 1200) i;
            INSERT INTO likes SELECT user_id, post_id, 1 FROM posts;
            INSERT INTO orders SELECT CASE WHEN i % 3 = 0 THEN 'giant' ELSE chr(97 + i % 26) || 'co' END, i, i FROM generate_series(1, 1500) i""";
    private static final String DESIGN = """
            groups:
              user:
                salt: SALT
                tables:
                  users: {user_id: hashed}
                  posts: {user_id: hashed}
                  likes: {user_id: hashed}
                  views: {user_id: hashed}
              shop:
                tables:
                  orders: {tenant: 1, id: 1}
            functions:
              post_count: {group: user, argument: id}
            """;

    private static TestCluster cluster;
    private static Router router;
    private static Console console;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(4);
        router = Router.start(cluster.cluster(), Loopback.address(0));
        console = new Console(cluster.folder());
        run(SCHEMA);
        apply("[]");
    }

    @AfterAll
    static void stop() {
        router.close();
        cluster.close();
    }

    private static List<String> apply(String salt) {
        return cluster.apply(DESIGN.replace("SALT", salt)).notes();
    }

    private static void run(String sql) throws SQLException {
        Jdbc.execute(cluster.user(router.port()), sql);
    }

    private static String ask(String sql) throws SQLException {
        return String.join("\n", Jdbc.rows(cluster.user(router.port()), sql));
    }

    private static void refused(String sql, String cause) {
        assertThatThrownBy(() -> run(sql))
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("0A000"))
                .hasMessageContaining(cause);
    }

    /** The nodes that have such rows, with how many. */
    private static Map<String, Long> holders(String rows) throws SQLException {
        Map<String, Long> counts = new TreeMap<>();
        List<String> nodes = cluster.cluster().refresh().nodeNames();
        for (int node = 0; node < nodes.size(); node++) {
            counts.put(
                    nodes.get(node),
                    Long.valueOf(Jdbc.rows(cluster.node(node), "SELECT count(*) FROM " + rows)
                            .get(0)));
        }
        counts.values().removeIf(count -> count == 0);
        return counts;
    }

    @Test
    @Order(1)
    void saltComesByApplyAndMustBeInEveryKey() throws Exception {
        assertThat(console.fails("hot salt 7 --group user")).contains("One hot row cannot be salted");
        assertThatThrownBy(() -> apply("[nothing]")).hasMessageContaining("No table of group user has the salt");
        assertThatThrownBy(() -> apply("[user_id]")).hasMessageContaining("Name each column once");

        assertThat(apply("[body]")).anyMatch(note -> note.contains("No key of group user can be salted yet"));
        assertThat(console.fails("hot salt 7 --group user")).contains("The primary key on");

        assertThat(apply("[post_id]")).noneMatch(note -> note.contains("can be salted"));
        assertThat(cluster.apply(DESIGN.replace("SALT", "[post_id]")).changed()).isFalse();
        refused("ALTER TABLE views DROP post_id", "is in the salt");
        assertThat(ask("EXPLAIN (SHARDS) SELECT count(*) FROM users JOIN posts USING (user_id) GROUP BY user_id"))
                .doesNotContain("{1}");
    }

    @Test
    @Order(2)
    void saltingUnderTrafficSpreadsInsertsAndLosesNone() throws Exception {
        assertThat(whileInserting("hot salt 7 --group user")).isPositive();
        assertThat(console.succeeds("hot salt 7 --group user")).contains("Nothing to do");

        try (Connection connection = cluster.user(router.port()).connect();
                PreparedStatement insert =
                        connection.prepareStatement("INSERT INTO posts (user_id, body) VALUES (?, 'new')")) {
            connection.setAutoCommit(false);
            for (int row = 0; row < 1_000; row++) {
                insert.setLong(1, row % 10 == 0 ? 8 + row / 10 : 7);
                insert.execute();
            }
            connection.commit();
        }
        Map<String, Long> inserts = holders("posts WHERE body = 'new'");
        System.out.println("Of 1,000 inserts, 900 of them on one salted key: " + inserts);
        assertThat(inserts)
                .hasSize(4)
                .allSatisfy((node, count) -> assertThat(count).isLessThanOrEqualTo(350));
        assertThat(holders("users WHERE user_id = 7")).hasSize(1);
        assertThat(cluster.problems()).isEmpty();
    }

    /** Runs a command while a client adds posts of key 7 and must always count all of them. Gives how many it added. */
    private static long whileInserting(String command) throws Exception {
        long added = 0;
        try (Connection connection = cluster.user(router.port()).connect();
                Statement statement = connection.createStatement()) {
            long before = Long.parseLong(ask("SELECT count(*) FROM posts WHERE user_id = 7"));
            CompletableFuture<String> running = CompletableFuture.supplyAsync(() -> console.succeeds(command));
            while (!running.isDone()) {
                statement.execute("INSERT INTO posts (user_id, post_id, body) VALUES (7, "
                        + (1_000_000 + before + added++) + ", 'live')");
                try (ResultSet counts =
                        statement.executeQuery("SELECT count(*) FROM posts WHERE user_id IN (7, 0) GROUP BY user_id")) {
                    assertThat(counts.next()).isTrue();
                    assertThat(counts.getLong(1)).isEqualTo(before + added);
                }
                Thread.sleep(10);
            }
            running.get();
        }
        return added;
    }

    @Test
    @Order(3)
    void aSaltedKeyKeepsItsConstraintsAndOtherKeysTheirNode() throws Exception {
        assertThat(ask("EXPLAIN (SHARDS) SELECT * FROM users JOIN posts USING (user_id) WHERE user_id = 9"))
                .containsPattern("leads to node\\d(;|$)");
        assertThat(ask("EXPLAIN (SHARDS) SELECT * FROM posts WHERE user_id = 7 AND post_id = 4"))
                .containsPattern("leads to node\\d$");
        assertThat(
                        ask(
                                "SELECT count(*) FROM users JOIN posts USING (user_id) JOIN likes USING (user_id, post_id) WHERE user_id = 7"))
                .isEqualTo("306");

        assertThatThrownBy(() -> run("INSERT INTO posts VALUES (7, 4)")).hasMessageContaining("duplicate key");
        assertThatThrownBy(() -> run("INSERT INTO likes VALUES (7, 5, 1)")).hasMessageContaining("foreign key");
        run(
                "INSERT INTO posts (user_id, post_id) SELECT 7, 4 * i FROM generate_series(1, 20) i ON CONFLICT (user_id, post_id) DO UPDATE SET body = 'met'");
        run("DELETE FROM posts WHERE user_id = 7 AND body = 'met'");
        assertThat(ask("SELECT count(*) FROM likes WHERE user_id = 7")).isEqualTo("286");

        try (Connection connection = cluster.user(router.port()).connect()) {
            String rows = IntStream.range(0, 100)
                    .mapToObj(i -> "7\t" + i + "\t" + i + "\n")
                    .collect(Collectors.joining());
            CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
            copy.copyIn("COPY views FROM STDIN", new StringReader(rows));
            run("DELETE FROM users WHERE user_id = 7");
            copy.copyIn("COPY users FROM STDIN", new StringReader("7\tstar\n201\tnew\n"));
        }
        assertThat(holders("views")).hasSize(4);
        run("UPDATE views SET post_id = 1 WHERE user_id = 7");
        assertThat(holders("views").values()).containsExactly(100L);
        assertThatThrownBy(() -> run("UPDATE posts SET post_id = -post_id WHERE user_id = 7"))
                .hasMessageContaining("violates foreign key constraint");

        assertThat(ask("SELECT post_count(9) = count(*) FROM posts WHERE user_id = 9"))
                .isEqualTo("t");
        assertThat(ask("SELECT post_count(7)")).isEqualTo(ask("SELECT count(*) FROM posts WHERE user_id = 7"));
        assertThat(ask("SELECT sum(post_count(user_id)) FROM users"))
                .isEqualTo(ask("SELECT count(*) FROM posts JOIN users USING (user_id)"));
        refused("CREATE UNIQUE INDEX ON posts (user_id, slug)", "lacks the salt");
        run("ALTER TABLE posts ADD CONSTRAINT authored FOREIGN KEY (user_id) REFERENCES users");
        assertThatThrownBy(() -> run("DELETE FROM users WHERE user_id = 7")).hasMessageContaining("authored");
        run("ALTER TABLE posts DROP CONSTRAINT authored");
        assertThatThrownBy(() -> apply("[]")).hasMessageContaining("has a salted key");
        assertThat(cluster.problems()).isEmpty();
    }

    @Test
    @Order(4)
    void aUniqueKeyWithAGlobalIndexNeedsNoSalt() throws Exception {
        run("CREATE UNIQUE INDEX ON posts (slug)");
        run("INSERT INTO posts (user_id, slug) VALUES (7, 'once')");
        for (int attempt = 0; attempt < 8; attempt++) {
            assertThatThrownBy(() -> run("INSERT INTO posts (user_id, slug) VALUES (7, 'once')"))
                    .hasMessageContaining("duplicate key");
        }
        assertThat(ask("SELECT user_id FROM posts WHERE slug = 'once'")).isEqualTo("7");
    }

    @Test
    @Order(5)
    void pinsHoldAgainstEveryCommand() throws Exception {
        assertThat(console.fails("tenant pin 7 --zone eu --group user")).contains("No node is in zone eu");
        console.succeeds("node zone node2 eu cell-1");
        console.succeeds("node zone node3 eu");
        assertThat(console.succeeds("tenant pin 7 --zone eu --group user")).contains("Global index", "out of zone eu");
        assertThat(holders("posts WHERE user_id = 7")).containsOnlyKeys("node2", "node3");
        console.succeeds("tenant pin --from u --zone cell-1 --group shop");
        assertThat(holders("orders WHERE tenant >= 'u'")).containsOnlyKeys("node2");

        ShardMap shop = cluster.cluster().refresh().groups().get("shop").map();
        int last = shop.shards().get(shop.shards().size() - 1).id();
        assertThat(console.fails("shard move " + last + " node1 --group shop")).contains("pinned to zone cell-1");
        assertThat(console.fails("node drain node2")).contains("no node of that zone");
        assertThat(console.fails("node zone node2 eu")).contains("would break a pin");
        assertThat(console.fails("tenant pin --from 1 --zone eu --group user")).contains("hashed");
        assertThat(console.fails("tenant isolate zco --node node4 --group shop"))
                .contains("not in that zone");
        assertThatThrownBy(() -> Apply.rekey(
                        cluster.cluster(),
                        DesignFile.parse(DESIGN.replace("SALT", "[post_id]").replace("tenant: 1", "tenant: hashed")),
                        Progress.NONE))
                .hasMessageContaining("pinned to zone cell-1");
        assertThat(console.succeeds("verify")).contains("(2 pins)", "Warning: Global index");
        run("DROP INDEX posts_slug_idx");
    }

    @Test
    @Order(6)
    void aTenantKeepsItsOwnNodeThroughRebalanceAndApply() throws Exception {
        console.succeeds("tenant isolate giant --node any --group shop");
        console.succeeds("rebalance --yes");
        apply("[post_id]");

        assertThat(holders("orders WHERE tenant = 'giant'")).containsOnlyKeys("node4");
        assertThat(holders("orders WHERE tenant <> 'giant'")).doesNotContainKey("node4");
        assertThat(holders("posts")).doesNotContainKey("node4");
        assertThat(holders("posts WHERE user_id = 7")).containsOnlyKeys("node2", "node3");
        assertThat(console.fails("node drain node4")).contains("giant is isolated on node4");
        assertThat(console.fails("tenant spread giant --group shop")).contains("isolated on node4");
        assertThat(console.succeeds("status")).contains("isolate (node4)", "pin (eu)", "salt", "[eu, cell-1]");
        assertThat(cluster.problems()).isEmpty();
    }

    @Test
    @Order(10)
    void directivesSurviveALostCatalogAndVerifyFindsABrokenPin(@TempDir Path folder) throws Exception {
        apply("[post_id]");
        console.succeeds("tenant pin 7 --zone eu --group user");
        console.succeeds("hot salt 7 --group user");
        console.succeeds("tenant isolate 8 --group user");
        ClusterState state = cluster.cluster().refresh();
        Passwords passwords = cluster.cluster().passwords();
        try (LocalCatalog empty = LocalCatalog.start(folder, 0)) {
            CatalogUrl url = CatalogUrl.parse("zk://127.0.0.1:" + empty.port());
            ClusterState rebuilt =
                    CatalogRebuild.run(url, state.home().address(), passwords).state();
            assertThat(rebuilt.groups()).isEqualTo(state.groups());
            assertThat(rebuilt.zones()).isEqualTo(state.zones());

            try (Cluster other = Cluster.open(url, passwords)) {
                other.catalog().replace(rebuilt.withZones("node5", List.of("us")));
                other.refresh();
                assertThat(Verification.run(other, Progress.NONE).problems())
                        .containsExactly(
                                "In group user, 7 is pinned to zone eu, but node5 owns rows of it and is not in that zone.");
            }
        }
    }

    @Test
    @Order(7)
    void aSaltedTenantIsExportedErasedAndRestoredWhole(@TempDir Path folder) throws Exception {
        Map<String, Long> posts = holders("posts WHERE user_id = 7");
        Path file = folder.resolve("star");
        console.succeeds("tenant export 7 " + file + " --group user");
        console.succeeds("tenant erase 7 --yes --group user");
        assertThat(holders("posts WHERE user_id = 7")).isEmpty();
        console.succeeds("tenant restore 7 " + file + " --group user");
        assertThat(holders("posts WHERE user_id = 7")).isEqualTo(posts);
    }

    @Test
    @Order(8)
    void aNewNodeOfTheZoneTakesOverFromADrainedOne() throws Exception {
        console.succeeds("node add");
        console.succeeds("node zone node5 eu");
        console.succeeds("node drain node3");

        assertThat(holders("posts WHERE user_id = 7")).containsOnlyKeys("node2", "node5");
        assertThat(holders("posts")).doesNotContainKey("node4");
        run("INSERT INTO posts (user_id) SELECT 7 FROM generate_series(1, 20)");
        assertThat(cluster.problems()).isEmpty();
    }

    @Test
    @Order(9)
    void allOfItCanBeUndone() throws Exception {
        console.succeeds("tenant isolate giant --undo --group shop");
        assertThat(holders("posts")).containsKey("node4");
        console.succeeds("tenant spread giant --group shop");
        assertThat(holders("orders WHERE tenant = 'giant'").values()).hasSize(4).allMatch(rows -> rows <= 130);
        console.succeeds("tenant spread giant --undo --group shop");
        assertThat(holders("orders WHERE tenant = 'giant'").values()).containsExactly(500L);

        // A rate holds a plan back only between slices, so the key must fill several.
        run("INSERT INTO posts (user_id, post_id) SELECT 7, 500000 + i FROM generate_series(1, 6000) i");
        String rows = ask("SELECT count(*) FROM posts WHERE user_id = 7");
        CompletableFuture<Integer> slow = CompletableFuture.supplyAsync(
                () -> console.run("hot unsalt 7 --rate 1 --group user").status());
        Waiting.await("a slice has moved", () -> {
            JsonNode plan = console.json("plan show");
            return plan.path("purpose").asText().startsWith("unsalt")
                    && plan.path("rowsMoved").asLong() > 0;
        });
        console.succeeds("plan cancel");
        assertThat(slow.get()).isEqualTo(1);
        assertThat(console.succeeds("status")).contains("salt");
        assertThat(ask("SELECT count(*) FROM posts WHERE user_id = 7")).isEqualTo(rows);

        assertThat(whileInserting("hot unsalt 7 --group user")).isPositive();
        assertThat(holders("posts WHERE user_id = 7").keySet()).singleElement().isIn("node2", "node5");
        assertThat(ask("SELECT post_count(7) = count(*) FROM posts WHERE user_id = 7"))
                .isEqualTo("t");
        console.succeeds("tenant pin 7 --undo --group user");
        apply("[]");
        run("ALTER TABLE views DROP post_id; INSERT INTO views VALUES (7, 1)");
        assertThat(cluster.cluster().refresh().groups().get("user").directives())
                .isEmpty();
        assertThat(cluster.problems()).isEmpty();
    }
}
