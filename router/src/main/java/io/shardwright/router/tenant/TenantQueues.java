package io.shardwright.router.tenant;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.tenant.TenantLimits;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Tenant;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Row;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each tenant to its limit of transactions at once, in one router. Those over the limit wait here in order, before
 * they borrow a connection, so the pools stay free for other tenants. Only tenants that are running take memory.
 */
public final class TenantQueues {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** A waiter that has connections may also have a lock that those ahead of it are waiting for. */
    private static final Duration PATIENCE_WITH_CONNECTIONS = Duration.ofSeconds(5);

    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** @param tenant as {@link Tenant#text} spells it; null among the limits for a group's default */
    record TenantId(String group, @Nullable String tenant) {}

    /** The limits, and the bound roles whose tenant has one. */
    record Rules(Map<TenantId, Integer> limits, Map<String, TenantId> roles) {
        int limit(TenantId key) {
            Integer own = limits.get(key);
            return own != null ? own : limits.getOrDefault(new TenantId(key.group(), null), Integer.MAX_VALUE);
        }

        boolean limits(TenantId key) {
            return limit(key) < Integer.MAX_VALUE;
        }
    }

    private static final class Queue {
        final Deque<Condition> waiting = new ArrayDeque<>();
        int running;
        int waitingWithConnections;
    }

    private final NodePools pools;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<TenantId, Queue> queues = new HashMap<>();
    private volatile @Nullable Rules rules;

    public TenantQueues(NodePools pools) {
        this.pools = pools;
    }

    /** Reads the limits from the home node. */
    public void load(ClusterState state) {
        String home = state.home().name();
        Rules read = new Rules(new HashMap<>(), new HashMap<>());
        for (Row row : pools.select(home, TenantLimits.QUERY)) {
            read.limits().put(new TenantId(row.string(0), row.text(1)), Integer.parseInt(row.string(2)));
        }
        if (!read.limits().isEmpty()) {
            for (Row row : pools.select(home, TenantRoles.QUERY)) {
                TenantId key = new TenantId(row.string(1), row.string(2));
                if (read.limits(key)) {
                    read.roles().putIfAbsent(row.string(0), key);
                }
            }
        }
        rules = read.limits().isEmpty() ? null : read;
    }

    /** Null while there is no limit. */
    @Nullable
    Rules rules() {
        return rules;
    }

    /** @param whileWaiting may throw to give up */
    void enter(TenantId key, boolean hasConnections, Runnable whileWaiting) {
        lock.lock();
        Queue queue = queues.computeIfAbsent(key, unused -> new Queue());
        try {
            if (queue.running >= limit(key) || !queue.waiting.isEmpty()) {
                await(key, queue, hasConnections, whileWaiting);
            }
            queue.running++;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new ShardwrightException(SqlState.ADMIN_SHUTDOWN, "the router is stopping");
        } finally {
            passOn(key, queue);
            lock.unlock();
        }
    }

    private void await(TenantId key, Queue queue, boolean hasConnections, Runnable whileWaiting)
            throws InterruptedException {
        if (hasConnections && queue.waitingWithConnections >= limit(key)) {
            throw overLimit(key);
        }
        long deadline = System.nanoTime() + (hasConnections ? PATIENCE_WITH_CONNECTIONS : PATIENCE).toNanos();
        Condition turn = lock.newCondition();
        queue.waiting.add(turn);
        queue.waitingWithConnections += hasConnections ? 1 : 0;
        try {
            while (!turn.equals(queue.waiting.peek()) || queue.running >= limit(key)) {
                if (System.nanoTime() - deadline > 0) {
                    throw overLimit(key);
                }
                whileWaiting.run();
                turn.awaitNanos(POLL_NANOS);
            }
        } finally {
            queue.waiting.remove(turn);
            queue.waitingWithConnections -= hasConnections ? 1 : 0;
        }
    }

    void leave(TenantId key) {
        lock.lock();
        try {
            Queue queue = Objects.requireNonNull(queues.get(key));
            queue.running--;
            passOn(key, queue);
        } finally {
            lock.unlock();
        }
    }

    private void passOn(TenantId key, Queue queue) {
        Condition first = queue.waiting.peek();
        if (first != null && queue.running < limit(key)) {
            first.signal();
        } else if (first == null && queue.running == 0) {
            queues.remove(key);
        }
    }

    private int limit(TenantId key) {
        Rules current = rules;
        return current == null ? Integer.MAX_VALUE : current.limit(key);
    }

    private ShardwrightException overLimit(TenantId key) {
        return new ShardwrightException(
                SqlState.TOO_MANY_CONNECTIONS,
                "tenant %s of group %s is at its limit of %d statements at once"
                        .formatted(key.tenant(), key.group(), limit(key)),
                "Try again, keep its transactions short, or raise the limit with \"shardwright tenant limit\".");
    }
}
