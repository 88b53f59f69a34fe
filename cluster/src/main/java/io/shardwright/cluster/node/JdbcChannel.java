package io.shardwright.cluster.node;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/** A JDBC connection as a channel. A request runs as it is sent. */
public final class JdbcChannel implements NodeChannel {
    private final String node;
    private final Connection connection;
    private boolean hasEndedTransaction;
    private String lastValue = "";

    public JdbcChannel(String node, Connection connection) {
        this.node = node;
        this.connection = connection;
    }

    @Override
    public String node() {
        return node;
    }

    @Override
    public void query(String sql) {
        try {
            // The driver must not open a new transaction round COMMIT PREPARED.
            boolean outside = hasEndedTransaction && !connection.getAutoCommit();
            if (outside) {
                connection.setAutoCommit(true);
            }
            try {
                lastValue = run(sql);
            } finally {
                hasEndedTransaction = !inTransaction();
                if (outside && !isBroken()) {
                    connection.setAutoCommit(false);
                }
            }
        } catch (SQLException e) {
            throw NodeSession.failure(node, e);
        }
    }

    private String run(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            String last = "";
            for (boolean rows = statement.execute(sql);
                    rows || statement.getUpdateCount() != -1;
                    rows = statement.getMoreResults()) {
                if (rows && statement.getResultSet().next()) {
                    last = String.valueOf(statement.getResultSet().getString(1));
                }
            }
            return last;
        }
    }

    @Override
    public String lastValue() {
        return lastValue;
    }

    @Override
    public boolean inTransaction() {
        return !isBroken() && ((BaseConnection) connection).getTransactionState() != TransactionState.IDLE;
    }

    @Override
    public boolean isBroken() {
        try {
            return connection.isClosed();
        } catch (SQLException e) {
            return true;
        }
    }
}
