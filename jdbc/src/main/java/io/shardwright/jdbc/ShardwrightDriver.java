package io.shardwright.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Properties;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;

/**
 * The JDBC driver for {@code jdbc:shardwright:CATALOG_URL}. Its connections are pgjdbc's own, on a socket behind which a
 * router runs in this process.
 */
public final class ShardwrightDriver implements Driver {
    /** The host is never looked up. It shows in {@link java.sql.DatabaseMetaData#getURL}. */
    private static final String PGJDBC_URL = "jdbc:postgresql://shardwright.invalid/";

    private static final Driver PGJDBC = new org.postgresql.Driver();

    static {
        try {
            DriverManager.registerDriver(new ShardwrightDriver());
        } catch (SQLException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    public ShardwrightDriver() {}

    @Override
    public boolean acceptsURL(String url) {
        return url.startsWith(DriverUrl.PREFIX);
    }

    @Override
    public @Nullable Connection connect(String url, @Nullable Properties properties) throws SQLException {
        if (!acceptsURL(url)) {
            return null;
        }
        DriverUrl parsed = parse(url, requireNonNullElseGet(properties, Properties::new));
        EmbeddedRouter router = hold(parsed);
        try {
            return connect(router, parsed);
        } finally {
            router.release();
        }
    }

    static DriverUrl parse(String url, Properties properties) throws SQLException {
        try {
            return DriverUrl.parse(url, properties);
        } catch (ShardwrightException e) {
            throw failure(e, "");
        }
    }

    static EmbeddedRouter hold(DriverUrl url) throws SQLException {
        try {
            return EmbeddedRouter.hold(url.router());
        } catch (ShardwrightException e) {
            boolean login = e.state() == SqlState.INVALID_PASSWORD || e.state() == SqlState.INVALID_AUTHORIZATION;
            throw failure(
                    e,
                    login
                            ? " The properties routerPassword and catalogPassword give the passwords of the router's role and of the catalog."
                            : "");
        }
    }

    /** @param router is held by the caller */
    static Connection connect(EmbeddedRouter router, DriverUrl url) throws SQLException {
        Properties properties = url.forPgjdbc();
        PGProperty.SOCKET_FACTORY.set(properties, ExchangeSocketFactory.class.getName());
        PGProperty.SOCKET_FACTORY_ARG.set(properties, router.name());
        PGProperty.SSL_MODE.set(properties, "disable");
        String database = router.core().database();
        return requireNonNull(PGJDBC.connect(PGJDBC_URL + URLEncoder.encode(database, UTF_8), properties));
    }

    private static SQLException failure(ShardwrightException cause, String more) {
        return new SQLException(cause.withRemedy() + more, cause.state().code(), cause);
    }

    @Override
    public DriverPropertyInfo[] getPropertyInfo(String url, @Nullable Properties properties) throws SQLException {
        Properties given =
                parse(url, requireNonNullElseGet(properties, Properties::new)).forPgjdbc();
        Stream<DriverPropertyInfo> own = Stream.of(
                describe(DriverUrl.ROUTER_PASSWORD, "The password of the router's role"),
                describe(DriverUrl.CATALOG_PASSWORD, "The password of the user that the catalog's URL names"),
                describe(DriverUrl.NODE_CONNECTIONS, "Connections to each node that this process's clients share"),
                describe(DriverUrl.GATHER_LIMIT, "How many MB one statement may gather from the nodes"));
        return Stream.concat(own, Stream.of(PGJDBC.getPropertyInfo(PGJDBC_URL, given)))
                .toArray(DriverPropertyInfo[]::new);
    }

    private static DriverPropertyInfo describe(String name, String description) {
        DriverPropertyInfo property = new DriverPropertyInfo(name, null);
        property.description = description;
        return property;
    }

    @Override
    public int getMajorVersion() {
        return 0;
    }

    @Override
    public int getMinorVersion() {
        return 1;
    }

    @Override
    public boolean jdbcCompliant() {
        return PGJDBC.jdbcCompliant();
    }

    @Override
    public Logger getParentLogger() throws SQLFeatureNotSupportedException {
        return PGJDBC.getParentLogger();
    }
}
