package io.shardwright.cluster.index;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Keeps indexes right for writes that no router makes, and brings asynchronous ones up to date. */
public final class IndexUpkeep {
    private static final int BACKLOG_BATCH = 2_000;

    /** A deadlock that spans nodes is not seen, and a process that freezes must not keep its locks. */
    private static final String TIMEOUTS =
            "SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '10s'";

    private IndexUpkeep() {}

    /**
     * Does the triggers' work where {@code session_replication_role} silences them. It sets the transaction's time zone
     * to UTC, if the table has an index.
     *
     * @param condition picks rows of the ancestry's table on this node, and may read its ancestors
     * @param sign -1 before those rows are deleted, +1 after they have been inserted
     */
    public static void note(NodeSession node, Ancestry ancestry, String condition, int sign) {
        TableName table = ancestry.table();
        for (GlobalIndex index : IndexCatalog.read(node)) {
            if (index.table().equals(table)) {
                node.execute(IndexSql.SETTINGS + ";" + new IndexSql(index).note(ancestry.tablesSql(), condition, sign));
            }
        }
        if (sign > 0) {
            node.execute("SELECT shardwright.note_ids(?::regclass, ?)", table.sql(), condition);
        }
    }

    /**
     * Writes the entries that the transaction owes. A duplicate fails with 23505.
     *
     * @param sources the sessions that have written rows or {@linkplain #note noted} them
     * @param join gives a node's session in the same transaction; all that it gives must take part in the commit
     */
    public static void carry(Cluster cluster, Collection<NodeSession> sources, Function<String, NodeSession> join) {
        try (NodeSessions apart = new NodeSessions(cluster)) {
            IndexFeed.carry(
                    sources.stream().map(NodeSession::name).toList(),
                    new IdCheck(new OwnKeyCalls(cluster.state().nodeNames(), join, apart::on)),
                    new OwnTransaction(
                            cluster.state(),
                            sources.stream()
                                    .limit(1)
                                    .flatMap(node -> IndexCatalog.read(node).stream())
                                    .toList(),
                            join));
        }
    }

    /** Returns once every change that was committed before the call has reached its index. */
    public static void catchUp(Cluster cluster) {
        try (NodeSessions sessions = new NodeSessions(cluster)) {
            List<String> nodes = cluster.refresh().nodeNames();
            for (GlobalIndex index :
                    IndexCatalog.read(sessions.on(cluster.state().home().name()))) {
                if (!index.sync()) {
                    nodes.forEach(node -> empty(cluster, sessions, index, node));
                    nodes.forEach(node -> tidy(sessions.on(node), index));
                }
            }
        }
    }

    /** Applies all that waits on one node, which is about to leave. */
    public static void emptyBacklogs(Cluster cluster, String node) {
        try (NodeSessions sessions = new NodeSessions(cluster)) {
            IndexCatalog.read(sessions.on(node)).forEach(index -> empty(cluster, sessions, index, node));
        }
    }

    private static void empty(Cluster cluster, NodeSessions sessions, GlobalIndex index, String node) {
        String since = sessions.on(node).text("SELECT clock_timestamp()::text");
        String waiting = "SELECT EXISTS (SELECT FROM " + new IndexSql(index).entries()
                + "_backlog WHERE recorded_at <= ?::timestamptz)";
        Poll poll = Poll.every(Duration.ofMillis(20));
        while (sessions.on(node).test(waiting, since)) {
            if (!applyBacklog(cluster, sessions, index, node)) {
                // The rest, if any, is in a worker's transaction, which may be in doubt.
                poll.pause();
                if (sessions.on(node).test(waiting, since)) {
                    cluster.resolveDoubts(Duration.ofSeconds(2));
                }
            }
        }
    }

    /** Moves a batch from a node's backlog into the index, in one transaction, and says whether there may be more. */
    static boolean applyBacklog(Cluster cluster, NodeSessions sessions, GlobalIndex index, String node) {
        IndexSql sql = new IndexSql(index);
        if (!sessions.on(node).test("SELECT EXISTS (SELECT FROM " + sql.entries() + "_backlog)")) {
            return false;
        }
        Map<String, NodeSession> joined = new LinkedHashMap<>();
        Function<String, NodeSession> join = name -> {
            NodeSession session = joined.get(name);
            if (session == null) {
                session = sessions.on(name);
                joined.put(name, session);
                session.begin();
                session.execute(TIMEOUTS);
            }
            return session;
        };
        try {
            Entry.Batch batch = Entry.Batch.decode(join.apply(node).text(sql.takeBacklog(BACKLOG_BATCH)));
            IndexFeed.write(batch.entries(), new OwnTransaction(cluster.state(), List.of(index), join));
            cluster.commit(joined.values(), AccessSet.NOTHING);
            return batch.more();
        } finally {
            joined.values().forEach(NodeSession::end);
        }
    }

    /** Deletes a node's pairs of entries that cancel each other. */
    static void tidy(NodeSession node, GlobalIndex index) {
        IndexSql sql = new IndexSql(index);
        boolean more = node.test("SELECT EXISTS (SELECT FROM " + sql.entries() + " WHERE n < 0)");
        while (more) {
            more = node.transaction(() -> {
                // A move must take both entries of a pair, or neither.
                node.execute(TIMEOUTS + ";" + IndexSql.SETTINGS + ";" + OwnershipCheckSql.LOCK_NODE);
                Entry.Batch batch = Entry.Batch.decode(node.text(sql.takeCancelled(BACKLOG_BATCH)));
                OwnTransaction.write(node, batch.entries());
                return batch.more();
            });
        }
    }
}
