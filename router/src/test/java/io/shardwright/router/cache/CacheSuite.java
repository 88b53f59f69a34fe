package io.shardwright.router.cache;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.HashCode;
import io.shardwright.cluster.cache.Caches;
import io.shardwright.cluster.cache.RedisStore;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.testing.RedisServer;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.Router;
import io.shardwright.router.testing.RouterProcess;
import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import redis.clients.jedis.Jedis;

/**
 * The cache, through two routers, in process and in a real Redis. The hot key is on node2, whose own copy of the function
 * {@code seen} counts the queries that arrive and can hold them up. Routers read only the home node's harmless copy.
 */
@SuppressWarnings("try")
class CacheSuite {
    private static final String SCHEMA = """
            CREATE TABLE plans (plan int PRIMARY KEY, label text);
            CREATE TABLE regions (region int PRIMARY KEY);
            CREATE TABLE notes (note int);
            CREATE TABLE users (id bigint PRIMARY KEY, name text, score int NOT NULL DEFAULT 0, plan int DEFAULT 1,
                                born timestamptz DEFAULT '2001-02-03 04:05Z');
            CREATE TABLE threads (id bigint, thread int, PRIMARY KEY (id, thread));
            CREATE TABLE replies (id bigint, thread int, FOREIGN KEY (id, thread) REFERENCES threads ON DELETE CASCADE);
            CREATE TABLE likes (id bigint, n int);
            CREATE TABLE posts (id bigint, body text);
            CREATE TABLE secrets (id bigint, reader text);
            ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY own ON secrets USING (reader IN (current_user, current_setting('app.reader', true)))
                WITH CHECK (true);
            CREATE VIEW people AS SELECT id AS person, name FROM users;
            CREATE FUNCTION seen(x anyelement) RETURNS anyelement LANGUAGE plpgsql STABLE AS 'BEGIN RETURN x; END';
            CREATE FUNCTION stamp() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT now()';
            CREATE FUNCTION label_of(p int) RETURNS text LANGUAGE sql STABLE AS 'SELECT label FROM plans WHERE plan = p';
            CREATE FUNCTION reward(who bigint) RETURNS void LANGUAGE sql
                AS 'UPDATE users SET score = score + 1 WHERE id = who';
            CREATE FUNCTION count_like() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN UPDATE users SET score = score + 1 WHERE id = NEW.id; RETURN NULL; END';
            CREATE TRIGGER liked AFTER INSERT ON likes FOR EACH ROW EXECUTE FUNCTION count_like();
            INSERT INTO plans VALUES (1, 'free');
            INSERT INTO regions VALUES (1);
            INSERT INTO users (id, name) SELECT i, 'user ' || i FROM generate_series(1, 400) i""";

    private static final String DESIGN = """
            groups:
              user:
                tables:
                  users: {id: hashed}
                  threads: {id: hashed}
                  replies: {id: hashed}
                  likes: {id: hashed}
                  posts: {id: hashed}
                  secrets: {id: hashed}
            reference: [plans, regions]
            functions: {reward: {group: user, argument: who}, count_like: {group: user}}
            """;

    private static final String TABLES = "users replies posts secrets plans";
    private static final String NAME = "SELECT seen(name) FROM users WHERE id = HOT";

    /** It depends on four tables, one of them through a function. */
    private static final String PROFILE = """
            SELECT seen(concat_ws('|', name, score, label_of(plan), (SELECT count(*) FROM replies r WHERE r.id = u.id),
                                  (SELECT string_agg(body, ',' ORDER BY body) FROM posts p WHERE p.id = u.id)))
            FROM users u WHERE id = HOT""";

    private static TestCluster nodes;
    private static RedisServer redis;
    private static Router first;
    private static Router second;
    private static Connection node;
    private static long hot;
    private static long neighbour;
    private static long[] cold;

    private Connection client;
    private Connection other;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        nodes = TestCluster.start(2);
        redis = new RedisServer(directory);
        InetSocketAddress anyPort = Loopback.address(0);
        first = Router.start(nodes.cluster(), anyPort);
        second = Router.start(nodes.cluster(), anyPort);
        execute(nodes.user(first.port()), SCHEMA);
        nodes.apply(DESIGN);
        hot = keysOn("node2")[0];
        neighbour = keysOn("node2")[1];
        cold = keysOn("node1");
        node = nodes.superuser(1).connect();
        // The counter must stay this node's own, so it lies where sequences are left alone, and nextval has another
        // name.
        run(node, """
                CREATE SEQUENCE shardwright.asked;
                CREATE FUNCTION shardwright.tick(regclass) RETURNS bigint LANGUAGE internal STRICT AS 'nextval_oid';
                SELECT shardwright.tick('shardwright.asked');
                CREATE OR REPLACE FUNCTION seen(x anyelement) RETURNS anyelement LANGUAGE plpgsql STABLE
                AS 'BEGIN PERFORM shardwright.tick(''shardwright.asked''), pg_advisory_xact_lock_shared(7); RETURN x; END';
                GRANT ALL ON shardwright.asked TO PUBLIC""");
    }

    private static long[] keysOn(String name) {
        return LongStream.rangeClosed(1, 400)
                .filter(id -> nodes.cluster()
                        .state()
                        .groups()
                        .get("user")
                        .nodeFor(List.of(KeyValue.of(id)))
                        .equals(name))
                .toArray();
    }

    @AfterAll
    static void stop() throws SQLException {
        node.close();
        first.close();
        second.close();
        redis.close();
        nodes.close();
    }

    @BeforeEach
    void connect() throws SQLException {
        client = nodes.user(first.port()).connect();
        other = nodes.user(second.port()).connect();
    }

    @AfterEach
    void disconnect() throws SQLException {
        client.close();
        other.close();
    }

    /** With so long a bound, only an invalidation can make a read see a write. */
    private static void cacheIn(String store) {
        cache(TABLES, 3600, store);
    }

    private static void cache(String tables, int staleness, String store) {
        cache(tables, staleness, Optional.of("redis://" + redis.address()).filter(url -> store.equals("redis")));
    }

    /** Gives the warnings. */
    private static List<String> cache(String tables, int staleness, Optional<String> redisUrl) {
        try (Plans plans = Plans.open(nodes.cluster())) {
            return new Remedies(nodes.cluster(), plans)
                    .cache(names(tables).stream()
                            .map(name -> new CacheDesign(name, staleness, redisUrl.map(RedisUrl::parse)))
                            .toList());
        }
    }

    private static void cacheNothing() {
        try (Plans plans = Plans.open(nodes.cluster())) {
            new Remedies(nodes.cluster(), plans).uncache(names(TABLES));
        }
    }

    private static List<TableName> names(String tables) {
        return Stream.of(tables.split(" ")).map(TableName::of).toList();
    }

    private static String sql(String text) {
        return text.replace("HOT", "" + hot)
                .replace("NEIGHBOUR", "" + neighbour)
                .replace("COLD", "" + cold[0]);
    }

    private static String read(Connection connection, String query) throws SQLException {
        return String.join(";", column(connection, sql(query)));
    }

    private static long asked() throws SQLException {
        return Long.parseLong(read(node, "SELECT last_value FROM shardwright.asked"));
    }

    private static boolean isCached(Connection connection, String query) throws SQLException {
        long before = asked();
        read(connection, query);
        return asked() == before;
    }

    /** Reads until the cache gives the answer. */
    private static String warm(Connection connection, String query) throws Exception {
        await("the cache answers " + query, () -> {
            for (int read = 0; read < 8; read++) {
                read(connection, query);
            }
            return isCached(connection, query);
        });
        return read(connection, query);
    }

    /** Makes the key hot again, however long a test's last step took. */
    private static void heat(Connection connection) throws SQLException {
        for (int read = 0; read < 15; read++) {
            read(connection, "SELECT 1 FROM users WHERE id = HOT");
        }
    }

    private static void assertNeverCached(Connection connection, String query) throws SQLException {
        for (int read = 0; read < 12; read++) {
            assertThat(isCached(connection, query)).as(query).isFalse();
        }
    }

    /** Queries that reach node2 take their snapshots, and wait until this is closed. */
    private static AutoCloseable holdQueries() throws SQLException {
        run(node, "SELECT pg_advisory_lock(7)");
        return () -> run(node, "SELECT pg_advisory_unlock(7)");
    }

    private static void awaitHeld(int queries) throws Exception {
        await(
                queries + " queries wait",
                () -> read(node, "SELECT count(*) FROM pg_locks WHERE objid = 7 AND NOT granted")
                        .equals("" + queries));
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void withNinetyPercentOfReadsOnOneKeyItsNodeGetsUnderFivePercentOfThem(String store) throws Exception {
        cache("users", CacheDesign.USUAL_STALENESS, store);
        Random random = new Random(1);
        long before = asked();
        int hotReads = 0;
        for (int read = 0; read < 2000; read++) {
            long id = random.nextInt(10) == 0 ? cold[random.nextInt(cold.length)] : hot;
            hotReads += id == hot ? 1 : 0;
            assertThat(column(read % 2 == 0 ? client : other, "SELECT seen(id) FROM users WHERE id = ?", id))
                    .containsExactly("" + id);
        }
        System.out.printf("%s: %d of %d hot reads reached the node%n", store, asked() - before, hotReads);
        assertThat(asked() - before).isBetween(1L, hotReads / 20L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void everyKindOfWriteIsSeenAtOnceThroughItsRouterAndSoonThroughAnother(String store) throws Exception {
        cacheIn(store);
        String writes = """
                UPDATE users SET score = score + 1 WHERE id = HOT
                UPDATE users SET score = score + 1 WHERE id IN (HOT, COLD)
                UPDATE users SET score = score + 1 WHERE born < now()
                UPDATE people SET name = name || '+' WHERE person = HOT
                INSERT INTO users (id) VALUES (HOT) ON CONFLICT (id) DO UPDATE SET score = users.score + 1
                MERGE INTO users USING (VALUES (HOT)) v (who) ON id = who WHEN MATCHED THEN UPDATE SET score = score + 1
                WITH u AS (UPDATE users SET score = score + 1 WHERE id = HOT RETURNING id) SELECT * FROM u
                EXPLAIN ANALYZE UPDATE users SET score = score + 1 WHERE id = HOT
                PREPARE up AS UPDATE users SET score = score + 1 WHERE id = $1; EXECUTE up(HOT); DEALLOCATE up
                BEGIN; UPDATE users SET score = score + 1 WHERE id = HOT; SAVEPOINT s; ROLLBACK TO s; COMMIT
                SELECT reward(HOT)
                INSERT INTO likes VALUES (HOT, 1)
                INSERT INTO threads VALUES (HOT, 1); INSERT INTO replies VALUES (HOT, 1)
                DELETE FROM threads WHERE id = HOT
                INSERT INTO posts VALUES (COLD, 'cold'), (NEIGHBOUR, 'near'), (HOT, 'hot')
                INSERT INTO posts SELECT id, 'selected' FROM users WHERE id <= HOT
                INSERT INTO posts VALUES (HOT + 0, 'computed')
                UPDATE posts SET id = HOT WHERE id = NEIGHBOUR
                UPDATE posts SET id = HOT WHERE id = COLD
                UPDATE posts SET id = COLD WHERE id = HOT AND body = 'cold'
                COPY posts FROM STDIN
                INSERT INTO posts VALUES (?, 'batched')
                TRUNCATE posts
                UPDATE plans SET label = label || '+'
                DO 'BEGIN UPDATE plans SET label = label || ''!''; END'
                ALTER TABLE users ALTER score TYPE int USING score + 1""";
        for (String write : writes.split("\n")) {
            String before = warm(client, PROFILE);
            assertThat(warm(other, PROFILE)).isEqualTo(before);
            if (write.startsWith("COPY")) {
                client.unwrap(PGConnection.class).getCopyAPI().copyIn(write, new StringReader(hot + "\tcopied\n"));
            } else if (write.contains("?")) {
                try (PreparedStatement batch = client.prepareStatement(write)) {
                    for (long id : List.of(cold[0], neighbour, hot, cold[1])) {
                        batch.setLong(1, id);
                        batch.addBatch();
                    }
                    batch.executeBatch();
                }
            } else {
                run(client, sql(write));
            }
            String elsewhere = read(other, PROFILE);
            String truth = read(node, PROFILE);
            assertThat(read(client, PROFILE)).as(write).isEqualTo(truth).isNotEqualTo(before);
            if (store.equals("redis")) {
                assertThat(elsewhere).as(write).isEqualTo(truth);
            }
            await("the other router sees " + write, () -> read(other, PROFILE).equals(truth));
        }
    }

    @Test
    void writesToOtherKeysAndTablesLeaveAnAnswerCached() throws Exception {
        cacheIn("process");
        warm(client, NAME);
        run(client, sql("""
                UPDATE users SET score = 5 WHERE id = NEIGHBOUR; INSERT INTO likes VALUES (NEIGHBOUR, 1);
                SELECT reward(COLD); INSERT INTO posts VALUES (HOT, 'x'); DELETE FROM posts; INSERT INTO notes VALUES (1)"""));
        heat(client);
        assertThat(isCached(client, NAME)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void aWriteCountsFromItsCommit(String store) throws Exception {
        cacheIn(store);
        try (Connection writer = nodes.user(first.port()).connect()) {
            String before = warm(client, NAME);
            run(writer, sql("BEGIN; UPDATE users SET name = name || '.' WHERE id = HOT"));
            assertNeverCached(writer, NAME);
            assertThat(read(writer, NAME)).isEqualTo(before + ".");
            assertThat(warm(client, NAME)).isEqualTo(before);
            run(writer, "COMMIT");
            assertThat(read(client, NAME)).isEqualTo(before + ".");
        }
    }

    @Test
    void aTransactionThatBeganBeforeItsTableWasCachedStillInvalidates() throws Exception {
        cacheNothing();
        try (Connection writer = nodes.user(first.port()).connect()) {
            run(writer, sql("BEGIN; UPDATE users SET name = name || '.' WHERE id = HOT"));
            cacheIn("process");
            String before = warm(client, NAME);
            run(writer, "COMMIT");
            assertThat(read(writer, NAME)).isEqualTo(before + ".");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void aQueryThatRacesWithAWriteIsNeitherKeptNorJoined(String store) throws Exception {
        cacheIn(store);
        String query = NAME + " AND 'racing' <> ''";
        String before = warm(client, NAME);
        try (Connection writer = nodes.user(first.port()).connect()) {
            Future<String> early;
            Future<String> late;
            try (AutoCloseable held = holdQueries()) {
                early = inBackground(() -> read(client, query));
                awaitHeld(1);
                run(writer, sql("UPDATE users SET name = name || '.' WHERE id = HOT"));
                late = inBackground(() -> read(writer, query));
                awaitHeld(2);
            }
            assertThat(early.get()).isEqualTo(before);
            assertThat(late.get()).isEqualTo(before + ".");
            assertThat(warm(client, query)).isEqualTo(before + ".");
            assertThat(warm(other, query)).isEqualTo(before + ".");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void noReadIsOlderThanAWriteThatHasReturned(String store) throws Exception {
        cacheIn(store);
        run(client, sql("UPDATE users SET score = 0 WHERE id = HOT"));
        AtomicLong returned = new AtomicLong();
        List<Future<?>> readers = new ArrayList<>();
        for (Router router : List.of(first, first, store.equals("redis") ? second : first)) {
            readers.add(inBackground(() -> {
                try (Connection reader = nodes.user(router.port()).connect()) {
                    for (long least = 0; least < 100; least = returned.get()) {
                        assertThat(Long.parseLong(read(reader, "SELECT score FROM users WHERE id = HOT")))
                                .isGreaterThanOrEqualTo(least);
                    }
                }
                return null;
            }));
        }
        while (returned.get() < 100) {
            run(client, sql("UPDATE users SET score = score + 1 WHERE id = HOT"));
            returned.incrementAndGet();
        }
        for (Future<?> reader : readers) {
            reader.get();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void concurrentMissesMakeOneQuery(String store) throws Exception {
        cacheIn(store);
        List<Connection> clients = new ArrayList<>();
        while (clients.size() < 6) {
            clients.add(nodes.user(first.port()).connect());
        }
        String query = NAME + " AND 'together' <> ''";
        String name = warm(client, NAME);
        long before = asked();
        List<Future<String>> reads = new ArrayList<>();
        try (AutoCloseable held = holdQueries();
                Statement impatient = client.createStatement()) {
            clients.forEach(each -> reads.add(inBackground(() -> read(each, query))));
            awaitHeld(1);
            heat(client);
            impatient.setQueryTimeout(1);
            assertFails("57014", () -> impatient.execute(sql(query)));
        }
        for (int index = 0; index < clients.size(); index++) {
            assertThat(reads.get(index).get()).isEqualTo(name);
            clients.get(index).close();
        }
        assertThat(asked() - before).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"process", "redis"})
    void aWriteBehindTheRoutersShowsWithinTheBound(String store) throws Exception {
        cache("users", 1, store);
        String before = warm(client, NAME);
        run(node, sql("UPDATE users SET name = name || '.' WHERE id = HOT"));
        Thread.sleep(1000);
        assertThat(read(client, NAME)).isEqualTo(before + ".");
    }

    @Test
    void whatMayGiveAnotherAnswerEachTimeIsNeverCached() throws Exception {
        cacheIn("process");
        warm(client, NAME);
        for (String condition : List.of(
                "random() < 2",
                "now() > born",
                "current_date > born",
                "age(born) > '0'",
                "statement_timestamp() > born",
                "stamp() > born",
                "born < 'now'",
                "born < timestamptz ' Today 10:00'",
                "EXISTS (SELECT FROM regions)",
                "NOT EXISTS (SELECT FROM threads t WHERE t.id = HOT AND thread < 0)",
                "EXISTS (SELECT FROM users WHERE id = NEIGHBOUR)",
                "NOT EXISTS (SELECT FROM users TABLESAMPLE BERNOULLI (0) WHERE id = HOT)",
                "true FOR SHARE")) {
            assertNeverCached(client, NAME + " AND " + condition);
        }
        for (int read = 0; read < 12; read++) {
            long before = asked();
            column(client, sql(NAME + " AND born < ?::text::timestamptz"), "now");
            assertThat(asked()).isGreaterThan(before);
        }
        run(client, "CREATE TEMP TABLE scratch ()");
        assertNeverCached(client, NAME);
    }

    @Test
    void rolesAndSettingsKeepTheirOwnAnswers() throws Exception {
        cacheIn("redis");
        run(client, sql("""
                CREATE ROLE ann LOGIN PASSWORD 'a'; GRANT ann TO CURRENT_USER; GRANT SELECT ON secrets TO ann;
                INSERT INTO secrets VALUES (HOT, 'ann'), (HOT, current_user), (HOT, 'bob'), (HOT, 'cy')"""));
        String secrets = "SELECT seen(string_agg(reader, ',' ORDER BY reader)) FROM secrets WHERE id = HOT";
        String self = read(client, "SELECT current_user");
        assertThat(warm(client, secrets)).isEqualTo(self);
        run(client, "SET ROLE ann");
        assertThat(warm(client, secrets)).isEqualTo("ann");
        run(client, "SET app.reader = 'bob'");
        assertThat(warm(client, secrets)).isEqualTo("ann,bob");
        Properties options = new Properties();
        options.setProperty("options", "-c app.reader=cy");
        try (Connection started = nodes.user(first.port()).connect(options)) {
            assertThat(warm(started, secrets)).isEqualTo("cy," + self);
        }
        try (Connection ann = new NodeLogin(nodes.user(first.port()).address().withUser("ann"), "a").connect()) {
            assertThat(warm(ann, secrets)).isEqualTo("ann");
            warm(other, NAME);
            assertFails("42501", () -> read(ann, NAME));
            run(other, "REVOKE SELECT ON secrets FROM ann");
            assertFails("42501", () -> read(ann, secrets));
        }
        String born = "SELECT seen(born)::text FROM users WHERE id = HOT";
        run(other, "SET TimeZone = 'UTC'");
        assertThat(warm(other, born)).isEqualTo("2001-02-03 04:05:00+00");
        run(other, "SET TimeZone = 'Asia/Tokyo'");
        assertThat(read(other, born)).isEqualTo("2001-02-03 13:05:00+09");
    }

    @Test
    void everyProtocolAndFormatGetsTheNodesOwnAnswer() throws Exception {
        cacheIn("redis");
        String query = "SELECT seen(id), born, NULL::int AS nothing, 1.5::float8 FROM users WHERE id = ?";
        for (Map.Entry<String, String> mode : List.of(
                Map.entry("preferQueryMode", "simple"),
                Map.entry("prepareThreshold", "0"),
                Map.entry("prepareThreshold", "-1"))) {
            Properties properties = new Properties();
            properties.setProperty(mode.getKey(), mode.getValue());
            for (Router router : List.of(first, second)) {
                try (Connection connection = nodes.user(router.port()).connect(properties);
                        PreparedStatement statement = connection.prepareStatement(query)) {
                    long before = asked();
                    statement.setLong(1, hot);
                    for (int read = 0; read < 30; read++) {
                        ResultSet row = statement.executeQuery();
                        assertThat(row.next()).isTrue();
                        assertThat(row.getLong(1)).isEqualTo(hot);
                        assertThat(row.getTimestamp("born").toInstant()).hasToString("2001-02-03T04:05:00Z");
                        assertThat(row.getObject("nothing")).isNull();
                        assertThat(row.getDouble(4)).isEqualTo(1.5);
                        assertThat(row.next()).isFalse();
                    }
                    assertThat(asked() - before).isLessThan(15);
                }
            }
        }
    }

    @Test
    void aLargeResultIsPassedOnWholeAndAnErrorIsNotKept() throws Exception {
        cacheIn("process");
        warm(client, NAME);
        String large = "SELECT repeat('x', 1000) || seen(id) FROM users, generate_series(1, 1500) WHERE id = HOT";
        for (int read = 0; read < 3; read++) {
            long before = asked();
            assertThat(column(client, sql(large))).hasSize(1500).containsOnly("x".repeat(1000) + hot);
            assertThat(asked()).isGreaterThan(before);
            assertFails("22012", () -> read(client, "SELECT 1 / (id - HOT) FROM users WHERE id = HOT"));
        }
    }

    @Test
    void routersShareAnswersThroughRedisUntilTheyAreCleared() throws Exception {
        cacheIn("redis");
        String query = NAME + " AND 'shared' <> ''";
        warm(other, NAME);
        String before = warm(client, query);
        heat(other);
        assertThat(isCached(other, query)).isTrue();
        assertThat(redis.answers()).isPositive();

        run(node, sql("UPDATE users SET name = name || '.' WHERE id = HOT"));
        assertThat(read(other, query)).isEqualTo(before);
        assertThat(Caches.clear(nodes.cluster())).isEmpty();
        assertThat(redis.answers()).isZero();
        assertThat(List.of(read(client, query), read(other, query))).containsOnly(before + ".");
    }

    @Test
    void withRedisFrozenDownOrFullQueriesGoToTheNode() throws Exception {
        cacheIn("redis");
        survive(
                () -> {
                    redis.freeze();
                    return null;
                },
                redis::thaw);
        survive(
                () -> {
                    try (Jedis admin = redis.client()) {
                        // It comes back with this snapshot, in which the answer and its marks are from before the
                        // write.
                        admin.save();
                    }
                    redis.close();
                    return null;
                },
                redis::start);
        try (Jedis admin = redis.client()) {
            survive(() -> admin.configSet("maxmemory", "1"), () -> admin.configSet("maxmemory", "0"));
        }
    }

    @Test
    void aFrozenRedisNeitherBlocksALargeStoreNorProlongsALateOne() throws Exception {
        HashCode question = HashCode.fromInt(1);
        Duration life = Duration.ofMillis(200);
        try (RedisStore store = new RedisStore(RedisUrl.parse("redis://" + redis.address()), "frozen")) {
            for (int bytes : new int[] {16 << 20, 1}) {
                RedisStore.Marks marks = store.marks(new int[] {1});
                redis.freeze();
                try (AutoCloseable thaw = redis::thaw) {
                    assertThatThrownBy(() -> store.put(question, marks, new byte[bytes], life))
                            .hasMessageContaining("cannot be used");
                }
                assertThat(store.get(question, store.marks(new int[] {1}))).isEmpty();
            }
        }
    }

    private void survive(Callable<?> fault, AutoCloseable cure) throws Exception {
        String before = warm(client, NAME);
        warm(other, NAME);
        fault.call();
        try (cure) {
            run(client, sql("UPDATE users SET name = name || '.' WHERE id = HOT"));
            assertThat(read(client, NAME)).isEqualTo(before + ".");
            assertNeverCached(client, NAME);
            assertThat(read(other, NAME)).isEqualTo(before + ".");
        }
        assertThat(warm(client, NAME)).isEqualTo(before + ".");
        assertThat(warm(other, NAME)).isEqualTo(before + ".");
    }

    @Test
    void aPasswordForRedisComesOnlyFromTheEnvironment() throws Exception {
        String url = "redis://" + RedisServer.USER + "@" + redis.address() + "/2";
        try (RouterProcess router = new RouterProcess(nodes, Map.of(RedisUrl.PASSWORD_VARIABLE, RedisServer.PASSWORD));
                Connection trusted = router.login().connect();
                Jedis admin = redis.client();
                AutoCloseable reopen = () -> admin.aclSetUser("default", "on")) {
            admin.aclSetUser("default", "off");
            assertThat(String.join("\n", cache("users", CacheDesign.USUAL_STALENESS, Optional.of(url))))
                    .contains("Redis at " + url + " cannot be used", "NOAUTH");
            warm(trusted, NAME);
            assertThat(admin.clientList()).containsPattern("db=2 .* user=" + RedisServer.USER);
            assertNeverCached(client, NAME);
        }
    }

    @Test
    void aDesignCachesTablesAndTheCacheFollowsARename() throws Exception {
        cacheNothing();
        assertNeverCached(client, NAME);
        assertThatThrownBy(() -> nodes.apply(DESIGN + "cache: [notes, nowhere]"))
                .hasMessageContainingAll("notes is neither", "no table nowhere");

        assertThat(nodes.apply(DESIGN + "cache: {Users: {staleness: 60}}").changed())
                .isTrue();
        assertThat(nodes.apply(DESIGN + "cache: {users: {staleness: 60}}").changed())
                .isFalse();
        warm(client, NAME);
        await(
                "the router has the policy of the latest schema",
                () -> read(client, "EXPLAIN (SHARDS) " + NAME).contains("stale by at most 60 s"));
        run(client, "ALTER TABLE users RENAME TO members");
        try {
            warm(other, NAME.replace("users", "members"));
        } finally {
            run(client, "ALTER TABLE members RENAME TO users");
        }
    }
}
