package io.shardwright.router.cache;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.google.common.hash.HashCode;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.cache.RedisStore.Marks;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * The answers that one router has cached.
 *
 * <p>One rule keeps them right: an answer is given only if its query <em>began</em> after the last write that this router
 * knows of to any of its stripes had <em>ended</em>, and within the staleness bound. A query that races with a write began
 * too early, whenever it ends. The same rule says whether a reader may wait for a query that is still running.
 *
 * <p>With Redis, an answer must also match the marks there, which every router's writes delete before they return.
 */
public final class ResultCache implements AutoCloseable {
    private static final long MOST_BYTES = 64 << 20;
    private static final int ENTRY_BYTES = 400;
    private static final long POLL_MILLIS = 50;

    /**
     * One read.
     *
     * @param digest of all that decides the answer besides the rows
     * @param stripes those that the answer depends on
     */
    public record Question(HashCode digest, int[] stripes, Duration staleness, Optional<RedisUrl> redis) {}

    /** Asks the node. */
    @FunctionalInterface
    public interface Query {
        /** If the result is too large to keep, it says so before it sends the client any of it, and gives null. */
        @Nullable
        CachedResult run(Runnable tooLarge);
    }

    /** One query's answer, or the wait for it. */
    private static final class Entry {
        final @Nullable HashCode marks;
        final Duration life;
        final CountDownLatch ended = new CountDownLatch(1);
        volatile long began;
        volatile @Nullable CachedResult result;

        Entry(long began, @Nullable HashCode marks, Duration life) {
            this.began = began;
            this.marks = marks;
            this.life = life;
        }

        int weight() {
            CachedResult known = result;
            return ENTRY_BYTES + (known == null ? 0 : known.weight());
        }
    }

    private final String cluster;
    private final long origin = System.nanoTime();
    private final AtomicLongArray written = new AtomicLongArray(InvalidationStripes.COUNT);
    private final FrequencySketch frequencies = new FrequencySketch();
    private final CacheInvalidation invalidation;
    private final ScheduledExecutorService chores = Threads.scheduler("cache");
    private final Cache<HashCode, Entry> entries = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(MOST_BYTES)
            .<HashCode, Entry>weigher((digest, entry) -> entry.weight())
            .expireAfter(Expiry.<HashCode, Entry>writing((digest, entry) -> entry.life))
            .build();
    private volatile Map<RedisUrl, SharedStore> stores = Map.of();

    ResultCache(Cluster cluster) {
        this.cluster = cluster.state().id();
        invalidation = new CacheInvalidation(cluster, this::outdate);
        Future<?> unused = chores.scheduleWithFixedDelay(this::doChores, 1, 1, SECONDS);
    }

    public FrequencySketch frequencies() {
        return frequencies;
    }

    /**
     * Gives the answer from the cache, from a query that another client is running, or else from the node.
     *
     * @param whileWaiting may throw to end a wait
     * @return null if the caller's own query has found the result too large to keep
     */
    public @Nullable CachedResult answer(Question question, Query node, Runnable whileWaiting) {
        long asked = now();
        long limit = asked - question.staleness.toNanos();
        for (int stripe : question.stripes) {
            limit = Math.max(limit, written.get(stripe));
        }
        SharedStore store = question.redis.map(stores::get).orElse(null);
        Marks marks = store == null
                ? null
                : store.ask(redis -> redis.marks(question.stripes)).orElse(null);
        if (marks == null && question.redis.isPresent()) {
            return node.run(() -> {});
        }
        Entry own = new Entry(asked, marks == null ? null : marks.digest(), question.staleness);
        Entry entry = join(question.digest, own, limit);
        if (entry != own) {
            while (!Uninterruptibles.awaitUninterruptibly(entry.ended, POLL_MILLIS, MILLISECONDS)) {
                whileWaiting.run();
            }
            return entry.result != null && entry.began > limit ? entry.result : node.run(() -> {});
        }
        boolean fetched;
        try {
            fetched = store != null && marks != null && fetch(store, question, marks, own, limit);
            if (!fetched) {
                // An entry that has ended with no result lets later readers of a large one pass without waiting.
                own.result = node.run(own.ended::countDown);
            }
            // This weighs it again.
            entries.asMap().replace(question.digest, own, own);
        } catch (RuntimeException e) {
            entries.asMap().remove(question.digest, own);
            throw e;
        } finally {
            own.ended.countDown();
        }
        CachedResult result = own.result;
        if (store != null && marks != null && result != null && !fetched) {
            store.tell(redis -> redis.put(question.digest, marks, result.encode(), question.staleness));
        }
        return result;
    }

    /** Gives an entry that began after the limit and has the same marks, or else enters the caller's own. */
    private Entry join(HashCode digest, Entry own, long limit) {
        Entry known = entries.getIfPresent(digest);
        return known != null && serves(known, own, limit)
                ? known
                : Objects.requireNonNull(
                        entries.asMap().merge(digest, own, (old, unused) -> serves(old, own, limit) ? old : own));
    }

    private static boolean serves(Entry entry, Entry wanted, long limit) {
        return entry.began > limit && Objects.equals(entry.marks, wanted.marks);
    }

    /** Fills an entry with another router's answer, if Redis has one that is recent enough. */
    private static boolean fetch(SharedStore store, Question question, Marks marks, Entry own, long limit) {
        store.ask(redis -> redis.get(question.digest, marks))
                .flatMap(stored -> stored)
                .ifPresent(stored -> {
                    // It can seem to come from the future if it was stored just now, or Redis's clock was set back.
                    long began = own.began - stored.age().abs().toNanos();
                    Optional<CachedResult> result = CachedResult.decode(stored.answer());
                    if (began > limit && result.isPresent()) {
                        own.began = began;
                        own.result = result.get();
                    }
                });
        return own.result != null;
    }

    /** Follows the end of a transaction that may have written these stripes, and precedes the reply to its client. */
    void written(int[] stripes) {
        for (int stripe : stripes) {
            outdate(stripe);
        }
        invalidation.tell(stripes);
        stores.values().forEach(store -> store.tell(redis -> redis.forget(stripes)));
    }

    private void outdate(int stripe) {
        written.accumulateAndGet(stripe, now(), Math::max);
    }

    private long now() {
        return System.nanoTime() - origin;
    }

    /** Drops every answer, and goes on with the Redis servers that these tables name. */
    void restart(Collection<CacheDesign> tables) {
        Map<RedisUrl, SharedStore> unused = new HashMap<>(stores);
        Map<RedisUrl, SharedStore> used = new HashMap<>();
        tables.stream()
                .flatMap(table -> table.redis().stream())
                .distinct()
                .forEach(url -> used.put(
                        url, Objects.requireNonNullElseGet(unused.remove(url), () -> new SharedStore(url, cluster))));
        stores = Map.copyOf(used);
        unused.values().forEach(SharedStore::close);
        outdate(InvalidationStripes.ALL);
        entries.invalidateAll();
    }

    private void doChores() {
        frequencies.cool();
        entries.cleanUp();
        stores.values().forEach(SharedStore::probe);
    }

    @Override
    public void close() {
        chores.shutdownNow();
        invalidation.close();
        restart(List.of());
    }
}
