package io.shardwright.core.key;

import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** The one PostgreSQL server of this module's tests. It stops when they end. */
public final class LiveServer {
    private static final Connection CONNECTION = connect();

    private LiveServer() {}

    private static Connection connect() {
        try {
            return EmbeddedPostgres.builder()
                    .setServerConfig("listen_addresses", "127.0.0.1")
                    .start()
                    .getPostgresDatabase()
                    .getConnection();
        } catch (IOException | SQLException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** Runs one or more statements, and gives the rows of the last query as text. */
    public static List<List<String>> rows(String sql) throws SQLException {
        try (Statement statement = CONNECTION.createStatement()) {
            statement.setEscapeProcessing(false);
            List<List<String>> rows = new ArrayList<>();
            for (boolean isQuery = statement.execute(sql);
                    isQuery || statement.getUpdateCount() >= 0;
                    isQuery = statement.getMoreResults()) {
                if (isQuery) {
                    rows = read(statement.getResultSet());
                }
            }
            return rows;
        }
    }

    public static List<String> column(String sql) throws SQLException {
        return rows(sql).stream().map(row -> row.get(0)).toList();
    }

    private static List<List<String>> read(ResultSet result) throws SQLException {
        List<List<String>> rows = new ArrayList<>();
        while (result.next()) {
            List<String> row = new ArrayList<>();
            for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                row.add(result.getString(column));
            }
            rows.add(row);
        }
        return rows;
    }
}
