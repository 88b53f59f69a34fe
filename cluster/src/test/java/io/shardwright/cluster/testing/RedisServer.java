package io.shardwright.cluster.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.core.concurrent.Threads;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Jedis;

/** The {@code redis-server} on the path, on loopback. Its default user has no password, and {@link #USER} has one. */
public final class RedisServer implements AutoCloseable {
    public static final String USER = "cache";
    public static final String PASSWORD = "s3cret-of-redis";

    private final Path settings;
    private final int port;
    private Process process;

    public RedisServer(Path directory) throws IOException {
        port = Loopback.freePort(0);
        settings = Files.writeString(directory.resolve("redis.conf"), """
                bind 127.0.0.1
                port %d
                dir "%s"
                save ""
                user %s on >%s ~shardwright:* +get +mget +set +del +time +scan +ping +select
                """.formatted(port, directory, USER, PASSWORD));
        start();
        Threads.atExit("stopping Redis", this::close);
    }

    public void start() throws IOException {
        process = new ProcessBuilder("redis-server", settings.toString())
                .redirectError(Redirect.INHERIT)
                .start();
        assertThat(process.inputReader().lines().anyMatch(line -> line.contains("eady to accept connections")))
                .as("Redis has started")
                .isTrue();
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    public Jedis client() {
        return new Jedis(
                "127.0.0.1",
                port,
                DefaultJedisClientConfig.builder().resp2().timeoutMillis(10_000).build());
    }

    public int answers() {
        try (Jedis client = client()) {
            return client.keys("shardwright:*:answer:*").size();
        }
    }

    public void freeze() throws IOException {
        Signals.send("STOP", List.of(process.toHandle()));
    }

    public void thaw() throws IOException {
        Signals.send("CONT", List.of(process.toHandle()));
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
