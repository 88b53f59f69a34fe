package io.shardwright.router.execute;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.Login;
import io.shardwright.router.cache.CachePolicy;
import io.shardwright.router.cache.CachedResult;
import io.shardwright.router.cache.InvalidationStripes;
import io.shardwright.router.cache.Recording;
import io.shardwright.router.cache.ResultCache;
import io.shardwright.router.cache.SharedCache;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.syntax.LiteralKind;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Answers one client's hot one-key reads of cached tables from the cache. */
public final class CachedReads {
    /** Texts that PostgreSQL reads as the present time, if it wants a time. */
    private static final Pattern RELATIVE_TIME =
            Pattern.compile("(?<![a-z])(now|today|tomorrow|yesterday)(?![a-z])", Pattern.CASE_INSENSITIVE);

    private final SharedCache cache;
    private final Login login;
    private final Executor executor;
    private final Transaction transaction;
    private final Connections connections;
    private final Settings settings;
    private final SchemaView schema;
    private @Nullable Map<String, String> digested;
    private byte[] session = {};
    private long hits;

    public CachedReads(
            SharedCache cache,
            Login login,
            Executor executor,
            Transaction transaction,
            Connections connections,
            Settings settings,
            SchemaView schema) {
        this.cache = cache;
        this.login = login;
        this.executor = executor;
        this.transaction = transaction;
        this.connections = connections;
        this.settings = settings;
        this.schema = schema;
    }

    /** Gives null if the statement is not one for the cache. On a miss it has the {@link Executor} run the statement. */
    public @Nullable Outcome tryRun(Route route, Answer answer) {
        CachePolicy policy = cache.policy();
        ResultCache.Question question = policy == null ? null : question(policy, route, answer);
        if (policy == null || question == null) {
            return null;
        }
        Recording recording = new Recording(answer);
        CachedResult result = policy.results()
                .answer(
                        question,
                        tooLarge -> recording.run(into -> executor.run(route, into), tooLarge),
                        connections::checkInterruption);
        if (result == null) {
            return requireNonNull(recording.outcome());
        }
        hits += recording.outcome() == null ? 1 : 0;
        Recording.replay(result.columns(), result.rows(), answer);
        return new Outcome.Done(result.tag());
    }

    /** How many statements have been answered without asking a node. */
    long hits() {
        return hits;
    }

    /** For EXPLAIN: what the cache does with a statement, if anything. */
    public Optional<String> explain(Route route) {
        CachePolicy policy = cache.policy();
        return policy == null
                        || !covers(policy, route)
                        || onlyKey(route).isEmpty()
                        || mayNameThePresent(route.request())
                ? Optional.empty()
                : Optional.of("Cached while its key is hot, outside transactions: stale by at most %d s"
                        .formatted(staleness(policy, route).toSeconds()));
    }

    /** The first key field of a read that the cache could answer now, if its tables were cached. */
    Optional<KeyValue> key(Route route) {
        // What keeps a client on one connection, such as a setting that the router cannot name, may shape its answers.
        return transaction.isAlone(route.request())
                        && route.request().maxRows() == 0
                        && !connections.keepsHome()
                        && settings.maxStandbyLag() == null
                        && transaction.isReadCommitted()
                ? onlyKey(route)
                : Optional.empty();
    }

    private static Optional<KeyValue> onlyKey(Route route) {
        return route.routing().tables().repeatable()
                ? route.firstValues()
                        .filter(values -> values.size() == 1)
                        .map(values -> values.iterator().next())
                : Optional.empty();
    }

    private boolean covers(CachePolicy policy, Route route) {
        Set<TableName> reads = route.routing().tables().reads();
        return !reads.isEmpty()
                && policy.tables().keySet().containsAll(reads)
                && policy.version() == schema.snapshot().version;
    }

    private static Duration staleness(CachePolicy policy, Route route) {
        int seconds = CacheDesign.MOST_STALENESS;
        for (TableName table : route.routing().tables().reads()) {
            seconds =
                    Math.min(seconds, requireNonNull(policy.tables().get(table)).staleness());
        }
        return Duration.ofSeconds(seconds);
    }

    private ResultCache.@Nullable Question question(CachePolicy policy, Route route, Answer answer) {
        KeyValue key = covers(policy, route) ? key(route).orElse(null) : null;
        if (key == null) {
            return null;
        }
        Map<TableName, ?> sharded = schema.context().layout().shardedTables();
        IntStream.Builder stripes = IntStream.builder().add(InvalidationStripes.ALL);
        Optional<RedisUrl> redis = Optional.empty();
        boolean hot = false;
        for (TableName table : new TreeSet<>(route.routing().tables().reads())) {
            redis = redis.or(requireNonNull(policy.tables().get(table))::redis);
            stripes.add(InvalidationStripes.of(table));
            if (sharded.containsKey(table)) {
                int stripe = InvalidationStripes.of(table, key);
                stripes.add(stripe);
                hot |= policy.results().frequencies().read(stripe);
            }
        }
        return hot && !mayNameThePresent(route.request())
                ? new ResultCache.Question(
                        digest(policy, route.request(), answer),
                        stripes.build().toArray(),
                        staleness(policy, route),
                        redis)
                : null;
    }

    private static boolean mayNameThePresent(Request request) {
        Shape shape = request.sql().shape();
        for (int literal = 0; literal < shape.literalCount(); literal++) {
            if (shape.kind(literal) == LiteralKind.STRING
                    && RELATIVE_TIME.matcher(shape.value(literal)).find()) {
                return true;
            }
        }
        for (Value value : request.values()) {
            if (value.length() > 0
                    && RELATIVE_TIME
                            .matcher(new String(value.array(), 0, value.length(), ISO_8859_1))
                            .find()) {
                return true;
            }
        }
        return false;
    }

    private HashCode digest(CachePolicy policy, Request request, Answer answer) {
        Hasher digest = Hashing.sha256().newHasher();
        digest.putBytes(session()).putLong(policy.version()).putBoolean(answer.wantsColumns());
        put(digest, request.sql().text());
        int[] types = request.parameterTypes();
        digest.putInt(types.length);
        for (int index = 0; index < types.length; index++) {
            Value value = request.values().get(index);
            digest.putInt(types[index]).putBoolean(value.binary()).putInt(value.length());
            digest.putBytes(value.array(), 0, Math.max(0, value.length()));
        }
        List<Field> columns = request.columns();
        for (int column = 0; columns != null && column < columns.size(); column++) {
            digest.putBoolean(request.formats().isBinary(column));
        }
        return digest.hash();
    }

    /** Stands for the client's role and all its settings, from wherever they come. */
    private byte[] session() {
        if (digested != settings.current()) {
            Hasher digest = Hashing.sha256().newHasher();
            put(digest, login.user());
            put(digest, login.defaults());
            for (Map<String, String> values : List.of(login.parameters(), settings.reported(), settings.current())) {
                digest.putInt(values.size());
                new TreeMap<>(values).forEach((name, value) -> {
                    put(digest, name);
                    put(digest, value);
                });
            }
            session = digest.hash().asBytes();
            digested = settings.current();
        }
        return session;
    }

    private static void put(Hasher digest, String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        digest.putInt(bytes.length).putBytes(bytes);
    }
}
