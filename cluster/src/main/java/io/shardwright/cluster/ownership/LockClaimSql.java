package io.shardwright.cluster.ownership;

/** The statements by which a router follows a statement that locks tables on every node. They are for its own role. */
public final class LockClaimSql {
    /** Given a backend: the relations that it has locked or waits for, with schema, name, mode, granted and is-a-table. */
    public static final String LOCKS = """
            SELECT n.nspname, c.relname, l.mode, l.granted, c.relkind IN ('r', 'p') AND n.nspname <> 'shardwright'
            FROM pg_locks l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE l.pid = $1 AND l.locktype = 'relation' AND c.relpersistence <> 't'""";

    /** Given a backend: a name for each wait that it causes, and the mode if that is for a relation. */
    public static final String BLOCKED = """
            SELECT concat(pid, ' ', virtualtransaction, ' ', waitstart), CASE locktype WHEN 'relation' THEN mode ELSE '' END
            FROM pg_locks WHERE CASE WHEN NOT granted THEN $1 = ANY (pg_blocking_pids(pid)) END""";

    /** Given a claimant, a schema, a table and whether reads must wait too: makes or renews a claim for 3 seconds. */
    public static final String CLAIM = """
            INSERT INTO shardwright.lock_claim VALUES ($1, $2, $3, $4, now() + interval '3 seconds')
            ON CONFLICT (claimant, schema_name, table_name)
            DO UPDATE SET blocks_reads = excluded.blocks_reads, expires_at = excluded.expires_at""";

    /** Given a claimant: ends its claims, and those that others have left behind. */
    public static final String WITHDRAW =
            "DELETE FROM shardwright.lock_claim WHERE claimant = $1 OR expires_at < now() - interval '1 minute'";

    /** The claims in force: schema, table and whether reads must wait too. */
    public static final String CLAIMS = """
            SELECT schema_name, table_name, bool_or(blocks_reads) FROM shardwright.lock_claim
            WHERE expires_at > now() GROUP BY 1, 2""";

    private LockClaimSql() {}
}
