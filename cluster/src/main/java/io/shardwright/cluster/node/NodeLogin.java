package io.shardwright.cluster.node;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Properties;

/** All that it takes to log in to a database. */
public record NodeLogin(NodeAddress address, String password) {
    /** A connection in autocommit mode, with the server's own defaults for the role. */
    public Connection connect() throws SQLException {
        return connect(new Properties());
    }

    /** As {@link #connect()}, with further properties for the driver. */
    public Connection connect(Properties extra) throws SQLException {
        Properties properties = address.tls().forDriver();
        properties.setProperty("user", address.user());
        properties.setProperty("password", password);
        properties.setProperty("ApplicationName", "shardwright");
        properties.setProperty("connectTimeout", "5");
        properties.setProperty("loginTimeout", "15");
        properties.setProperty("tcpKeepAlive", "true");
        // A server that asks for the password itself may be an impostor.
        properties.setProperty("requireAuth", "scram-sha-256,none");
        properties.putAll(extra);
        return DriverManager.getConnection("jdbc:postgresql://" + address.location(), properties);
    }

    /** As {@link #connect(Properties)}, for the router's role, with its {@link PinnedSettings}. */
    public Connection connectAsRouter(Properties extra) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(extra);
        properties.setProperty("options", PinnedSettings.options());
        // A table's code, which some commands run, could put a statement of its own in the place of a named one.
        properties.setProperty("prepareThreshold", "0");
        Connection connection = connect(properties);
        try {
            Optional<String> rest =
                    PinnedSettings.afterLogin(connection.getMetaData().getDatabaseProductVersion());
            if (rest.isPresent()) {
                TextStatements.execute(connection, rest.get());
            }
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }

    /** The failure to show a user when {@link #connect()} throws. */
    public ShardwrightException unreachable(String nodeName, SQLException cause) {
        boolean rejected = String.valueOf(cause.getSQLState()).startsWith("28");
        return new ShardwrightException(
                rejected ? SqlState.INVALID_AUTHORIZATION : SqlState.CONNECTION_FAILURE,
                "Cannot connect to " + nodeName + " at " + address + ": " + cause.getMessage(),
                rejected
                        ? "Check the role's password, and that pg_hba.conf lets it in by scram-sha-256."
                        : "Check that the server runs and that the database exists"
                                + (address.tls().isRequired()
                                        ? ", and that its certificate fits the URL's host and sslrootcert."
                                        : "."),
                cause);
    }

    /** The URL that psql takes, password included. */
    public String urlWithPassword() {
        return "postgresql://" + NodeAddress.escape(address.user()) + ":" + NodeAddress.escape(password) + "@"
                + address.location() + address.query();
    }

    @Override
    public String toString() {
        return address.toString();
    }
}
