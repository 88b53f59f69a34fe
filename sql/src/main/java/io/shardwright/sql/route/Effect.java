package io.shardwright.sql.route;

/** What a statement may do, itself or through views, defaults, triggers and functions, that its router must know. */
public enum Effect {
    WRITES,
    LOCKS_ROWS,
    /** It may change a reference table or a shard key, and so leave changes in the feed. */
    FEEDS,
    /** It may write a row whose parent or children, by a foreign key or placing link, must then be looked for on other nodes. */
    CHECKS_FOREIGN_KEYS,
    /** Its ON CONFLICT may meet a row on another node than that of the new row. */
    CONFLICTS_ANYWHERE,
    /** It reads the start of the transaction in its text, its views or the defaults that it uses. */
    READS_NOW,
    /** It may change settings: those that {@link Routing#settings} names. */
    CHANGES_SETTINGS,
    /** It may take an advisory lock that outlives the transaction, make a temporary object or open a cursor. */
    HOLDS_SESSION_STATE,
    /** It runs code that may leave any setting, role or other state in its session. */
    RUNS_UNKNOWN_CODE,
    /** Its only obstacle is code that may use sharded tables, which a trial on the home node can overcome. */
    RUNS_ON_TRIAL,
    /** Its code may leave notifications or rows for the home node on other nodes, or fire for the statement on each. */
    RELAYS,
    /** It writes rows whose triggers or policies use other rows of their key, and would miss them if that changed. */
    KEEPS_TO_KEY,
    USES_SEQUENCES,
    NOTIFIES,
    RUNS_DDL,
    /** It names a relation or function that is neither in the schema nor built in, so the schema may be stale. */
    NAMES_UNKNOWN
}
