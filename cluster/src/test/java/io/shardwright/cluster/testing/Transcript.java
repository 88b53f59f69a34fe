package io.shardwright.cluster.testing;

import io.shardwright.cluster.node.NodeLogin;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PSQLWarning;

/** What a server answers to a psql script when pgjdbc runs it: for each statement, a SQLSTATE, or warnings and a result. */
public final class Transcript {
    private static final Pattern STATEMENT = Pattern.compile(
            "\\s*(?:(COPY [^\\n]* FROM STDIN[^\\n]*);\\n(.*?)^\\\\\\.$|(.*?);[ \\t]*$)",
            Pattern.DOTALL | Pattern.MULTILINE);

    /** A way to a server or a cluster. */
    @FunctionalInterface
    public interface Door {
        Connection connect(Properties properties) throws SQLException;
    }

    /** The ways in which pgjdbc can talk to a server. */
    public enum Protocol {
        SIMPLE("preferQueryMode", "simple"),
        EXTENDED_BINARY("prepareThreshold", "-1");

        private final String property;
        private final String value;

        Protocol(String property, String value) {
            this.property = property;
            this.value = value;
        }

        public Connection connect(NodeLogin login) throws SQLException {
            return connect(login::connect);
        }

        Connection connect(Door door) throws SQLException {
            Properties properties = new Properties();
            properties.setProperty(property, value);
            properties.setProperty("socketTimeout", "60");
            Connection connection = door.connect(properties);
            try (PreparedStatement zone = connection.prepareStatement("SET TimeZone = 'UTC'")) {
                zone.execute();
            }
            return connection;
        }
    }

    /** @param message is not part of the comparison */
    public record Reply(String state, List<String> lines, String message) {
        public boolean matches(Reply other) {
            return state.equals(other.state) && lines.equals(other.lines);
        }
    }

    private Transcript() {}

    /** @param ordered whether the order of rows counts */
    public static List<Reply> of(NodeLogin login, Protocol protocol, String script, boolean ordered)
            throws SQLException, IOException {
        return of(login::connect, protocol, script, ordered);
    }

    public static List<Reply> of(Door door, Protocol protocol, String script, boolean ordered)
            throws SQLException, IOException {
        List<Reply> replies = new ArrayList<>();
        try (Connection connection = protocol.connect(door)) {
            for (Matcher next = STATEMENT.matcher(script); next.find(); ) {
                try {
                    List<String> lines = next.group(1) != null
                            ? List.of("copied "
                                    + copies(connection).copyIn(next.group(1), new StringReader(next.group(2))))
                            : run(connection, next.group(3));
                    if (!ordered && lines.size() > 1) {
                        Collections.sort(lines);
                    }
                    replies.add(new Reply("00000", lines, ""));
                } catch (SQLException e) {
                    replies.add(new Reply(e.getSQLState(), List.of(), e.getMessage()));
                }
            }
        }
        return replies;
    }

    private static CopyManager copies(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }

    private static List<String> run(Connection connection, String sql) throws SQLException, IOException {
        List<String> lines = new ArrayList<>();
        if (sql.startsWith("COPY ")) {
            StringWriter out = new StringWriter();
            lines.add("copied " + copies(connection).copyOut(sql, out));
            lines.addAll(out.toString().lines().toList());
            return lines;
        }
        try (PreparedStatement statement =
                connection.prepareStatement(sql.replace("\\;", ";").replace(" ? ", " ?? "))) {
            boolean hasRows = statement.execute();
            for (SQLWarning warning = statement.getWarnings(); warning != null; warning = warning.getNextWarning()) {
                if (((PSQLWarning) warning)
                        .getServerErrorMessage()
                        .getSeverity()
                        .equals("WARNING")) {
                    lines.add("warning " + warning.getSQLState());
                }
            }
            if (!hasRows) {
                lines.add("count " + statement.getUpdateCount());
                return lines;
            }
            ResultSet rows = statement.getResultSet();
            ResultSetMetaData columns = rows.getMetaData();
            for (int column = 1; column <= columns.getColumnCount(); column++) {
                lines.add(column + " " + columns.getColumnLabel(column) + " " + columns.getColumnTypeName(column));
            }
            while (rows.next()) {
                StringJoiner row = new StringJoiner("|");
                for (int column = 1; column <= columns.getColumnCount(); column++) {
                    row.add(rows.getString(column));
                }
                lines.add(row.toString());
            }
        }
        return lines;
    }
}
