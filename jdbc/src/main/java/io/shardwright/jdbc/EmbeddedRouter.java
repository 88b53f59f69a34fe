package io.shardwright.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.io.Closer;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.router.Router;
import io.shardwright.router.RouterCore;
import io.shardwright.router.server.Conversation;
import java.io.IOException;
import java.net.SocketException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The router core that a process's connections to one cluster share. It runs for as long as anything holds it. */
final class EmbeddedRouter {
    private static final Logger LOG = LoggerFactory.getLogger(EmbeddedRouter.class);
    private static final int TIMEOUT_CHECK_MILLISECONDS = 50;

    /** Its lock also guards each router's count of holds. */
    private static final Map<Key, EmbeddedRouter> HELD = new HashMap<>();

    /**
     * What connections must have in common to share a router.
     *
     * @param routerPassword null to look it up as the commands do
     */
    record Key(CatalogUrl catalog, @Nullable String routerPassword, Router.Limits limits) {
        @Override
        public String toString() {
            return catalog.toString();
        }
    }

    private final Key key;
    private final String name = UUID.randomUUID().toString();
    private final Closer resources = Closer.create();
    private final Map<Integer, Exchange> clients = new ConcurrentHashMap<>();
    private volatile @Nullable RouterCore running;
    private int holds;
    private int lastId;

    private EmbeddedRouter(Key key) {
        this.key = key;
    }

    /** Gives the running router, with a hold on it for the caller to {@link #release}. */
    static EmbeddedRouter hold(Key key) {
        EmbeddedRouter router;
        synchronized (HELD) {
            router = HELD.computeIfAbsent(key, EmbeddedRouter::new);
            router.holds++;
        }
        try {
            router.start();
            return router;
        } catch (RuntimeException e) {
            router.release();
            throw e;
        }
    }

    /** Finds a router that is held, for pgjdbc can pass only text to a socket factory. */
    static EmbeddedRouter named(String name) {
        synchronized (HELD) {
            return HELD.values().stream()
                    .filter(router -> router.name.equals(name))
                    .findFirst()
                    .orElseThrow(() -> new IllegalStateException("Connect with a jdbc:shardwright: URL."));
        }
    }

    String name() {
        return name;
    }

    RouterCore core() {
        return requireNonNull(running);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the check throws nothing
    private synchronized void start() {
        if (running != null) {
            return;
        }
        try {
            String password = key.routerPassword();
            Cluster cluster = Cluster.open(
                    key.catalog(), password == null ? Passwords.fromEnvironment() : Passwords.always(password));
            resources.register(cluster::close);
            RouterCore core = RouterCore.start(
                    cluster,
                    "in JDBC client " + ProcessHandle.current().pid(),
                    key.limits(),
                    RouterCore.Place.APPLICATION);
            resources.register(core::close);
            core.detectDeadlocks(this::waiters);
            ScheduledExecutorService timer = Threads.scheduler("shardwright timeouts");
            resources.register(timer::shutdownNow);
            timer.scheduleWithFixedDelay(
                    this::closeOverdue, TIMEOUT_CHECK_MILLISECONDS, TIMEOUT_CHECK_MILLISECONDS, MILLISECONDS);
            running = core;
        } catch (RuntimeException e) {
            stop();
            throw e;
        }
    }

    private List<Waiter> waiters() {
        return clients.values().stream()
                .flatMap(client -> client.conversation().waiter().stream())
                .toList();
    }

    private void closeOverdue() {
        for (Exchange client : clients.values()) {
            if (client.expire()) {
                // Closing may wait for a cancel request that is under way, and the other clients must not.
                Threads.start("shardwright timeouts", client::close);
            }
        }
    }

    /** A new client, which holds this router until it {@linkplain #leave leaves}. */
    Exchange admit(long largestResult) throws SocketException {
        synchronized (HELD) {
            if (holds == 0) {
                throw new SocketException("The router has stopped");
            }
            do {
                lastId = lastId == Integer.MAX_VALUE ? 1 : lastId + 1;
            } while (clients.containsKey(lastId));
            Exchange client = new Exchange(this, lastId, largestResult);
            clients.put(lastId, client);
            holds++;
            return client;
        }
    }

    @Nullable
    Conversation find(int id) {
        Exchange client = clients.get(id);
        return client == null ? null : client.conversation();
    }

    void leave(int id) {
        clients.remove(id);
        release();
    }

    void release() {
        synchronized (HELD) {
            if (--holds > 0) {
                return;
            }
            HELD.remove(key);
        }
        stop();
    }

    private synchronized void stop() {
        try {
            resources.close();
        } catch (IOException | RuntimeException e) {
            LOG.warn("The router for {} did not stop cleanly", key, e);
        }
    }
}
