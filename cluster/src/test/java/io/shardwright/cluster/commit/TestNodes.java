package io.shardwright.cluster.commit;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.node.JdbcChannel;
import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.error.ShardwrightException;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Three nodes and a plain database to compare them with, all databases of one real server that the tests share. Role
 * {@code app} owns the tables, {@code router} is a member of it, and {@code guest} has nothing to do with either.
 */
public final class TestNodes implements NodeConnector, AutoCloseable {
    public static final String CLUSTER = "test";
    public static final List<String> NODES = List.of("node1", "node2", "node3");
    public static final String PLAIN = "plain";

    private static final EmbeddedPostgres SERVER = start();
    private static final AtomicInteger CLUSTERS = new AtomicInteger();

    private final String prefix = "cluster" + CLUSTERS.incrementAndGet() + "_";
    private final List<Connection> opened = new ArrayList<>();

    public TestNodes() throws SQLException {
        for (String node : List.of("node1", "node2", "node3", PLAIN)) {
            administer("CREATE DATABASE " + prefix + node + " OWNER app");
        }
        for (String node : NODES) {
            try (Connection connection = connect(node)) {
                execute(connection, "CREATE SCHEMA shardwright; GRANT USAGE ON SCHEMA shardwright TO PUBLIC");
                NodeRules.install(connection, NODES.indexOf(node));
            }
        }
    }

    private static EmbeddedPostgres start() {
        try {
            EmbeddedPostgres server = EmbeddedPostgres.builder()
                    .setServerConfig("max_prepared_transactions", "50")
                    .setServerConfig("listen_addresses", "127.0.0.1")
                    .start();
            try (Connection connection = server.getPostgresDatabase().getConnection()) {
                execute(connection, """
                        CREATE ROLE app LOGIN; CREATE ROLE guest LOGIN; CREATE ROLE clerk LOGIN;
                        CREATE ROLE router LOGIN IN ROLE app, clerk;
                        GRANT SET ON PARAMETER session_replication_role TO router""");
            }
            return server;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        } catch (SQLException failure) {
            throw new IllegalStateException(failure);
        }
    }

    @Override
    public List<String> nodes() {
        return NODES;
    }

    @Override
    public Connection connect(String node) throws SQLException {
        return connect(node, "router");
    }

    Connection connect(String node, String role) throws SQLException {
        return DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:" + SERVER.getPort() + "/" + prefix + node, role, "");
    }

    /** A connection with autocommit off, which {@link #close} closes. */
    public Connection begin(String node, String role) throws SQLException {
        Connection connection = connect(node, role);
        connection.setAutoCommit(false);
        opened.add(connection);
        return connection;
    }

    /** One such connection to each node, in node order. */
    public Map<String, Connection> beginOnAll(String role) throws SQLException {
        Map<String, Connection> connections = new LinkedHashMap<>();
        for (String node : NODES) {
            connections.put(node, begin(node, role));
        }
        return connections;
    }

    /** Runs SQL as the tables' owner on a connection of its own, and gives the first column. */
    public List<String> query(String node, String sql) throws SQLException {
        try (Connection connection = connect(node, "app")) {
            return column(connection, sql);
        }
    }

    public void onAll(String role, String sql) throws SQLException {
        for (String node : NODES) {
            try (Connection connection = connect(node, role)) {
                execute(connection, sql);
            }
        }
    }

    /** Makes a node refuse connections and drops those it has, or lets it serve again. */
    void setDown(String node, boolean down) throws SQLException {
        administer("ALTER DATABASE " + prefix + node + " ALLOW_CONNECTIONS " + !down);
        if (down) {
            administer("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '" + prefix + node
                    + "'");
        }
    }

    private static void administer(String sql) throws SQLException {
        try (Connection connection = SERVER.getPostgresDatabase().getConnection()) {
            execute(connection, sql);
        }
    }

    /** Commits the open transactions of these nodes as one. The first decides. */
    public void commit(Map<String, Connection> transactions) throws SQLException {
        List<TwoPhaseCommit.Branch> branches = new ArrayList<>();
        transactions.forEach((node, connection) ->
                branches.add(new TwoPhaseCommit.Branch(new JdbcChannel(node, connection), AccessSet.EVERYTHING)));
        try (Recovery recovery = new Recovery(CLUSTER, this)) {
            new TwoPhaseCommit(CLUSTER, recovery).commit(branches, () -> {});
        } catch (ShardwrightException e) {
            throw (SQLException) e.getCause();
        }
    }

    public static String prepareSql(TransactionId id, String node) {
        return id.prepareSql(node, AccessSet.EVERYTHING, false);
    }

    public static void execute(Connection connection, String sql) throws SQLException {
        TextStatements.execute(connection, sql);
    }

    public static List<String> column(Connection connection, String sql, String... parameters) throws SQLException {
        return TextStatements.rows(connection, sql, (Object[]) parameters).stream()
                .map(row -> row.get(0))
                .toList();
    }

    /** Closes the connections that {@link #begin} gave. The nodes stay usable. */
    @Override
    public void close() throws SQLException {
        for (Connection connection : opened) {
            connection.close();
        }
        opened.clear();
    }
}
