package io.shardwright.jdbc;

import io.shardwright.core.error.SqlState;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Properties;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;

/**
 * Connections to a cluster, as {@link ShardwrightDriver} gives them. From its first connection until it is closed it keeps
 * the router running, so that further ones are quick to open. Close it when the application ends.
 */
public final class ShardwrightDataSource implements DataSource, AutoCloseable {
    private final Properties properties = new Properties();
    private volatile String url = "";
    private volatile @Nullable PrintWriter logWriter;
    private @Nullable EmbeddedRouter kept;
    private boolean closed;

    public ShardwrightDataSource() {}

    /** @param url {@code jdbc:shardwright:} and the catalog's URL, with any properties as its parameters */
    public void setUrl(String url) {
        this.url = url;
    }

    public String getUrl() {
        return url;
    }

    /** Sets the application's own role. */
    public void setUser(@Nullable String user) {
        setProperty(PGProperty.USER.getName(), user);
    }

    public void setPassword(@Nullable String password) {
        setProperty(PGProperty.PASSWORD.getName(), password);
    }

    /** Sets the password of the router's role. Without one, it is looked up as psql would. */
    public void setRouterPassword(@Nullable String password) {
        setProperty(DriverUrl.ROUTER_PASSWORD, password);
    }

    /** Sets any property of this driver or of pgjdbc; null removes it. */
    public void setProperty(String name, @Nullable String value) {
        if (value == null) {
            properties.remove(name);
        } else {
            properties.setProperty(name, value);
        }
    }

    @Override
    public Connection getConnection() throws SQLException {
        return connect(ShardwrightDriver.parse(url, properties));
    }

    @Override
    public Connection getConnection(@Nullable String user, @Nullable String password) throws SQLException {
        DriverUrl parsed = ShardwrightDriver.parse(url, properties);
        PGProperty.USER.set(parsed.forPgjdbc(), user);
        PGProperty.PASSWORD.set(parsed.forPgjdbc(), password);
        return connect(parsed);
    }

    private Connection connect(DriverUrl parsed) throws SQLException {
        checkOpen();
        EmbeddedRouter router = ShardwrightDriver.hold(parsed);
        try {
            return ShardwrightDriver.connect(router, parsed);
        } finally {
            keep(router);
        }
    }

    private synchronized void checkOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The data source is closed.", SqlState.CONNECTION_FAILURE.code());
        }
    }

    /** Takes over a hold on a router, and gives up the one before it. */
    private void keep(@Nullable EmbeddedRouter router) {
        EmbeddedRouter spare = router;
        synchronized (this) {
            if (!closed) {
                spare = kept;
                kept = router;
            }
            closed |= router == null;
        }
        if (spare != null) {
            spare.release();
        }
    }

    /** Gives no more connections. Those that are open go on, and the router ends with the last of them. */
    @Override
    public void close() {
        keep(null);
    }

    @Override
    public void setLoginTimeout(int seconds) {
        PGProperty.LOGIN_TIMEOUT.set(properties, seconds);
    }

    @Override
    public int getLoginTimeout() throws SQLException {
        return PGProperty.LOGIN_TIMEOUT.getInt(properties);
    }

    /** The driver logs through SLF4J, and pgjdbc through {@link #getParentLogger}; nothing is written to this. */
    @Override
    public void setLogWriter(@Nullable PrintWriter writer) {
        logWriter = writer;
    }

    @Override
    public @Nullable PrintWriter getLogWriter() {
        return logWriter;
    }

    @Override
    public Logger getParentLogger() throws SQLFeatureNotSupportedException {
        return new ShardwrightDriver().getParentLogger();
    }

    @Override
    public boolean isWrapperFor(Class<?> type) {
        return type.isInstance(this);
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (!isWrapperFor(type)) {
            throw new SQLException("The data source is no " + type.getName() + ".");
        }
        return type.cast(this);
    }
}
