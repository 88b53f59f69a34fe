package io.shardwright.cluster.ownership;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.core.text.Quoting;
import java.util.Collection;

/** The statements by which routers agree on a change of what names mean. They are for the router's role unless noted. */
public final class InvalidationSql {
    /** For any role, given a router's id: marks the connection as that router's, and gives the latest number. */
    public static final String INTRODUCE = "SELECT shardwright.introduce($1, " + NodeMetadata.FORMAT + ")";

    /** For the transaction that makes a change: its id. It loses its connection if its router freezes. */
    public static final String OWN_TRANSACTION = "SELECT pg_catalog.pg_current_xact_id(),"
            + " pg_catalog.set_config('idle_in_transaction_session_timeout', '30s', true)";

    /** The latest change's number, and whether its transaction is still open. */
    public static final String LATEST = """
            SELECT number, CASE WHEN transaction < pg_snapshot_xmax(pg_current_snapshot())
                                THEN pg_xact_status(transaction) = 'in progress' END IS TRUE
            FROM shardwright.rerouting""";

    /** Given a number: that change's names, or no row if another has followed it. */
    public static final String NAMES = "SELECT unnest(names) FROM shardwright.rerouting WHERE number = $1";

    /** Given a number: stores it on a node. */
    public static final String SPREAD = "SELECT setval('shardwright.rerouting_number', $1)";

    /** Given a number and a router's id: notes that the router is ready. */
    public static final String SAY_READY =
            "UPDATE shardwright.rerouting SET ready = ready || $2::integer WHERE number = $1";

    /** The ids of the routers that are ready, as one array. */
    public static final String READY = "SELECT ready FROM shardwright.rerouting";

    /** Given that array: the connections of all other routers. rerouting.sql has the same number. */
    public static final String UNREADY = """
            SELECT pid FROM pg_locks
            WHERE locktype = 'advisory' AND classid = %d AND objsubid = 2 AND objid::int8 <> ALL ($1::int8[])
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""".formatted(AdvisoryLocks.ROUTERS_CONNECTION);

    /** The same, but it also tells them to end. */
    public static final String END_UNREADY = "SELECT pg_terminate_backend(pid) FROM (" + UNREADY + ") unready";

    private InvalidationSql() {}

    /** Given a transaction's id: makes its change the latest, and gives the number. */
    public static String announce(Collection<String> names) {
        return names.stream()
                .map(Quoting::literal)
                .collect(joining(
                        ", ",
                        "UPDATE shardwright.rerouting SET number = number + 1, transaction = $1, names = ARRAY[",
                        "], ready = '{}' RETURNING number"));
    }
}
