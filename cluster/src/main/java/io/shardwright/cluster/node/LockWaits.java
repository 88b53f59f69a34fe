package io.shardwright.cluster.node;

import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;

/**
 * Gets locks without holding clients up. Whoever asks for a lock makes later clients queue behind it, so each attempt is
 * brief, and a transaction that stays in the way is waited out with nothing asked for. Only if new ones keep taking its
 * place do the attempts grow longer.
 */
public final class LockWaits {
    private static final int FIRST_TIMEOUT_MILLIS = 25;
    private static final int BRIEF_ATTEMPTS = 8;
    private static final int LONGEST_TIMEOUT_MILLIS = 2_000;
    private static final Duration POLL = Duration.ofMillis(20);

    private LockWaits() {}

    /**
     * Repeats a transaction until it gets its locks.
     *
     * @param holders a query for the transactions that may be in its way
     * @param attempt is given the {@code lock_timeout} to set, in milliseconds
     * @return false if told not to go on
     */
    public static boolean retry(NodeSession node, String holders, BooleanSupplier goOn, IntConsumer attempt) {
        int timeout = FIRST_TIMEOUT_MILLIS;
        for (int attempts = 1; ; attempts++) {
            try {
                attempt.accept(timeout);
                return true;
            } catch (ShardwrightException e) {
                if (!lostLock(e)) {
                    throw e;
                }
            }
            Poll.every(Duration.ofMillis(timeout)).pause();
            if (!goOn.getAsBoolean() || !outlast(node, holders, goOn)) {
                return false;
            }
            if (attempts >= BRIEF_ATTEMPTS) {
                timeout = Math.min(LONGEST_TIMEOUT_MILLIS, timeout * 3 / 2);
            }
        }
    }

    /** Runs a transaction that locks some tables, however long it takes to get them. */
    public static void withTables(NodeSession node, Collection<TableName> tables, Progress progress, Runnable work) {
        retry(
                node,
                holdersOf(tables),
                waitingFor(node, progress),
                timeout -> node.transaction(() -> {
                    node.execute("SET LOCAL lock_timeout = " + timeout);
                    work.run();
                }));
    }

    /** Whether a transaction failed only because another was in its way. */
    public static boolean lostLock(ShardwrightException failure) {
        return failure.state() == SqlState.LOCK_NOT_AVAILABLE || failure.state() == SqlState.DEADLOCK_DETECTED;
    }

    /** Always goes on, and reports the wait. */
    public static BooleanSupplier waitingFor(NodeSession node, Progress progress) {
        return reporting("Waiting for an open transaction on " + node.name(), progress);
    }

    public static BooleanSupplier reporting(String wait, Progress progress) {
        return () -> {
            progress.step(wait);
            return true;
        };
    }

    /** Waits until a query lists none of what it lists now, or until told not to go on. */
    public static boolean outlast(NodeSession node, String query, BooleanSupplier goOn) {
        Set<String> left = new HashSet<>(node.texts(query));
        Poll poll = Poll.every(POLL);
        while (!left.isEmpty()) {
            if (!goOn.getAsBoolean()) {
                return false;
            }
            poll.pause();
            left.retainAll(new HashSet<>(node.texts(query)));
        }
        return true;
    }

    /** A query for the transactions that hold a lock, given as a condition on {@code pg_locks}. */
    public static String holders(String condition) {
        return "SELECT virtualtransaction FROM pg_locks WHERE granted AND (" + condition
                + ") AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    }

    public static String holdersOf(Collection<TableName> tables) {
        return holders(tables.stream()
                .map(table -> "to_regclass(" + Quoting.literal(table.sql()) + ")")
                .collect(Collectors.joining(", ", "relation = ANY (ARRAY[", "]::regclass[])")));
    }
}
