package io.shardwright.router.cache;

import com.google.common.base.Suppliers;
import io.shardwright.cluster.cache.RedisStore;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.error.ShardwrightException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Redis that never fails a statement. After one failure no client waits for it, until a {@link #probe} succeeds. */
final class SharedStore implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SharedStore.class);

    private final RedisUrl url;
    private final Supplier<RedisStore> store;
    private volatile @Nullable RedisStore made;
    private final AtomicBoolean down = new AtomicBoolean();

    SharedStore(RedisUrl url, String cluster) {
        this.url = url;
        // A certificate's file that cannot be read is one more way of being down.
        this.store = Suppliers.memoize(() -> made = new RedisStore(url, cluster));
    }

    /** Empty if Redis is down. */
    <T> Optional<T> ask(Function<RedisStore, T> request) {
        if (!down.get()) {
            try {
                return Optional.of(request.apply(store.get()));
            } catch (ShardwrightException e) {
                if (down.compareAndSet(false, true)) {
                    LOG.warn("{} Reads go to the nodes until it is back.", e.getMessage());
                }
            }
        }
        return Optional.empty();
    }

    void tell(Consumer<RedisStore> request) {
        ask(redis -> {
            request.accept(redis);
            return true;
        });
    }

    void probe() {
        if (down.get()) {
            try {
                store.get().check();
                // Writes have passed meanwhile without deleting their marks.
                store.get().forget(new int[] {InvalidationStripes.ALL});
                down.set(false);
                LOG.info("Redis at {} is back", url);
            } catch (ShardwrightException e) {
                LOG.debug("Redis is still down", e);
            }
        }
    }

    @Override
    public void close() {
        down.set(true);
        Optional.ofNullable(made).ifPresent(RedisStore::close);
    }
}
