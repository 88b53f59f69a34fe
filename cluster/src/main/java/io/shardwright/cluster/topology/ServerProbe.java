package io.shardwright.cluster.topology;

import com.google.common.base.Throwables;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;

/** Asks all servers of a node at once what they are. It keeps a connection to each for the next time. */
final class ServerProbe implements AutoCloseable {
    private static final String PATIENCE_SECONDS = "5";
    private static final String NO_SUCH_TABLE = "42P01";

    private static final String QUERY = """
            SELECT EXISTS (SELECT FROM shardwright.node WHERE cluster_id = ? AND name = ?),
                CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
                current_setting('synchronous_standby_names') <> '',
                ARRAY(SELECT application_name FROM pg_stat_replication WHERE sync_state IN ('sync', 'quorum')),
                greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) - '0/0',
                (SELECT coalesce(substring(conninfo, ' application_name=(\\S+)'), substring(conninfo, 'application_name=(\\S+)'), '')
                    FROM pg_stat_wal_receiver WHERE status = 'streaming')""";

    private final String clusterId;
    private final Passwords passwords;
    private final Map<NodeAddress, Connection> kept = new ConcurrentHashMap<>();
    private final ExecutorService workers = Threads.pool("server probe");
    private volatile boolean closed;

    ServerProbe(String clusterId, Passwords passwords) {
        this.clusterId = clusterId;
        this.passwords = passwords;
    }

    /** In the order of {@link Node#servers}. */
    List<ProbeResult> of(Node node) {
        return node.servers().stream()
                .map(server -> CompletableFuture.supplyAsync(() -> of(node.name(), server), workers))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    private ProbeResult of(String node, NodeAddress server) {
        Connection old = kept.remove(server);
        Connection connection = old;
        try {
            connection = old == null ? connect(server) : old;
            ProbeResult seen = ask(connection, node, server);
            TextStatements.closeQuietly(kept.put(server, connection));
            if (closed) {
                close();
            }
            return seen;
        } catch (SQLException e) {
            TextStatements.closeQuietly(connection);
            Throwable cause = Throwables.getRootCause(e);
            if (old != null && !(cause instanceof SocketTimeoutException)) {
                return of(node, server);
            } else if (cause instanceof ConnectException) {
                return new ProbeResult.Stopped(server);
            } else if (NO_SUCH_TABLE.equals(e.getSQLState())) {
                return new ProbeResult.Stranger(server);
            }
            return String.valueOf(e.getSQLState()).startsWith("08")
                    ? new ProbeResult.Silent(server)
                    : new ProbeResult.Unclear(server, String.valueOf(e.getMessage()));
        } catch (ShardwrightException noPassword) {
            return new ProbeResult.Unclear(server, noPassword.getMessage());
        }
    }

    private Connection connect(NodeAddress server) throws SQLException {
        Properties properties = new Properties();
        properties.setProperty("ApplicationName", "shardwright survey");
        properties.setProperty("socketTimeout", PATIENCE_SECONDS);
        properties.setProperty("loginTimeout", PATIENCE_SECONDS);
        return passwords.login(server).connectAsRouter(properties);
    }

    private ProbeResult ask(Connection connection, String node, NodeAddress server) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(QUERY)) {
            statement.setString(1, clusterId);
            statement.setString(2, node);
            try (ResultSet row = statement.executeQuery()) {
                if (!row.next() || !row.getBoolean(1)) {
                    return new ProbeResult.Stranger(server);
                }
                String timeline = row.getString(2);
                if (timeline != null) {
                    List<String> names = List.of((String[]) row.getArray(4).getArray());
                    return new ProbeResult.Primary(server, Long.parseLong(timeline, 16), row.getBoolean(3), names);
                }
                String name = row.getString(6);
                return new ProbeResult.Standby(server, row.getLong(5), name != null, name == null ? "" : name);
            }
        }
    }

    /** Closes the connections to all other servers. */
    void keepOnly(Set<NodeAddress> servers) {
        kept.keySet().stream()
                .filter(server -> !servers.contains(server))
                .forEach(server -> TextStatements.closeQuietly(kept.remove(server)));
    }

    @Override
    public void close() {
        closed = true;
        workers.shutdown();
        keepOnly(Set.of());
    }
}
