package io.shardwright.cluster.topology;

import io.shardwright.cluster.node.NodeSession;
import java.time.Duration;
import java.util.List;

/** A change on the home node that routers must load, and that leaves the layout as it is. It may come while rows move. */
public final class Announcement {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private Announcement() {}

    /**
     * Makes the change under a new {@code ClusterSchema#version}, and waits for the routers. Such changes take turns, with
     * each other and with DDL.
     *
     * @return the routers that are still behind when patience ends
     */
    public static List<String> publish(Cluster cluster, NodeSession home, Runnable change) {
        home.transaction(() -> {
            home.execute("SET LOCAL lock_timeout = %1$d; SET LOCAL idle_in_transaction_session_timeout = %1$d"
                    .formatted(PATIENCE.toMillis()));
            home.execute("UPDATE shardwright.version SET number = number + 1");
            change.run();
        });
        return RouterBarrier.await(home, cluster.catalog(), 0, PATIENCE);
    }
}
