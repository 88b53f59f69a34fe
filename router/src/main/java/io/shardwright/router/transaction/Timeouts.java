package io.shardwright.router.transaction;

import io.shardwright.core.error.SqlState;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.setting.TimeLimits;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Enforces a client's timeouts by what the client does, of which each node sees only a part.
 *
 * <p>The nodes have the same settings. Their clocks for a statement or a transaction start later than the router's, so
 * those never end anything too soon. Their idle clocks would, so the router restarts them for as long as it lets the
 * session live. If the router freezes, the nodes therefore end its transactions by themselves.
 *
 * <p>A session without timeouts takes no lock here. One with timeouts has one alarm, which is moved only to an earlier
 * time: one that comes too early finds nothing due, and sets the next.
 */
public final class Timeouts {
    private static final long NEVER = Long.MAX_VALUE;
    private static final long ORIGIN = System.nanoTime();
    private static final int KEEP_ALIVES_PER_TIMEOUT = 4;
    private static final long SHORTEST_PAUSE = Duration.ofMillis(1).toNanos();

    /** A cancel that overtakes its request does nothing, so it is repeated. */
    private static final long CANCEL_AGAIN = Duration.ofMillis(50).toNanos();

    private final SqlError statementTimeout =
            SqlError.of(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout");

    private final Settings settings;
    private final Connections connections;
    private final Transaction transaction;
    private final Runnable wakeClient;

    /** Whether the session has ever had a timeout. Only its own thread uses this. */
    private boolean enabled;

    private boolean limiting;

    private long statementEnd = NEVER;
    private long transactionEnd = NEVER;
    private long idleEnd = NEVER;
    private boolean idleInBlock;
    private long keepAliveAt = NEVER;
    private long keepAlivePause = NEVER;
    private long alarmAt = NEVER;
    private @Nullable Future<?> alarm;
    private boolean closed;
    private volatile @Nullable SqlError expiry;

    /** @param wakeClient makes the session's thread stop waiting for the client */
    public Timeouts(Settings settings, Connections connections, Transaction transaction, Runnable wakeClient) {
        this.settings = settings;
        this.connections = connections;
        this.transaction = transaction;
        this.wakeClient = wakeClient;
    }

    private boolean isEnabled() {
        enabled |= settings.hasTimeLimits();
        return enabled;
    }

    /** Why the session must end, if it must. */
    public @Nullable SqlError expiry() {
        return expiry;
    }

    /** Follows a message from the client. */
    public void active() {
        if (isEnabled()) {
            synchronized (this) {
                idleEnd = NEVER;
                follow();
            }
            checkAlive();
        }
    }

    /** Follows the reply to a request. */
    public void idle() {
        if (isEnabled()) {
            boolean inBlock = transaction.status() != Transaction.Status.IDLE;
            TimeLimits limits = settings.timeLimits();
            synchronized (this) {
                idleEnd = after(inBlock ? limits.idleInTransaction() : limits.idleSession());
                idleInBlock = inBlock;
                follow();
                if (!inBlock) {
                    transactionEnd = NEVER;
                    keepAliveAt = connections.keepsHome() ? keepAliveAt : NEVER;
                }
            }
        }
    }

    /** Runs all steps of one statement. As in PostgreSQL, its commit is no part of it. */
    public <T> T limit(Supplier<T> statement) {
        TimeLimits before = settings.timeLimits();
        T result = isEnabled() && !limiting ? runLimited(before.statement(), statement) : statement.get();
        TimeLimits limits = settings.timeLimits();
        if (!limits.equals(before) && isEnabled()) {
            synchronized (this) {
                follow();
            }
            if (!limits.idleInTransaction().equals(before.idleInTransaction())
                    || !limits.transaction().equals(before.transaction())) {
                // These count on a node while the client uses others.
                connections.nodes().stream()
                        .filter(transaction::hasJoined)
                        .forEach(node -> transaction.join(node).run(""));
            }
        }
        return result;
    }

    private <T> T runLimited(Duration limit, Supplier<T> statement) {
        synchronized (this) {
            statementEnd = after(limit);
            follow();
        }
        T result;
        limiting = true;
        try {
            result = statement.get();
        } finally {
            limiting = false;
            synchronized (this) {
                statementEnd = NEVER;
            }
        }
        connections.cancellation().withdraw(statementTimeout);
        return result;
    }

    /** Precedes a commit, which is never cut off. */
    public void committing() {
        if (enabled) {
            synchronized (this) {
                transactionEnd = NEVER;
            }
            checkAlive();
        }
    }

    public void transactionEnded() {
        if (enabled) {
            synchronized (this) {
                transactionEnd = NEVER;
                keepAlivePause = NEVER;
                keepAliveBy(settings.timeLimits());
            }
        }
    }

    /** Ends the session if its time is up, or if this failure says that a node has found so first. */
    public void failed(SqlError error) {
        checkAlive();
        if (error.is(SqlState.TRANSACTION_TIMEOUT) || error.is(SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT)) {
            throw error;
        }
    }

    private void checkAlive() {
        SqlError reason = expiry;
        if (reason != null) {
            throw reason;
        }
    }

    /** Starts the clocks that the present settings ask for. As in PostgreSQL, a transaction's keeps its first limit. */
    private void follow() {
        TimeLimits limits = settings.timeLimits();
        if (limits.transaction().isZero()) {
            transactionEnd = NEVER;
        } else if (transactionEnd == NEVER && transaction.status() != Transaction.Status.FAILED) {
            transactionEnd = after(limits.transaction());
        }
        keepAliveBy(limits);
        setAlarm();
    }

    /** A node may go by any value that the transaction has had. */
    private void keepAliveBy(TimeLimits limits) {
        keepAlivePause =
                Math.min(keepAlivePause, Math.min(pause(limits.idleInTransaction()), pause(limits.idleSession())));
        if (keepAlivePause != NEVER) {
            keepAliveAt = Math.min(keepAliveAt, now() + keepAlivePause);
        }
    }

    private static long pause(Duration limit) {
        return limit.isZero() ? NEVER : Math.max(SHORTEST_PAUSE, limit.toNanos() / KEEP_ALIVES_PER_TIMEOUT);
    }

    private void setAlarm() {
        long due = Math.min(Math.min(statementEnd, transactionEnd), Math.min(idleEnd, keepAliveAt));
        if (due < alarmAt && !closed) {
            if (alarm != null) {
                alarm.cancel(false);
            }
            alarmAt = due;
            alarm = Alarms.after(due - now(), this::ring);
        }
    }

    private synchronized void ring() {
        long now = now();
        alarmAt = NEVER;
        if (closed) {
            return;
        }
        if (now >= Math.min(transactionEnd, idleEnd)) {
            if (transactionEnd <= idleEnd) {
                expire(SqlState.TRANSACTION_TIMEOUT, "transaction");
            } else if (idleInBlock) {
                expire(SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT, "idle-in-transaction");
            } else {
                expire(SqlState.IDLE_SESSION_TIMEOUT, "idle-session");
            }
            return;
        }
        if (now >= keepAliveAt) {
            connections.keepAlive();
            keepAliveAt = keepAlivePause == NEVER ? NEVER : now + keepAlivePause;
        }
        if (now >= statementEnd) {
            connections.cancellation().interrupt(statementTimeout);
            statementEnd = now() + CANCEL_AGAIN;
        }
        setAlarm();
    }

    private void expire(SqlState state, String kind) {
        SqlError reason = SqlError.of(state, "terminating connection due to " + kind + " timeout");
        closed = true;
        expiry = reason;
        connections.cancellation().interrupt(reason);
        connections.cancellation().sever();
        wakeClient.run();
    }

    public synchronized void close() {
        closed = true;
        if (alarm != null) {
            alarm.cancel(false);
        }
    }

    private static long after(Duration limit) {
        return limit.isZero() ? NEVER : now() + limit.toNanos();
    }

    private static long now() {
        return System.nanoTime() - ORIGIN;
    }
}
