package io.shardwright.cluster.node;

/** The keys of the advisory locks on the home node, as SQL arguments. Routers of other releases rely on them. */
public final class AdvisoryLocks {
    /** Shared by transactions that change the schema; exclusive while rows move. */
    public static final String SCHEMA = "1398231636, 1";

    /** Held by the one command that is changing the cluster. */
    public static final String COMMAND = "1398231636, 2";

    /** Held by that command while it lets go of {@link #SCHEMA} so often that DDL does well to wait. */
    public static final String GAPS = "1398231636, 3";

    /** Held by a transaction that stores or approves a plan. */
    public static final String PLANS = "1398231636, 20";

    /** Held by the router that applies the backlogs of asynchronous indexes. */
    public static final String INDEX_WORKER = "1398231636, 60";

    /** The first key of the lock by which a router shows the version that it has loaded, which is the second. */
    public static final int LOADED_VERSION = 1398231637;

    /** The first key of the lock that marks a connection as a router's, on any node. The second is the router's id. */
    public static final int ROUTERS_CONNECTION = 1398231639;

    private AdvisoryLocks() {}
}
