package io.shardwright.router.effects;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.FeedTransaction;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import java.util.List;
import java.util.function.Consumer;

/**
 * Takes a client's transaction to the nodes for one drain of the change feed.
 *
 * @param code what the statement has run besides its own text
 * @param verifier checks a node's ownership
 * @param beforeUse prepares a connection on which the user's code may run
 */
record FeedCalls(SideEffects session, Effects code, Consumer<String> verifier, Consumer<NodeConnection> beforeUse)
        implements FeedTransaction<RuntimeException> {
    @Override
    public String query(String node, String sql, List<String> parameters) {
        NodeConnection connection = reach(node).joinForRows(node, true);
        beforeUse.accept(connection);
        return select(connection, sql, parameters);
    }

    @Override
    public String lock(String node, TableName table, String sql, List<String> parameters) {
        Transaction transaction = reach(node);
        NodeConnection connection = transaction.joinForSchema(node, false);
        return transaction.snapshots().accessing(() -> AccessSet.of(table.sql()), () -> AccessSet.NOTHING, () -> {
            transaction.awaitCommits(connection);
            return select(connection, sql, parameters);
        });
    }

    /** The feed takes locks that one server would not, so a deadlock here need not be the client's fault. */
    private static String select(NodeConnection connection, String sql, List<String> parameters) {
        try {
            return connection.selectValue(sql, parameters);
        } catch (SqlError e) {
            if (e.is(SqlState.DEADLOCK_DETECTED)) {
                throw Transaction.serializationFailure(
                        "could not serialize access to rows that a change must reach on another node");
            }
            throw e;
        }
    }

    private Transaction reach(String node) {
        verifier.accept(node);
        session.transaction().tracer().sent(node, null);
        return session.transaction();
    }

    @Override
    public String aside(String node, String sql, String parameter) {
        return session.connections().pools().selectValue(node, sql, Value.text(parameter));
    }

    @Override
    public void moving(TableName table, String source, String target, Cause cause) {
        if (cause == Cause.NEW_CHILD) {
            session.keyErrors().insertedOnWrongNode();
        }
        if (cause != Cause.NEW_KEY && cause != Cause.FOLLOWING) {
            requireNoDependence(table, cause);
        }
        Transaction transaction = session.transaction();
        AccessSet rows = AccessSet.of(table.sql());
        for (String node : List.of(source, target)) {
            verifier.accept(node);
            transaction.snapshots().accessing(() -> rows, () -> rows, () -> transaction.joinForRows(node, true));
        }
        session.cacheWrites().moved(table);
    }

    /** The statement's code has run on the node that the rows are leaving, and saw only that node's rows. */
    private void requireNoDependence(TableName table, Cause cause) {
        var sharded = session.schema().context().layout().shardedTables().keySet();
        if (code.isOpaque()
                || code.reads().stream().anyMatch(sharded::contains)
                || (code.has(Trait.CHANGES_ROWS) && code.writes().stream().anyMatch(sharded::contains))) {
            throw cause != Cause.INSERTED_BY_CODE
                    ? ShardwrightException.refusal(
                            "a row of " + table + " got a parent on another node, and a view, trigger, policy or"
                                    + " function of the statement may have looked for that parent's rows where the row was",
                            "In place of a view, update its table. Otherwise insert a row for the new parent, and"
                                    + " delete the old one.")
                    : ShardwrightException.refusal(
                            "the shard key of a new row of " + table + " belongs on another node",
                            "A trigger or function that reads or changes sharded rows can write only rows with the key"
                                    + " that it runs for.");
        }
    }

    @Override
    public void checkKeys() {
        session.indexes().drain();
    }
}
