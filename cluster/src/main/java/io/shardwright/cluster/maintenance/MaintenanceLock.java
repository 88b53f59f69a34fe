package io.shardwright.cluster.maintenance;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * The locks on the home node that keep other commands and DDL out. They go with their connection: at once if this
 * process dies, and ten seconds after its last heartbeat if it freezes.
 */
final class MaintenanceLock implements AutoCloseable {
    private final NodeSession home;
    private final ScheduledExecutorService heart = Threads.scheduler("maintenance");

    /** Takes over the session. */
    MaintenanceLock(NodeSession home) {
        this.home = home;
    }

    void acquire() {
        home.execute("SET idle_session_timeout = '10s'");
        Future<?> unused = heart.scheduleWithFixedDelay(this::requireHeld, 1, 1, TimeUnit.SECONDS);
        lock(
                AdvisoryLocks.COMMAND,
                "3s",
                "Another apply, plan, verify or node add is running on this cluster.",
                "Run this command again when it has ended.");
        lock(
                AdvisoryLocks.SCHEMA,
                "30s",
                "A transaction that changes the schema is still open.",
                "Commit it or roll it back, and run this command again.");
    }

    private void lock(String key, String timeout, String cause, String remedy) {
        try {
            home.execute("SELECT set_config('lock_timeout', '%s', true), pg_advisory_lock(%s)".formatted(timeout, key));
        } catch (ShardwrightException e) {
            throw e.state() == SqlState.LOCK_NOT_AVAILABLE
                    ? new ShardwrightException(SqlState.OBJECT_IN_USE, cause, remedy)
                    : e;
        }
    }

    void requireHeld() {
        run("SELECT 1");
    }

    /** The locks count for nothing on a node that has handed the home role over. */
    void requireHome() {
        home.execute(ClusterSchema.VERSION);
    }

    void promiseGaps(boolean promised) {
        run("SELECT pg_advisory_" + (promised ? "lock(" : "unlock(") + AdvisoryLocks.GAPS + ")");
    }

    /** Returns the schema's version once all DDL that began meanwhile has ended. */
    long allowSchemaChanges(Runnable meanwhile) {
        run("SELECT pg_advisory_unlock(" + AdvisoryLocks.SCHEMA + ")");
        String version;
        try {
            meanwhile.run();
        } finally {
            version = run("SELECT pg_advisory_lock(" + AdvisoryLocks.SCHEMA + "); " + ClusterSchema.VERSION);
        }
        return Long.parseLong(version);
    }

    private String run(String sql) {
        try {
            return home.lastText(sql);
        } catch (ShardwrightException e) {
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "This command has lost its lock on the home node. " + e.getMessage(),
                    "Nothing is lost. Run it again.",
                    e);
        }
    }

    @Override
    public void close() {
        heart.shutdownNow();
        home.close();
    }
}
