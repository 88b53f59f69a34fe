package io.shardwright.cluster.load;

import io.shardwright.cluster.metadata.Scripts;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;

/**
 * The home node's tables of plans, automatic and adaptive mode, and measured load. They are there, and not in the catalog, so that
 * they are as durable as the data and outlive a lost catalog. They are made at their first use.
 */
public final class HomeTables {

    private HomeTables() {}

    public static NodeSession open(Cluster cluster) {
        NodeSession home = cluster.homeSession();
        try {
            // A handover of the home role that is in doubt keeps these tables locked.
            home.execute("SET lock_timeout = '30s'");
            if (home.test("SELECT to_regclass('shardwright.router_load') IS NULL AND shardwright.require_home()")) {
                exclusively(home, () -> home.execute(Scripts.HOME_TABLES));
            }
            return home;
        } catch (RuntimeException e) {
            home.close();
            throw e;
        }
    }

    /** Runs a transaction that no other of its kind overlaps. A process that freezes within it is cut off. */
    public static void exclusively(NodeSession home, Runnable work) {
        home.transaction(() -> {
            home.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock("
                    + AdvisoryLocks.PLANS + ")");
            work.run();
        });
    }
}
