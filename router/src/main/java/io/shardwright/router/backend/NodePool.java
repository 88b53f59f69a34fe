package io.shardwright.router.backend;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A set of connections to one node, for any logins, bounded by {@link PoolSemaphore}.
 *
 * <p>A client gets the connection that it used last if that is free, as its settings and sequence values are there.
 * It never gets one that it does not {@linkplain Borrower#accepts accept}, and of the rest it gets one that others are
 * least likely to. A connection that holds a live client's sequence values goes to another only when the pool can grow no more.
 */
public final class NodePool implements AutoCloseable {
    private static final Duration WAIT = Duration.ofSeconds(30);
    private static final long CHECK_AFTER_NANOS = Duration.ofSeconds(2).toNanos();
    private static final long CLOSE_AFTER_NANOS = Duration.ofMinutes(5).toNanos();

    private record Idle(NodeConnection connection, long since) {}

    private final String node;
    private final Supplier<Endpoint> primary;
    private final Set<NodeConnection> opened = Collections.newSetFromMap(new WeakHashMap<>());
    private final boolean standby;
    private final int limit;
    private final PoolSemaphore permits;

    /** The longest idle comes first. */
    private final List<Idle> idle = new ArrayList<>();

    private int lent;
    private long lastFailure = System.nanoTime();
    private boolean closed;

    public NodePool(Endpoint endpoint, int limit) {
        this(endpoint.node(), () -> endpoint, false, limit);
    }

    public static NodePool ofStandby(Endpoint endpoint, int limit) {
        return new NodePool(endpoint.node(), () -> endpoint, true, limit);
    }

    /** @param primary where the node is now; it throws if the node may not be used */
    NodePool(String node, Supplier<Endpoint> primary, boolean standby, int limit) {
        this.standby = standby;
        this.node = node;
        this.primary = primary;
        this.limit = limit;
        this.permits = new PoolSemaphore(limit);
    }

    /**
     * Lends a connection, and waits for one if all are lent.
     *
     * @param holdsOthers whether the client has a connection to another node
     * @param whileWaiting may throw to give up
     */
    public NodeConnection acquire(Login login, @Nullable Borrower client, boolean holdsOthers, Runnable whileWaiting) {
        awaitPermit(holdsOthers, whileWaiting);
        synchronized (this) {
            lent++;
        }
        try {
            Idle found = take(login, client);
            if (found != null) {
                if (suits(found.connection, login, client) && isAlive(found)) {
                    return found.connection;
                }
                found.connection.terminate();
            }
            return open(login);
        } catch (RuntimeException e) {
            giveBack(null);
            throw e;
        }
    }

    private NodeConnection open(Login login) {
        Endpoint endpoint = primary.get();
        NodeConnection connection = NodeHandshake.open(endpoint, login);
        synchronized (this) {
            opened.add(connection);
        }
        try {
            // A cut may have come while it was being opened.
            if ("on".equals(connection.reported().get("in_hot_standby")) != standby
                    || !endpoint.equals(primary.get())) {
                throw new ShardwrightException(
                        SqlState.CONNECTION_FAILURE,
                        "the server at " + endpoint.host() + ":" + endpoint.port() + " is not the primary of node "
                                + node,
                        "Try again once the failover has ended.");
            }
            return connection;
        } catch (RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    synchronized int lent() {
        return lent;
    }

    /** Breaks every connection, also those that are lent, so that whatever waits on one fails. */
    public synchronized void cut() {
        opened.forEach(NodeConnection::close);
        opened.clear();
        lastFailure = System.nanoTime();
    }

    private void awaitPermit(boolean holdsOthers, Runnable whileWaiting) {
        try {
            if (!permits.acquire(holdsOthers, WAIT, whileWaiting)) {
                throw new ShardwrightException(
                        SqlState.TOO_MANY_CONNECTIONS,
                        "all " + limit + " connections to node " + node + " have been in use for " + WAIT.toSeconds()
                                + " seconds",
                        "Keep transactions short, or give the router more connections to each node.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new ShardwrightException(SqlState.ADMIN_SHUTDOWN, "the router is stopping");
        }
    }

    /** An idle connection to use or, if it does not suit, to close to make room; null if a new one is due. */
    private synchronized @Nullable Idle take(Login login, @Nullable Borrower client) {
        int free = -1;
        int reserved = -1;
        int mostDefined = -1;
        for (int i = idle.size() - 1; i >= 0; i--) {
            NodeConnection connection = idle.get(i).connection;
            BackendState state = connection.state();
            if (!suits(connection, login, client)) {
                continue;
            }
            if (client != null && state.wasLastUsedBy(client)) {
                return idle.remove(i);
            } else if (state.hasSequenceValues() && !state.wasLastUsedBy(null)) {
                reserved = i;
            } else if (state.definedCount() > mostDefined) {
                free = i;
                mostDefined = state.definedCount();
            }
        }
        if (free >= 0) {
            return idle.remove(free);
        }
        return idle.isEmpty() || lent + idle.size() <= limit ? null : idle.remove(Math.max(reserved, 0));
    }

    private static boolean suits(NodeConnection connection, Login login, @Nullable Borrower client) {
        return connection.login().equals(login) && (client == null || client.accepts(connection.state()));
    }

    private boolean isAlive(Idle candidate) {
        long limit = candidate.connection.state().idleLimit().toNanos();
        long trusted = limit == 0 ? CHECK_AFTER_NANOS : Math.min(CHECK_AFTER_NANOS, limit / 2);
        synchronized (this) {
            if (System.nanoTime() - candidate.since < trusted && candidate.since - lastFailure > 0) {
                return true;
            }
        }
        try {
            candidate.connection.sync();
            candidate.connection.finishPromptly();
            return true;
        } catch (SqlError | ShardwrightException e) {
            return false;
        }
    }

    /** Takes a connection back. One that is in the middle of anything is closed. */
    public void release(NodeConnection connection) {
        connection.listen(null);
        if (!connection.isAtRest()) {
            connection.close();
        }
        giveBack(connection);
    }

    /** Takes back a connection that no other client may have. */
    public void discard(NodeConnection connection) {
        if (connection.isBroken()) {
            giveBack(connection);
        } else {
            connection.terminate();
            giveBack(null);
        }
    }

    private void giveBack(@Nullable NodeConnection connection) {
        putBack(connection);
        permits.release();
    }

    private synchronized void putBack(@Nullable NodeConnection connection) {
        lent--;
        long now = System.nanoTime();
        if (connection != null && connection.isBroken()) {
            lastFailure = now;
        } else if (connection != null) {
            idle.add(new Idle(connection, now));
        }
        while (!idle.isEmpty()
                && (closed || lent + idle.size() > limit || now - idle.get(0).since > CLOSE_AFTER_NANOS)) {
            idle.remove(0).connection.terminate();
        }
    }

    /** Ends the ownership leases of the idle connections, one at a time. */
    void releaseLeases() {
        for (NodeConnection connection = takeLeased(); connection != null; connection = takeLeased()) {
            OwnershipLease.release(connection);
            putBack(connection);
        }
    }

    private synchronized @Nullable NodeConnection takeLeased() {
        for (int i = 0; i < idle.size(); i++) {
            if (idle.get(i).connection.state().isLeased()) {
                lent++;
                return idle.remove(i).connection;
            }
        }
        return null;
    }

    /** Ends a client's claim on the idle connections that it used, and closes those that no other may have. */
    synchronized void forget(Object client) {
        for (Iterator<Idle> entries = idle.iterator(); entries.hasNext(); ) {
            NodeConnection connection = entries.next().connection;
            if (connection.state().wasLastUsedBy(client)) {
                connection.state().usedBy(null);
                if (connection.state().isReserved()) {
                    entries.remove();
                    connection.terminate();
                }
            }
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        idle.forEach(entry -> entry.connection.terminate());
        idle.clear();
    }
}
