package io.shardwright.cluster.node;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/**
 * A connection of the router's role to one node, for Shardwright's own work. It ignores the search path, timeouts and
 * isolation level that the database sets for applications. Its failures name the node.
 */
public record NodeSession(Node node, Connection connection) implements AutoCloseable {
    /** Reads one row of a result. */
    @FunctionalInterface
    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    /** Work that needs the JDBC connection itself. */
    @FunctionalInterface
    public interface Work {
        void run(Connection connection) throws SQLException;
    }

    public static NodeSession open(Node node, Passwords passwords) {
        NodeLogin login = passwords.login(node.address());
        try {
            return new NodeSession(node, login.connectAsRouter(new Properties()));
        } catch (SQLException e) {
            throw login.unreachable(node.name(), e);
        }
    }

    public String name() {
        return node.name();
    }

    public CopyManager copies() throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }

    public NodeChannel channel() {
        return new JdbcChannel(name(), connection);
    }

    public boolean isClosed() {
        return channel().isBroken();
    }

    /** Runs one or more statements. Without parameters a question mark is just text. */
    public void execute(String sql, @Nullable Object... parameters) {
        run(unused -> {
            try (Statement statement = statement(sql, parameters)) {
                if (statement instanceof PreparedStatement prepared && parameters.length > 0) {
                    prepared.execute();
                } else {
                    statement.execute(sql);
                }
            }
        });
    }

    public <T> List<T> query(String sql, RowReader<T> reader, @Nullable Object... parameters) {
        try (Statement statement = statement(sql, parameters);
                ResultSet result = statement instanceof PreparedStatement prepared && parameters.length > 0
                        ? prepared.executeQuery()
                        : statement.executeQuery(sql)) {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(reader.read(result));
            }
            return rows;
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    /** The one row of a query. */
    public <T> T row(String sql, RowReader<T> reader, @Nullable Object... parameters) {
        return query(sql, reader, parameters).get(0);
    }

    /** The first row of a query that may have none. */
    public <T> Optional<T> find(String sql, RowReader<T> reader, @Nullable Object... parameters) {
        return query(sql, reader, parameters).stream().findFirst();
    }

    /** The rows of an open cursor, fetched in batches as they are needed. */
    public <T> Iterator<T> fetch(String cursor, int batchSize, RowReader<T> reader) {
        return Iterators.concat(new AbstractIterator<Iterator<T>>() {
            @Override
            protected @Nullable Iterator<T> computeNext() {
                List<T> batch = query("FETCH " + batchSize + " FROM " + cursor, reader);
                return batch.isEmpty() ? endOfData() : batch.iterator();
            }
        });
    }

    /** Reads all of a row's columns as texts. */
    public static List<String> columns(ResultSet row) throws SQLException {
        List<String> columns = new ArrayList<>();
        for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
            columns.add(row.getString(column));
        }
        return columns;
    }

    /** The first column of every row. */
    public List<String> texts(String sql, @Nullable Object... parameters) {
        return query(sql, row -> row.getString(1), parameters);
    }

    public String text(String sql, @Nullable Object... parameters) {
        return texts(sql, parameters).get(0);
    }

    public long number(String sql, @Nullable Object... parameters) {
        return query(sql, row -> row.getLong(1), parameters).get(0);
    }

    public boolean test(String sql, @Nullable Object... parameters) {
        return query(sql, row -> row.getBoolean(1), parameters).get(0);
    }

    /** Runs several statements in one round trip, and gives the one value of the last, which must be a query. */
    public String lastText(String statements) {
        NodeChannel channel = channel();
        channel.query(statements);
        return channel.lastValue();
    }

    public void run(Work work) {
        try {
            work.run(connection);
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    /** Runs the work in a transaction of its own, and commits unless it throws. */
    public void transaction(Runnable work) {
        transaction(() -> {
            work.run();
            return true;
        });
    }

    public <T> T transaction(Supplier<T> work) {
        begin();
        try {
            T result = work.get();
            run(Connection::commit);
            return result;
        } finally {
            end();
        }
    }

    public void begin() {
        run(unused -> connection.setAutoCommit(false));
    }

    /** Rolls back whatever is still open and returns to autocommit. A broken connection is closed instead. */
    public void end() {
        try {
            if (!connection.getAutoCommit()) {
                connection.rollback();
                connection.setAutoCommit(true);
            }
        } catch (SQLException e) {
            close();
        }
    }

    public ShardwrightException failure(SQLException cause) {
        return failure(name(), cause);
    }

    static ShardwrightException failure(String node, SQLException cause) {
        String code = String.valueOf(cause.getSQLState());
        SqlState state = Arrays.stream(SqlState.values())
                .filter(known -> known.code().equals(code))
                .findFirst()
                .orElse(code.startsWith("08") ? SqlState.CONNECTION_FAILURE : SqlState.INTERNAL_ERROR);
        return new ShardwrightException(state, node + " answered: " + cause.getMessage(), null, cause);
    }

    private Statement statement(String sql, @Nullable Object[] parameters) throws SQLException {
        if (parameters.length == 0) {
            Statement plain = connection.createStatement();
            plain.setEscapeProcessing(false);
            return plain;
        }
        PreparedStatement prepared = connection.prepareStatement(sql);
        for (int i = 0; i < parameters.length; i++) {
            prepared.setObject(i + 1, parameters[i]);
        }
        return prepared;
    }

    @Override
    public void close() {
        TextStatements.closeQuietly(connection);
    }
}
