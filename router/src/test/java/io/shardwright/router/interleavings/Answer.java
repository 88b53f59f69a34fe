package io.shardwright.router.interleavings;

import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/**
 * What a server said to a statement.
 *
 * @param rows each with a bar between its values; sorted, unless the statement is a query with ORDER BY
 * @param count of the rows that it returned or changed
 * @param message of an error; it is not compared
 */
record Answer(String state, List<String> rows, int count, String message) {
    private static final String SUCCESS = "00000";

    static Answer to(Sql sql, Connection connection) {
        try {
            return sql.text().startsWith("COPY") ? copy(sql, connection) : execute(sql, connection);
        } catch (SQLException e) {
            return new Answer(String.valueOf(e.getSQLState()), List.of(), 0, e.getMessage());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The rows for COPY FROM are on the lines after the statement. */
    private static Answer copy(Sql sql, Connection connection) throws SQLException, IOException {
        CopyManager copies = connection.unwrap(PGConnection.class).getCopyAPI();
        String[] parts = sql.text().split("\n", 2);
        StringWriter out = new StringWriter();
        long count =
                parts.length > 1 ? copies.copyIn(parts[0], new StringReader(parts[1])) : copies.copyOut(parts[0], out);
        return new Answer(
                SUCCESS, out.toString().replace('\t', '|').lines().sorted().toList(), (int) count, "");
    }

    private static Answer execute(Sql sql, Connection connection) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
            for (int i = 0; i < sql.parameters().size(); i++) {
                statement.setObject(i + 1, sql.parameters().get(i));
            }
            if (!statement.execute()) {
                return new Answer(SUCCESS, List.of(), statement.getUpdateCount(), "");
            }
            List<String> rows = new ArrayList<>();
            for (ResultSet result = statement.getResultSet(); result.next(); ) {
                StringJoiner row = new StringJoiner("|");
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row.toString());
            }
            if (!sql.text().startsWith("SELECT") || !sql.text().contains("ORDER BY")) {
                Collections.sort(rows);
            }
            return new Answer(SUCCESS, rows, rows.size(), "");
        }
    }

    boolean failed() {
        return !state.equals(SUCCESS);
    }

    boolean isSerializationFailure() {
        return state.equals("40001");
    }

    boolean matches(Answer other) {
        return state.equals(other.state) && rows.equals(other.rows) && count == other.count;
    }

    Answer inAnyOrder() {
        return new Answer(state, rows.stream().sorted().toList(), count, message);
    }

    /** The only value of the first row. */
    int number() {
        Invariant.SAME_ANSWER.require(count > 0, "a row that is always there was not found");
        return Integer.parseInt(rows.get(0));
    }

    @Override
    public String toString() {
        return failed() ? state + " " + message.replace('\n', ' ') : rows.isEmpty() ? count + " rows" : rows.toString();
    }
}
