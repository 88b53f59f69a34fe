package io.shardwright.cluster.topology;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one router current. A watch on the catalog wakes it; it also polls the home node's version, so that schema
 * changes spread while the catalog is down. Neither the catalog's nor the home node's absence disturbs the router.
 */
public final class Membership implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
    private static final Duration POLL = Duration.ofMillis(500);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** Is told of each change, one at a time. If it throws, it is told again. */
    @FunctionalInterface
    public interface Listener {
        /** Returning acknowledges the change: from then on the router must start no statement on an older layout. */
        void changed(ClusterState state, ClusterSchema schema);

        /** Ends each look at the home node, which a signal brings forward. */
        default void polled() {}
    }

    private final Cluster cluster;
    private final String address;
    private final Listener listener;
    private final Semaphore wake = new Semaphore(0);
    private final AtomicBoolean catalogChanged = new AtomicBoolean(true);
    private final List<AutoCloseable> catalogEntries = new ArrayList<>();
    private volatile boolean closed;

    // Written by the following thread alone.
    private volatile @Nullable NodeSession presence;
    private volatile long presenceBackend;
    private long shownVersion;
    private long loadedVersion;
    private long loadedRevision;

    private final Object announcing = new Object();
    private @Nullable NodeSession announcer;

    private Membership(Cluster cluster, String address, Listener listener) {
        this.cluster = cluster;
        this.address = address;
        this.listener = listener;
    }

    static Membership start(Cluster cluster, String address, Listener listener, boolean listed) {
        Membership member = new Membership(cluster, address, listener);
        try {
            member.catalogEntries.add(cluster.catalog().watch(() -> {
                member.catalogChanged.set(true);
                member.wake.release();
            }));
            member.catchUp();
            if (listed) {
                member.catalogEntries.add(
                        cluster.catalog().register(UUID.randomUUID().toString(), address));
            }
        } catch (RuntimeException e) {
            member.close();
            throw e;
        }
        Threads.start("membership", member::follow);
        return member;
    }

    /**
     * Announces a schema change that this router has committed, and waits some seconds at most until every other router
     * has loaded it. This router's own listener is called too, but is not waited for.
     *
     * @return whether all others have loaded it
     */
    public boolean announce() {
        synchronized (announcing) {
            try {
                List<String> behind = RouterBarrier.await(announcer(), cluster.catalog(), presenceBackend, PATIENCE);
                if (!behind.isEmpty()) {
                    LOG.warn("A schema change has not yet reached {}", String.join(", ", behind));
                }
                return behind.isEmpty();
            } catch (ShardwrightException e) {
                LOG.warn("A schema change could not be announced: {}", e.getMessage());
                closeAnnouncer();
                return false;
            }
        }
    }

    /** The connection lies idle between schema changes, so its node may have ended it, or handed the home role over. */
    private NodeSession announcer() {
        if (announcer != null) {
            try {
                announcer.execute(ClusterSchema.VERSION);
                return announcer;
            } catch (ShardwrightException e) {
                closeAnnouncer();
            }
        }
        announcer = cluster.homeSession();
        return announcer;
    }

    private void follow() {
        boolean failing = false;
        while (!closed) {
            boolean unused = Uninterruptibles.tryAcquireUninterruptibly(wake, POLL);
            wake.drainPermits();
            try {
                if (!closed) {
                    catchUp();
                }
                failing = false;
            } catch (RuntimeException e) {
                if (!failing && !closed) {
                    LOG.warn("Serving with the last known layout: {}", e.getMessage());
                }
                failing = true;
                closePresence();
            }
        }
        closePresence();
    }

    private void catchUp() {
        if (catalogChanged.getAndSet(false)) {
            refreshIfPossible();
        }
        NodeSession home = presence();
        if (home.number(ClusterSchema.VERSION) != loadedVersion
                || cluster.state().revision() != loadedRevision) {
            ClusterSchema schema = ClusterSchema.read(home);
            if (schema.catalogRevision() > cluster.state().revision()) {
                refreshIfPossible();
            }
            if (schema.catalogRevision() > cluster.state().revision()
                    && !cluster.catalog().isConnected()) {
                // Whoever made the change has reached the catalog, perhaps just sooner after an outage.
                CatalogCopy.find(home).ifPresent(cluster::advance);
            }
            ClusterState state = cluster.state();
            listener.changed(state, schema);
            loadedRevision = state.revision();
            // With a state that is too old the layout refuses sharded tables, which is no acknowledgement.
            if (state.revision() >= schema.catalogRevision()) {
                loadedVersion = schema.version();
            }
        }
        if (shownVersion != loadedVersion) {
            home.execute("SELECT pg_advisory_lock_shared(%1$d, %2$d), pg_advisory_unlock_shared(%1$d, %3$d)"
                    .formatted(AdvisoryLocks.LOADED_VERSION, loadedVersion, shownVersion));
            shownVersion = loadedVersion;
        }
        listener.polled();
    }

    private void refreshIfPossible() {
        try {
            if (cluster.catalog().isConnected()) {
                cluster.refresh();
                return;
            }
        } catch (ShardwrightException e) {
            LOG.debug("The catalog is away", e);
        }
        catalogChanged.set(true);
    }

    /** Shows version 0 before it reads anything, so that whoever publishes meanwhile waits for this router. */
    private NodeSession presence() {
        NodeSession home = presence;
        if (home == null) {
            home = cluster.homeSession();
            presence = home;
            home.execute("SELECT set_config('application_name', ?, false)", "shardwright router " + address);
            presenceBackend = home.number(
                    "SELECT pg_backend_pid(), pg_advisory_lock_shared(%d, 0)".formatted(AdvisoryLocks.LOADED_VERSION));
            shownVersion = 0;
        }
        return home;
    }

    private void closePresence() {
        NodeSession home = presence;
        presence = null;
        if (home != null) {
            home.close();
        }
    }

    private void closeAnnouncer() {
        synchronized (announcing) {
            if (announcer != null) {
                announcer.close();
                announcer = null;
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        wake.release();
        closePresence();
        closeAnnouncer();
        for (AutoCloseable entry : catalogEntries) {
            try {
                entry.close();
            } catch (Exception e) {
                LOG.debug("The catalog drops the entry with the session", e);
            }
        }
    }
}
