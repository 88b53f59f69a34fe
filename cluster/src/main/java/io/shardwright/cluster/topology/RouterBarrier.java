package io.shardwright.cluster.topology;

import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Waits until the routers have loaded a version. Each shows what it has loaded as an advisory lock on the home node, not
 * in the catalog: a router that is cut off from the catalog still serves and so must be waited for, and the lock of one
 * that was killed goes at once.
 */
public final class RouterBarrier {
    private static final Logger LOG = LoggerFactory.getLogger(RouterBarrier.class);
    private static final Duration POLL = Duration.ofMillis(4);

    private static final String BEHIND = """
            SELECT coalesce(min(a.application_name), 'a router')
            FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
            WHERE l.locktype = 'advisory' AND l.classid = %d AND l.objsubid = 2 AND l.pid <> ?
                AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
            GROUP BY l.pid HAVING max(l.objid::int8) < ?""".formatted(AdvisoryLocks.LOADED_VERSION);

    private RouterBarrier() {}

    /** Whether some router has not loaded the home node's current version. */
    public static boolean isAnyBehind(NodeSession home) {
        return !home.texts(BEHIND, 0, home.number(ClusterSchema.VERSION)).isEmpty();
    }

    /**
     * Waits for the home node's current version.
     *
     * @param exceptBackend the process id of a router's connection that is not to be waited for, or 0
     * @return the routers that are still behind when patience ends
     */
    public static List<String> await(NodeSession home, Catalog catalog, long exceptBackend, Duration patience) {
        long version = home.number(ClusterSchema.VERSION);
        List<String> behind = home.texts(BEHIND, exceptBackend, version);
        if (!behind.isEmpty()) {
            wake(catalog);
        }
        Poll poll = Poll.backingOffFrom(POLL);
        while (!behind.isEmpty() && !poll.hasLasted(patience)) {
            poll.pause();
            behind = home.texts(BEHIND, exceptBackend, version);
        }
        return behind;
    }

    /** Tells the routers to look at the home node now. Without the catalog they notice a change by polling. */
    public static void wake(Catalog catalog) {
        try {
            if (catalog.isConnected()) {
                catalog.signal();
            }
        } catch (ShardwrightException e) {
            LOG.debug("The routers will notice by polling", e);
        }
    }
}
