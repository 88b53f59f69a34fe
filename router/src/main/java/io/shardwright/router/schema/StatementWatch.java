package io.shardwright.router.schema;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Shows {@link PlanInvalidator} the statement that one client is running, from before its routing to its end. */
public final class StatementWatch {
    private static final Duration POLL = Duration.ofMillis(10);
    private static final Duration PATIENCE = Duration.ofSeconds(40);
    private static final String CAUSE = "a schema change gave the statement's names another meaning while it ran";
    private static final String REMEDY = "Run the transaction again.";

    /** @param since the latest change when it began */
    private record Running(Sql sql, Invalidation since) {}

    private final PlanInvalidator reroutings;
    private final Connections connections;
    private volatile @Nullable Running running;
    private boolean stopped;

    public StatementWatch(PlanInvalidator reroutings, Connections connections) {
        this.reroutings = reroutings;
        this.connections = connections;
    }

    /** Precedes a statement's routing. It waits while a change of the statement's names is about to commit. */
    public void begin(Sql sql) {
        Invalidation latest;
        do {
            latest = reroutings.latest();
            if (latest.open && latest.concerns(sql)) {
                running = null;
                latest = awaitChanges(sql);
            }
            running = new Running(sql, latest);
        } while (latest != reroutings.latest());
    }

    private Invalidation awaitChanges(Sql sql) {
        Stopwatch waited = Stopwatch.createStarted();
        Invalidation latest = reroutings.learn();
        while (latest.open && latest.concerns(sql)) {
            if (waited.elapsed().compareTo(PATIENCE) > 0) {
                throw new ShardwrightException(
                        SqlState.LOCK_NOT_AVAILABLE,
                        "a schema change of the statement's names has not finished its commit",
                        "Check that every node is up, and run the statement again.");
            }
            Uninterruptibles.sleepUninterruptibly(POLL.plus(waited.elapsed().dividedBy(10)));
            connections.checkInterruption();
            latest = reroutings.learn();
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
        connections.clearInterruption();
        return true;
    }

    /** Precedes the statement's use of a connection. Only the first use of each costs a request. */
    public void check(NodeConnection connection) {
        BackendState residue = connection.residue();
        if (residue.rerouting < 0) {
            residue.rerouting = reroutings.introduce(connection);
        }
        Running now = running;
        if (now != null && residue.rerouting > now.since.number) {
            if (residue.rerouting > reroutings.latest().number) {
                residue.rerouting = Math.min(residue.rerouting, reroutings.learn().number);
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
            connections.interrupt(failure());
        }
    }

    /** Takes its connections from such a statement that does not stop, as when it waits for its client. */
    synchronized void sever() {
        if (isOvertaken()) {
            stop();
            connections.sever();
        }
    }

    public static SqlError failure() {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, CAUSE).with(SqlError.HINT, REMEDY);
    }
}
