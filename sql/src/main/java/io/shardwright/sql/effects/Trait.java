package io.shardwright.sql.effects;

/** Something that code may do, besides reading and writing the tables that it names. */
public enum Trait {
    /** Runs SQL that is put together at run time, or rewrite rules, so that it may do anything. */
    DYNAMIC_SQL,
    /** Is written in a language that is not analysed, so that it may do anything. */
    FOREIGN_LANGUAGE,
    /** Changes the schema, other than its own temporary objects. */
    DDL,
    SEQUENCES,
    /** Sets or restarts a sequence, which may then repeat its values. It comes with {@link #SEQUENCES}. */
    RESETS_SEQUENCES,
    /** Changes settings; {@link Effects#settings} has those whose names are known. */
    SETTINGS,
    /** Changes settings whose names are not known. It comes with {@link #SETTINGS}. */
    UNKNOWN_SETTINGS,
    /** Reads settings whose names are not known; {@link Effects#namedReads} has the others. */
    READS_UNKNOWN_SETTINGS,
    /** Changes state in its server process that neither RESET nor DISCARD clears, such as an extension's variables. */
    BACKEND_STATE,
    ADVISORY_LOCKS,
    /** Runs NOTIFY, LISTEN or UNLISTEN. */
    NOTIFY,
    /** Notifies through a stand-in, whose notifications the router can carry to the home node. */
    RELAYED_NOTIFY,
    TEMPORARY_OBJECTS,
    /** Reads the time at which the transaction or statement began. */
    CURRENT_TIME,
    /** Reads the time at which the statement began. It comes with {@link #CURRENT_TIME}. */
    STATEMENT_TIME,
    /** Reads the text of the statement that runs it. */
    QUERY_TEXT,
    /** Gives its transaction an id, and reads it. */
    OWN_TRANSACTION_ID,
    /** Reads a snapshot, the status of a transaction, or whether its own has an id. */
    TRANSACTION_IDS,
    /** Reads the clock or its transaction's id through a stand-in, which gives the value that the router has pinned. */
    PINNED,
    /** Reads one of them otherwise, in stored code, and so gets the value of the node that it runs on. */
    UNPINNED,
    /** Sets or inspects a sequence or other transactions, of which only the home node knows. */
    HOME_STATE,
    /** Calls a built-in or compiled function that is volatile, such as {@code random}. */
    VOLATILE,
    /** Writes in a way that depends on the rows that a table has: by anything but a plain INSERT. */
    CHANGES_ROWS,
    /** Commits or rolls back. */
    TRANSACTION_CONTROL,
    /** Opens a cursor, which may outlive it. */
    CURSORS,
    LARGE_OBJECTS,
    /** Locks rows or tables. */
    ROW_LOCKS
}
