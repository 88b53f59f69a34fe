package io.shardwright.sql;

import io.shardwright.core.schema.Schema;
import io.shardwright.sql.schema.SchemaReader;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One PostgreSQL for the tests of this module. It stops when they end. */
public final class LiveServer {
    private static EmbeddedPostgres server;

    private LiveServer() {}

    /** A superuser's connection to a new, empty database. SQL sent through it is not touched by the driver. */
    public static synchronized Connection newDatabase(String name) throws IOException, SQLException {
        if (server == null) {
            server = EmbeddedPostgres.builder().setLocaleConfig("locale", "C").start();
        }
        try (Connection first = server.getPostgresDatabase().getConnection()) {
            execute(first, "CREATE DATABASE " + name);
        }
        return server.getDatabase("postgres", name, Map.of("preferQueryMode", "simple"))
                .getConnection();
    }

    public static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        }
    }

    /** The columns' names, and then each row. */
    public static List<List<String>> table(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            ResultSet result = statement.executeQuery(query);
            List<String> names = new ArrayList<>();
            for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                names.add(result.getMetaData().getColumnLabel(column));
            }
            List<List<String>> rows = new ArrayList<>(List.of(names));
            while (result.next()) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= names.size(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        }
    }

    public static String value(Connection connection, String query) throws SQLException {
        return table(connection, query).get(1).get(0);
    }

    public static Schema schema(Connection connection) throws SQLException {
        return SchemaReader.parse(value(connection, SchemaReader.QUERY));
    }
}
