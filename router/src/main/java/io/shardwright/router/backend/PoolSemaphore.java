package io.shardwright.router.backend;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many of one node's connections are lent at once.
 *
 * <p>Transactions reach nodes in any order, so under a strict limit those that fill one pool could all be waiting for
 * another, or for the locks of a transaction that is. Hence a transaction that already has a node goes before those
 * that have none, and passes the limit if the queue has stood still. Its first node's limit bounds how many can do so.
 */
final class PoolSemaphore {
    private static final long STANDSTILL_NANOS = Duration.ofMillis(100).toNanos();

    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Condition> holders = new ArrayDeque<>();
    private final Deque<Condition> newcomers = new ArrayDeque<>();

    /** Negative while the limit is passed. */
    private int free;

    private long lastTurn;

    PoolSemaphore(int limit) {
        this.free = limit;
    }

    /**
     * Waits for a turn, and says whether it came in time.
     *
     * @param holdsOthers whether the caller keeps another node's connection while it waits
     * @param whileWaiting may throw to give up
     */
    boolean acquire(boolean holdsOthers, Duration patience, Runnable whileWaiting) throws InterruptedException {
        lock.lock();
        try {
            if ((free <= 0 || first() != null) && !await(holdsOthers, patience, whileWaiting)) {
                return false;
            }
            free--;
            wakeFirst();
            return true;
        } finally {
            lock.unlock();
        }
    }

    private boolean await(boolean holdsOthers, Duration patience, Runnable whileWaiting) throws InterruptedException {
        Deque<Condition> queue = holdsOthers ? holders : newcomers;
        Condition turn = lock.newCondition();
        long start = System.nanoTime();
        if (holdsOthers && holders.isEmpty()) {
            lastTurn = start;
        }
        queue.add(turn);
        try {
            for (long now = start; now - start < patience.toNanos(); now = System.nanoTime()) {
                if (turn.equals(first()) && (free > 0 || (holdsOthers && now - lastTurn >= STANDSTILL_NANOS))) {
                    lastTurn = now;
                    return true;
                }
                whileWaiting.run();
                turn.awaitNanos(STANDSTILL_NANOS);
            }
            return false;
        } finally {
            queue.remove(turn);
            wakeFirst();
        }
    }

    void release() {
        lock.lock();
        try {
            free++;
            wakeFirst();
        } finally {
            lock.unlock();
        }
    }

    private void wakeFirst() {
        Condition first = first();
        if (first != null && free > 0) {
            first.signal();
        }
    }

    private @Nullable Condition first() {
        return holders.isEmpty() ? newcomers.peek() : holders.peek();
    }
}
