package io.shardwright.router.schema;

import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.transaction.Cancellation;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Shows {@link PlanInvalidator} the statement that one client is running, from before its routing to its end. */
public final class StatementWatch {
    private static final Duration POLL = Duration.ofMillis(10);
    private static final Duration PATIENCE = Duration.ofSeconds(40);

    /** @param since the latest change when it began */
    private record Running(ClientStatement sql, Invalidation since) {}

    private final PlanInvalidator invalidator;
    private final Cancellation cancellation;
    private volatile @Nullable Running running;
    private boolean stopped;

    public StatementWatch(PlanInvalidator invalidator, Cancellation cancellation) {
        this.invalidator = invalidator;
        this.cancellation = cancellation;
    }

    /** Precedes a statement's routing. It waits while a change of the statement's names is about to commit. */
    public void begin(ClientStatement sql) {
        Invalidation latest;
        do {
            latest = invalidator.latest();
            if (latest.open && latest.concerns(sql)) {
                running = null;
                latest = awaitChanges(sql);
            }
            running = new Running(sql, latest);
        } while (latest != invalidator.latest());
    }

    private Invalidation awaitChanges(ClientStatement sql) {
        Poll poll = Poll.backingOffFrom(POLL);
        Invalidation latest = invalidator.learn();
        while (latest.open && latest.concerns(sql)) {
            if (poll.hasLasted(PATIENCE)) {
                throw new ShardwrightException(
                        SqlState.LOCK_NOT_AVAILABLE,
                        "a schema change of the statement's names has not finished its commit",
                        "Check that every node is up, and run the statement again.");
            }
            poll.pause();
            cancellation.checkInterruption();
            latest = invalidator.learn();
        }
        return latest;
    }

    /** Says whether the statement was told to stop. After this it no longer can be. */
    public synchronized boolean end() {
        running = null;
        if (!stopped) {
            return false;
        }
        stopped = false;
        cancellation.clearInterruption();
        return true;
    }

    /** Precedes the statement's use of a connection. Only the first use of each costs a request. */
    public void check(NodeConnection connection) {
        BackendState state = connection.state();
        if (state.markedAt() < 0) {
            state.markAt(invalidator.introduce(connection));
        }
        Running now = running;
        if (now != null && state.markedAt() > now.since.number) {
            if (state.markedAt() > invalidator.latest().number) {
                state.markAt(Math.min(state.markedAt(), invalidator.learn().number));
            }
            if (isOvertaken()) {
                stop();
                throw failure();
            }
        }
    }

    /** Whether a statement runs whose names have changed since it began, or are about to. Any thread may ask. */
    boolean isOvertaken() {
        Running now = running;
        return now != null && now.since.isOvertakenFor(now.sql);
    }

    /** Cancels such a statement. Any thread may call this. */
    synchronized void stop() {
        if (isOvertaken()) {
            stopped = true;
            cancellation.interrupt(failure());
        }
    }

    /** Takes its connections from such a statement that does not stop, as when it waits for its client. */
    synchronized void sever() {
        if (isOvertaken()) {
            stop();
            cancellation.sever();
        }
    }

    public static SqlError failure() {
        return SqlError.of(Transaction.serializationFailure(
                "a schema change gave the statement's names another meaning while it ran"));
    }
}
