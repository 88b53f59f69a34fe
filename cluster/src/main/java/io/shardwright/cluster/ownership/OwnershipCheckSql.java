package io.shardwright.cluster.ownership;

/** The routers' side of the {@link OwnershipLocks}. Any role may run these. */
public final class OwnershipCheckSql {
    /** The advisory lock that stands for an ownership lease, as SQL arguments. guard.sql has the same numbers. */
    static final String LEASE_LOCK = "1398231636, 100";

    /** For a connection in no transaction. It gives a row as {@link #STATE} does, or none if moves are going on. */
    public static final String TAKE_LEASE =
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT * FROM shardwright.enter_quiet(); COMMIT";

    public static final String RELEASE_LEASE = "SELECT pg_catalog.pg_advisory_unlock_shared(" + LEASE_LOCK + ")";

    /** Keeps a connection's lease until its transaction ends, whatever becomes of the session's lock. */
    public static final String KEEP_LEASE = "SELECT pg_catalog.pg_advisory_xact_lock_shared(" + LEASE_LOCK + ")";

    public static final String ALLOWS_LEASES = "SELECT quiet FROM shardwright.guard";

    /** Keeps all the node's shards where they are until the transaction ends. It takes no snapshot. */
    public static final String LOCK_NODE = "LOCK TABLE shardwright.guard, shardwright.all_shards IN ACCESS SHARE MODE";

    /** The version of the node's ownership list, and the oldest version of the layout that the node accepts. */
    public static final String STATE = "SELECT ownership, required_version FROM shardwright.guard";

    /**
     * Keeps one shard where it is, and says whether it is here. The parameters are the layout's version; the group, the
     * shard's id and its encoded bounds, or NULLs for none; and whether to fail with {@link #STALE} rather than say no.
     */
    public static final String SHARD = "SELECT shardwright.guard_shard($1, $2, $3, $4, $5, $6)";

    public static final String STALE = "55SW1";

    /** For the router's role: {@link #STATE} in every row, with a group, an id and two bounds unless the list is empty. */
    public static final String OWNERSHIP_LIST = """
            SELECT ownership, required_version, group_name, shard_id, lower_token, upper_token
            FROM shardwright.guard LEFT JOIN shardwright.owned_shard ON true""";

    private OwnershipCheckSql() {}
}
