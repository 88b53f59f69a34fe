package io.shardwright.app.command.hot;

import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.core.layout.Directive;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Hot keys as two real routers count them, and adaptive mode with a cooling time of seconds. */
@SuppressWarnings("try")
class HotKeysSuite {
    private static final Duration PAUSE = Duration.ofMillis(15);

    private static TestCluster nodes;
    private static Console console;
    private static Router first;
    private static Router second;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        console = new Console(nodes.folder());
        first = router();
        second = router();
        execute(nodes.user(first.port()), """
                CREATE TABLE users (id bigint PRIMARY KEY, score int NOT NULL DEFAULT 0);
                CREATE TABLE posts (id bigint, post bigint, PRIMARY KEY (id, post));
                CREATE TABLE readings (device text, at bigint, PRIMARY KEY (device, at));
                INSERT INTO users SELECT generate_series(1, 300)""");
        nodes.apply("""
                groups:
                  user: {shards: 6, tables: {users: {id: hashed}}}
                  post: {shards: 6, salt: [post], tables: {posts: {id: hashed}}}
                  reading: {shards: 6, tables: {readings: {device: hashed, at: 1}}}
                """);
    }

    private static Router router() {
        return Router.start(nodes.cluster(), Loopback.address(0));
    }

    @AfterAll
    static void stop() {
        first.close();
        second.close();
        nodes.close();
    }

    /** At most 67 statements a second. */
    private static Traffic traffic(Router router, Supplier<String> sql) {
        return Traffic.of(nodes.user(router.port()), () -> {
            LockSupport.parkNanos(PAUSE.toNanos());
            return sql.get();
        });
    }

    private static JsonNode listed(String group, String key) throws IOException {
        return console.json("hot list")
                .path("keys")
                .valueStream()
                .filter(hot -> hot.path("group").asText().equals(group)
                        && hot.path("key").asText().equals(key))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private static String awaitRemedy(String group, String key, String remedy) throws Exception {
        await(
                key + " is listed for " + remedy,
                () -> listed(group, key).path("remedy").asText().equals(remedy));
        return listed(group, key).path("advice").asText();
    }

    private static List<String> directives() {
        return nodes.cluster().refresh().groups().values().stream()
                .flatMap(group -> group.directives().stream())
                .map(Directive::toString)
                .toList();
    }

    private static List<String> cachedTables() throws IOException {
        return console.json("hot cache").findValuesAsText("table");
    }

    private static long nodesWith(String tableAndCondition) throws SQLException {
        long holders = 0;
        for (int node = 0; node < 3; node++) {
            holders += rows(nodes.node(node), "SELECT 1 FROM " + tableAndCondition + " LIMIT 1")
                    .size();
        }
        return holders;
    }

    private static void awaitPlans() throws Exception {
        await(
                "the plans end",
                () -> console.json("plan list").findValuesAsText("state").stream()
                        .allMatch("done"::equals));
    }

    @Test
    void hotKeysShowWithTheirRemediesAndFade() throws Exception {
        AtomicLong serial = new AtomicLong();
        try (Traffic reads = traffic(first, () -> "SELECT score FROM users WHERE id = 7");
                Traffic background = traffic(
                        second,
                        () -> "SELECT score FROM users WHERE id = "
                                + ThreadLocalRandom.current().nextInt(100, 300));
                Traffic row = traffic(second, () -> "UPDATE users SET score = score + 1 WHERE id = 8");
                Traffic posts =
                        traffic(first, () -> "INSERT INTO posts VALUES (-9, " + serial.incrementAndGet() + ")");
                Traffic postReads = traffic(
                        second, () -> "SELECT pg_sleep(0.05) FROM (SELECT min(post) FROM posts WHERE id = -9) p");
                Traffic readings = traffic(
                        first, () -> "INSERT INTO readings VALUES ('it''s', " + serial.incrementAndGet() + ")")) {
            assertThat(awaitRemedy("user", "7", "cache")).endsWith("shardwright hot cache users");
            assertThat(awaitRemedy("user", "8", "isolate"))
                    .contains("one hot row cannot be salted", "tenant isolate --node any --group user 8");
            assertThat(awaitRemedy("post", "-9", "salt")).endsWith("hot salt --group post -- -9");
            assertThat(awaitRemedy("reading", "it's", "salt")).endsWith("tenant spread --group reading 'it'\\''s'");

            JsonNode merged = listed("post", "-9");
            assertThat(merged.path("writes").asDouble()).isBetween(5.0, 70.0);
            assertThat(merged.path("reads").asDouble()).isBetween(0.5, 16.0);
            assertThat(listed("user", "7").path("writes").asDouble()).isZero();
            assertThat(console.json("hot list").findValuesAsText("key"))
                    .noneMatch(key -> key.matches("[12]\\d\\d|\\(.*"));

            console.succeeds("hot cache users");
            assertThat(awaitRemedy("user", "7", "none")).contains("The cache answers");
            assertThat(console.succeeds("hot list"))
                    .containsPattern("user +7 +node\\d +none")
                    .containsPattern("users +each router +5 s");
        } finally {
            console.succeeds("hot cache users --off");
        }
        await("all have faded", () -> console.succeeds("hot list").startsWith("No key is hot"));
    }

    @Test
    void aSaltedKeysGatheredReadIsCachedToo() throws Exception {
        console.succeeds("hot cache posts --staleness 3600");
        String count = "SELECT count(*) FROM posts WHERE id = 38";
        try (Connection client = nodes.user(first.port()).connect()) {
            run(client, "INSERT INTO posts SELECT 38, generate_series(1, 60)");
            console.succeeds("hot salt 38 --group post");
            assertThat(nodesWith("posts WHERE id = 38")).isEqualTo(3);
            for (int posts = 61; posts < 64; posts++) {
                run(client, "INSERT INTO posts VALUES (38, " + posts + ")");
                for (int read = 0; read < 10; read++) {
                    assertThat(column(client, count)).containsExactly("" + posts);
                }
            }
            nodes.onEveryNode("DELETE FROM posts WHERE id = 38");
            // The key may have cooled meanwhile, so that some reads pass the cache.
            await("the cache answers", () -> {
                for (int read = 0; read < 10; read++) {
                    column(client, count);
                }
                return column(client, count).equals(List.of("63"));
            });
            console.succeeds("hot cache posts --off");
            assertThat(column(client, count)).containsExactly("0");
        }
        console.succeeds("hot unsalt 38 --group post");
    }

    @Test
    void adaptiveModeCachesAndSaltsAndUndoesOnlyItsOwn() throws Exception {
        AtomicLong posts = new AtomicLong();
        console.succeeds("hot cache readings");
        assertThat(console.succeeds("hot auto on --above 15 --cool 2 --remedies cache,salt --staleness 3"))
                .contains("cache, salt from 15 statements");
        try (Traffic reads = traffic(first, () -> "SELECT score FROM users WHERE id = 17");
                Traffic writes =
                        traffic(first, () -> "INSERT INTO posts VALUES (18, " + posts.incrementAndGet() + ")")) {
            await("the table is cached", () -> cachedTables().contains("users"));
            assertThat(console.succeeds("hot cache")).containsPattern("users \\(adaptive\\) +each router +3 s");
            await("the key is salted", () -> nodesWith("posts WHERE id = 18") == 3);
            awaitPlans();
            assertThat(directives()).containsExactly("18 is spread over several nodes");
            // Another coordinator must know what to undo.
            second.close();
            second = router();
        }
        first.close();
        first = router();
        await("all is undone", () -> directives().isEmpty() && !cachedTables().contains("users"));
        awaitPlans();
        console.succeeds("hot auto off");

        assertThat(cachedTables()).containsExactly("readings");
        assertThat(nodesWith("posts WHERE id = 18")).isEqualTo(1);
        assertThat(rows(nodes.user(first.port()), "SELECT count(*) FROM posts WHERE id = 18"))
                .containsExactly(posts.toString());
        assertThat(nodes.problems()).isEmpty();
        console.succeeds("hot cache readings --off");
    }

    @Test
    void adaptiveModeIsolatesOneHotRowUntilItIsTurnedOff() throws Exception {
        AtomicLong updates = new AtomicLong();
        try (Traffic writes =
                traffic(first, () -> "UPDATE users SET score = " + updates.incrementAndGet() + " WHERE id = 28")) {
            console.succeeds("hot auto on --above 15 --cool 2 --remedies isolate");
            await("the key has a node", () -> !directives().isEmpty());
            awaitPlans();
            assertThat(directives()).singleElement().asString().startsWith("28 is isolated on node");
            assertThat(nodesWith("users WHERE id <> 28")).isEqualTo(2);
            assertThat(console.succeeds("hot list")).contains("Adaptive mode is on", "It approved plan");

            console.succeeds("hot auto off");
            await("it shares the nodes again", () -> directives().isEmpty());
            awaitPlans();
        }
        assertThat(nodesWith("users WHERE id <> 28")).isEqualTo(3);
        assertThat(rows(nodes.user(first.port()), "SELECT score FROM users WHERE id = 28"))
                .containsExactly(updates.toString());
        assertThat(nodes.problems()).isEmpty();
    }
}
