package io.shardwright.cluster.cache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.base.Throwables;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import javax.net.ssl.SSLParameters;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.exceptions.JedisException;

/**
 * One cluster's cached answers in one Redis. A request that fails, or takes longer than half a second, throws a {@link ShardwrightException}.
 *
 * <p>Each stripe of rows has a mark, a random text that readers make and writers delete. An answer is stored with the
 * marks that its reader saw before it asked the node. So a write hides the answers that came before it,
 * also one that is stored after it, and so does Redis's evicting a mark. Times are on Redis's own clock, which makes an
 * answer expire on time even if it arrives late.
 */
public final class RedisStore implements AutoCloseable {
    private static final int FORMAT = 1;
    private static final Duration TIMEOUT = Duration.ofMillis(500);
    private static final int CONNECTIONS = 32;
    private static final String MARK_SECONDS = String.valueOf(2 * CacheDesign.MOST_STALENESS);

    /** The marks of some stripes, as a digest, and the time at which they were read. */
    public record Marks(HashCode digest, long micros) {}

    /** @param age how long before the reading of the marks its own reader read them */
    public record Stored(byte[] answer, Duration age) {}

    private final RedisUrl url;
    private final String prefix;
    private final ConnectionPool pool;

    public RedisStore(RedisUrl url, String cluster) {
        this(url, cluster, Credentials.fromEnvironment(RedisUrl.VARIABLES));
    }

    public RedisStore(RedisUrl url, String cluster, Credentials credentials) {
        this.url = url;
        this.prefix = "shardwright:" + FORMAT + ":" + cluster + ":";
        ConnectionPoolConfig limits = new ConnectionPoolConfig();
        limits.setMaxTotal(CONNECTIONS);
        limits.setMaxIdle(CONNECTIONS);
        limits.setMaxWait(TIMEOUT);
        limits.setJmxEnabled(false);
        DefaultJedisClientConfig.Builder client = DefaultJedisClientConfig.builder()
                .resp2()
                .timeoutMillis((int) TIMEOUT.toMillis())
                .user(url.user().orElse(null))
                .password(credentials.password().orElse(null))
                .database(url.database());
        if (url.tls()) {
            encrypt(client, credentials);
        }
        pool = new ConnectionPool(new HostAndPort(url.host(), url.port()), client.build(), limits);
    }

    @SuppressWarnings("deprecation") // its successor reads no PEM files
    private static void encrypt(DefaultJedisClientConfig.Builder client, Credentials credentials) {
        SSLParameters checkingHost = new SSLParameters();
        checkingHost.setEndpointIdentificationAlgorithm("HTTPS");
        client.ssl(true)
                .sslSocketFactory(credentials.context().getSocketFactory())
                .sslParameters(checkingHost);
    }

    /** Tries all that a router needs. */
    public void check() {
        Marks marks = marks(new int[] {-1});
        put(marks.digest, marks, new byte[0], Duration.ofMillis(1));
        forget(new int[] {-1});
    }

    public Marks marks(int[] stripes) {
        String[] names = names(stripes);
        return ask(redis -> {
            redis.sendCommand(Command.TIME);
            redis.sendCommand(Command.MGET, names);
            List<Object> replies = replies(redis, 2);
            List<?> time = (List<?>) replies.get(0);
            List<?> marks = (List<?>) replies.get(1);
            if (marks.contains(null)) {
                for (String name : names) {
                    redis.sendCommand(Command.SET, name, UUID.randomUUID().toString(), "NX", "EX", MARK_SECONDS);
                }
                redis.sendCommand(Command.MGET, names);
                marks = (List<?>) replies(redis, names.length + 1).get(names.length);
            }
            Hasher digest = Hashing.murmur3_128().newHasher();
            for (Object mark : marks) {
                // A mark that a writer has deleted again matches nothing.
                digest.putBytes(
                        mark != null ? (byte[]) mark : bytes(UUID.randomUUID().toString()));
            }
            return new Marks(
                    digest.hash(), Long.parseLong(text(time.get(0))) * 1_000_000 + Long.parseLong(text(time.get(1))));
        });
    }

    public Optional<Stored> get(HashCode question, Marks marks) {
        byte[] value = ask(redis -> {
            redis.sendCommand(Command.GET, name(question));
            return Optional.ofNullable(redis.getBinaryBulkReply()).orElse(new byte[0]);
        });
        byte[] digest = marks.digest.asBytes();
        int header = Long.BYTES + digest.length;
        if (value.length < header || !Arrays.equals(value, Long.BYTES, header, digest, 0, digest.length)) {
            return Optional.empty();
        }
        return Optional.of(new Stored(
                Arrays.copyOfRange(value, header, value.length),
                Duration.of(marks.micros - Longs.fromByteArray(value), ChronoUnit.MICROS)));
    }

    /** @param life counts from the reading of the marks */
    public void put(HashCode question, Marks marks, byte[] answer, Duration life) {
        byte[] value = Bytes.concat(Longs.toByteArray(marks.micros), marks.digest.asBytes(), answer);
        String end = String.valueOf(marks.micros / 1000 + life.toMillis());
        ask(redis -> {
            // A socket's timeout does not cover a write, and a frozen server takes in only so much.
            CompletableFuture<Void> sent = new CompletableFuture<>();
            CompletableFuture<?> unused = sent.orTimeout(TIMEOUT.toMillis(), MILLISECONDS)
                    .whenComplete((done, late) -> {
                        if (late instanceof TimeoutException) {
                            cut(redis);
                        }
                    });
            try {
                redis.sendCommand(Command.SET, name(question), value, bytes("PXAT"), bytes(end));
                return redis.getStatusCodeReply();
            } finally {
                sent.complete(null);
            }
        });
    }

    /** Hides every answer that depends on these stripes. */
    public void forget(int[] stripes) {
        ask(redis -> {
            redis.sendCommand(Command.DEL, names(stripes));
            return redis.getIntegerReply();
        });
    }

    /** Deletes all of the cluster's answers. */
    void purge() {
        ask(redis -> {
            String cursor = "0";
            do {
                redis.sendCommand(Command.SCAN, cursor, "MATCH", prefix + "answer:*", "COUNT", "1000");
                List<Object> page = redis.getObjectMultiBulkReply();
                cursor = text(page.get(0));
                byte[][] names = ((List<?>) page.get(1)).toArray(byte[][]::new);
                if (names.length > 0) {
                    redis.sendCommand(Command.DEL, names);
                    redis.getIntegerReply();
                }
            } while (!cursor.equals("0"));
            return cursor;
        });
    }

    private <T> T ask(Function<Connection, T> request) {
        try (Connection redis = pool.getResource()) {
            return request.apply(redis);
        } catch (JedisException e) {
            // The other connections are likely to be as dead.
            pool.clear();
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "Redis at " + url + " cannot be used: "
                            + String.valueOf(Throwables.getRootCause(e).getMessage())
                                    .replaceFirst("\\.?\\s*$", "."),
                    "It must run, be of version 6.2 or later, and take the password in " + RedisUrl.PASSWORD_VARIABLE
                            + " if it has one."
                            + (url.tls()
                                    ? " Its certificate must be for that host, from the authority in "
                                            + RedisUrl.VARIABLES + "_CA."
                                    : ""),
                    e);
        }
    }

    private static List<Object> replies(Connection redis, int count) {
        List<Object> replies = redis.getMany(count);
        for (Object reply : replies) {
            if (reply instanceof JedisException refusal) {
                throw refusal;
            }
        }
        return replies;
    }

    private static void cut(Connection redis) {
        try {
            redis.forceDisconnect();
        } catch (IOException e) {
            // It is closed already.
        }
    }

    private String[] names(int[] stripes) {
        return Arrays.stream(stripes)
                .mapToObj(stripe -> prefix + "mark:" + stripe)
                .toArray(String[]::new);
    }

    private byte[] name(HashCode question) {
        return bytes(prefix + "answer:" + question);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    private static String text(Object reply) {
        return new String((byte[]) reply, UTF_8);
    }

    @Override
    public void close() {
        pool.close();
    }
}
