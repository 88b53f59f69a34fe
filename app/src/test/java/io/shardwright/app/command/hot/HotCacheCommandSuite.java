package io.shardwright.app.command.hot;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Console;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.RedisServer;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.router.Router;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import redis.clients.jedis.Jedis;

class HotCacheCommandSuite {
    private static final String DESIGN = "groups: {user: {tables: {users: {id: hashed}}}}\n";

    private static TestCluster nodes;
    private static Router router;
    private static Console console;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(2);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        console = new Console(nodes.folder());
        run("CREATE TABLE users (id bigint PRIMARY KEY); CREATE VIEW people AS TABLE users");
        nodes.apply(DESIGN);
    }

    @AfterEach
    void cacheNothing() {
        console.succeeds("hot cache --off users");
        assertThat(console.succeeds("hot cache")).contains("No table is cached");
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    private static void run(String sql) throws SQLException {
        Jdbc.execute(nodes.user(router.port()), sql);
    }

    @Test
    void showsTheStalenessInEitherStore(@TempDir Path directory) throws IOException {
        try (RedisServer redis = new RedisServer(directory)) {
            for (String store : List.of("", " --redis redis://" + redis.address())) {
                assertThat(console.succeeds("hot cache users --staleness 1" + store))
                        .containsPattern("users .* 1 s");
            }
            console.succeeds("hot cache --off users");
        }
    }

    @Test
    void refusesAView() {
        assertThat(console.fails("hot cache people")).contains("neither a sharded nor a reference table");
    }

    @Test
    void takesNoPasswordInTheUrlAndWarnsWhenRedisWantsOne(@TempDir Path directory) throws IOException {
        try (RedisServer redis = new RedisServer(directory);
                Jedis admin = redis.client()) {
            String url = "redis://" + RedisServer.USER + "@" + redis.address() + "/2";
            assertThat(console.fails("hot cache users --redis " + url.replace("@", ":" + RedisServer.PASSWORD + "@")))
                    .contains(RedisUrl.PASSWORD_VARIABLE)
                    .doesNotContain(RedisServer.PASSWORD);

            admin.aclSetUser("default", "off");
            assertThat(console.prints(0, "hot cache users --redis", url))
                    .contains("warning: Redis at " + url + " cannot be used", "NOAUTH");
        }
    }

    @Test
    void listsARenamedTableByItsNewName() throws Exception {
        nodes.apply(DESIGN + "cache: {users: {staleness: 60}}");
        run("ALTER TABLE users RENAME TO members");
        try {
            assertThat(console.json("hot cache").path("cache").toString())
                    .isEqualTo("[{\"table\":\"members\",\"stalenessSeconds\":60,\"redis\":null,\"adaptive\":false}]");
        } finally {
            run("ALTER TABLE members RENAME TO users");
        }
    }
}
