package io.shardwright.cluster.commit;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Commits the open transactions of several JDBC connections as one, by the steps of {@link TransactionId}. */
public final class TwoPhaseCommit {
    private static final Logger LOG = LoggerFactory.getLogger(TwoPhaseCommit.class);

    private TwoPhaseCommit() {}

    /**
     * Commits on all nodes or on none. Either way no transaction stays open, and autocommit stays off.
     *
     * @param transactions by node name; the first decides
     * @throws SQLException if nothing was committed
     * @throws ShardwrightException with SQLSTATE 08007 if the decider's reply was lost, so that only recovery can tell
     */
    public static void commit(String cluster, Map<String, Connection> transactions) throws SQLException {
        List<Map.Entry<String, Connection>> nodes = List.copyOf(transactions.entrySet());
        TransactionId id = TransactionId.create(cluster, nodes.get(0).getKey());
        Connection decider = nodes.get(0).getValue();
        List<Map.Entry<String, Connection>> prepared = new ArrayList<>();
        boolean committing = false;
        try {
            // Each step below begins by settling, which is early enough unless an earlier one has taken a gate.
            for (Map.Entry<String, Connection> node : nodes.subList(Math.min(2, nodes.size()), nodes.size())) {
                Jdbc.execute(node.getValue(), TransactionId.SETTLE);
            }
            if (nodes.size() > 1) {
                Jdbc.execute(decider, id.decideSql());
            }
            for (Map.Entry<String, Connection> node : nodes.subList(1, nodes.size())) {
                Jdbc.execute(node.getValue(), id.prepareSql(node.getKey()));
                prepared.add(node);
            }
            committing = true;
            decider.commit();
        } catch (SQLException failure) {
            if (committing && decider.isClosed()) {
                throw new ShardwrightException(
                        SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                        "the connection to " + id.decider() + " broke during a commit",
                        "Once that node is back, a router finishes the transaction or undoes it on all nodes.",
                        failure);
            }
            transactions.values().forEach(connection -> rollBack(connection, failure));
            finish(prepared, id::rollbackPreparedSql);
            throw failure;
        }
        finish(prepared, id::commitPreparedSql);
    }

    private static void rollBack(Connection connection, SQLException cause) {
        try {
            connection.rollback();
        } catch (SQLException broken) {
            cause.addSuppressed(broken);
        }
    }

    private static void finish(List<Map.Entry<String, Connection>> prepared, Function<String, String> sql) {
        for (Map.Entry<String, Connection> node : prepared) {
            Connection connection = node.getValue();
            try {
                connection.setAutoCommit(true);
                try {
                    Jdbc.execute(connection, sql.apply(node.getKey()));
                } finally {
                    connection.setAutoCommit(false);
                }
            } catch (SQLException failure) {
                LOG.warn("Recovery must finish a transaction on {}: {}", node.getKey(), failure.getMessage());
            }
        }
    }
}
