package io.shardwright.app.rehearsal;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** A connection that runs SQL as it is written. */
record Database(Connection connection) implements AutoCloseable {
    void run(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        }
    }

    /** Each value is text, or empty for NULL. */
    List<List<Optional<String>>> rows(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            List<List<Optional<String>>> rows = new ArrayList<>();
            try (ResultSet result = statement.executeQuery(sql)) {
                while (result.next()) {
                    List<Optional<String>> row = new ArrayList<>();
                    for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                        row.add(Optional.ofNullable(result.getString(column)));
                    }
                    rows.add(row);
                }
            }
            return rows;
        }
    }

    /** The values of a query's first column that are not NULL. */
    List<String> texts(String sql) throws SQLException {
        return rows(sql).stream().flatMap(row -> row.get(0).stream()).toList();
    }

    CopyManager copies() throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }

    /** A server's own words for a failure, without pgjdbc's additions. */
    static String reason(SQLException failure) {
        return said(failure).map(ServerErrorMessage::getMessage).orElse(String.valueOf(failure.getMessage()));
    }

    static Optional<ServerErrorMessage> said(SQLException failure) {
        return Optional.ofNullable(failure instanceof PSQLException own ? own.getServerErrorMessage() : null);
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }
}
