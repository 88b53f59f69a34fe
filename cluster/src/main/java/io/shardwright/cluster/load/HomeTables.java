package io.shardwright.cluster.load;

import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;

/**
 * The home node's tables of plans, automatic and adaptive mode, and measured load. They are there, and not in the catalog, so that
 * they are as durable as the data and outlive a lost catalog. They are made at their first use.
 */
public final class HomeTables {
    private static final String TABLES = """
            CREATE TABLE IF NOT EXISTS shardwright.plan (
                id bigint PRIMARY KEY, format integer NOT NULL, purpose text NOT NULL,
                created timestamptz NOT NULL DEFAULT now(), state text NOT NULL,
                started boolean NOT NULL DEFAULT false, engaged boolean NOT NULL DEFAULT false,
                automatic boolean NOT NULL DEFAULT false, rate bigint NOT NULL,
                rows_moved bigint NOT NULL DEFAULT 0, busy_millis bigint NOT NULL DEFAULT 0,
                note text, forecast text NOT NULL, course text NOT NULL);
            CREATE TABLE IF NOT EXISTS shardwright.automatic (
                only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
                format integer NOT NULL, settings text NOT NULL, note text);
            CREATE TABLE IF NOT EXISTS shardwright.adaptive (LIKE shardwright.automatic INCLUDING ALL);
            CREATE TABLE IF NOT EXISTS shardwright.hot_remedy (
                plan bigint PRIMARY KEY, format integer NOT NULL, group_name text NOT NULL, fields text NOT NULL,
                key text NOT NULL, remedy text NOT NULL, undoing boolean NOT NULL);
            CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.traffic (
                shape bytea PRIMARY KEY, format integer NOT NULL, written timestamptz NOT NULL, text text NOT NULL,
                calls float8 NOT NULL, millis float8 NOT NULL);
            CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.router_load (
                router text PRIMARY KEY, format integer NOT NULL, written timestamptz NOT NULL, report text NOT NULL)""";

    private HomeTables() {}

    public static NodeSession open(Cluster cluster) {
        NodeSession home = cluster.homeSession();
        try {
            // A handover of the home role that is in doubt keeps these tables locked.
            home.execute("SET lock_timeout = '30s'");
            if (home.test("SELECT to_regclass('shardwright.router_load') IS NULL AND shardwright.require_home()")) {
                exclusively(home, () -> home.execute(TABLES));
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
