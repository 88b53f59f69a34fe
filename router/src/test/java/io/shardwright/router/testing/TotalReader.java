package io.shardwright.router.testing;

import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** The ways to add up all balances. Each must find zero, whatever transfers are under way. */
public enum TotalReader {
    AUTOCOMMIT,
    READ_COMMITTED,
    /** A statement for each node, none of which needs another node. */
    REPEATABLE_READ,
    SUBQUERIES,
    JOIN_ACROSS_NODES,
    /** A few rows at a time, with commits between the fetches. */
    PORTAL;

    public void check(Bank bank, Connection connection) throws SQLException {
        assertThat(read(bank, connection)).as("total by %s", this).isZero();
    }

    private long read(Bank bank, Connection connection) throws SQLException {
        if (this == READ_COMMITTED || this == REPEATABLE_READ || this == PORTAL) {
            connection.setAutoCommit(false);
        }
        long total = switch (this) {
            case AUTOCOMMIT, READ_COMMITTED -> number(connection, Bank.TOTAL);
            case REPEATABLE_READ -> nodeByNode(bank, connection);
            case SUBQUERIES ->
                number(
                        connection,
                        "SELECT (%1$s WHERE id = %2$d) + (%1$s WHERE id = %3$d) + (%1$s WHERE id NOT IN (%2$d, %3$d))"
                                .formatted(Bank.TOTAL, bank.accountOn(0), bank.accountOn(2)));
            case JOIN_ACROSS_NODES ->
                number(
                        connection,
                        "SELECT sum(a.balance + b.balance) FROM accounts a JOIN accounts b ON b.id = a.id + 1"
                                + " WHERE a.id % 2 = 0");
            case PORTAL -> inBatches(connection);
        };
        connection.setAutoCommit(true);
        return total;
    }

    private static long nodeByNode(Bank bank, Connection connection) throws SQLException {
        Jdbc.run(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        long total = 0;
        for (int node = 0; node < Bank.NODES; node++) {
            total += number(connection, Bank.TOTAL + " WHERE id = ANY (ARRAY" + bank.accountsOn(node) + ")");
        }
        return total;
    }

    private static long inBatches(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(Bank.ACCOUNTS / 5);
            long total = 0;
            for (ResultSet rows = statement.executeQuery("SELECT balance FROM accounts"); rows.next(); ) {
                total += rows.getLong(1);
            }
            return total;
        }
    }
}
