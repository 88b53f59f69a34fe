package io.shardwright.router.server;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.concurrent.Semaphore;

/** A router's room for clients. Those that have yet to log in are counted apart, so that they keep out nobody who has. */
final class ConnectionLimit {
    private static final int MOST_LOGINS = 1_000;

    private final Semaphore logins = new Semaphore(MOST_LOGINS);
    private final Semaphore sessions;
    private final int mostSessions;
    private volatile boolean closing;

    ConnectionLimit(int mostSessions) {
        this.mostSessions = mostSessions;
        sessions = new Semaphore(mostSessions);
    }

    /** Waits until one more connection may be accepted. */
    void beginLogin() {
        logins.acquireUninterruptibly();
    }

    void endLogin() {
        logins.release();
    }

    void beginSession() {
        if (!sessions.tryAcquire()) {
            throw new ShardwrightException(
                    SqlState.TOO_MANY_CONNECTIONS,
                    "sorry, too many clients already",
                    "Raise --max-clients, or start another router.");
        }
    }

    void endSession() {
        sessions.release();
    }

    int sessions() {
        return mostSessions - sessions.availablePermits();
    }

    void close() {
        closing = true;
    }

    boolean isClosing() {
        return closing;
    }
}
