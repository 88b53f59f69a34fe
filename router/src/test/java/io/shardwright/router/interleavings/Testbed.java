package io.shardwright.router.interleavings;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Closer;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Three nodes, each behind a {@link Relay}, two routers, and one plain server with the same tables. */
final class Testbed implements AutoCloseable {
    static final int NODES = 3;

    /** The shard keys in use. Every node starts with some. */
    static final List<Integer> SHOPS = List.of(1, 2, 3, 4, 5, 6);

    /**
     * Whether a client waits for a lock that another took by a statement, and keeps while it idles. That leaves out
     * the waits for a commit or a move, which end by themselves.
     */
    private static final String CLIENT_WAITS = """
            SELECT 1 FROM pg_locks l JOIN pg_stat_activity waiter USING (pid)
            WHERE NOT l.granted AND waiter.usename = 'postgres'
              AND (l.locktype IN ('transactionid', 'tuple') OR l.locktype = 'advisory' AND l.classid = 0 AND l.objid < 10
                   OR l.relation IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace))
              AND EXISTS (SELECT FROM pg_stat_activity holder WHERE holder.pid = ANY (pg_blocking_pids(l.pid))
                          AND holder.usename = 'postgres' AND holder.state LIKE 'idle in transaction%')""";

    private final Closer resources = Closer.create();
    private final ExecutorService threads = Executors.newCachedThreadPool(
            new ThreadFactoryBuilder().setDaemon(true).build());
    private final List<Door> routers = new ArrayList<>();
    private final List<Connection> nodeWatchers = new ArrayList<>();
    private final TestCluster nodes;
    private final Door plain;
    private final Connection plainWatcher;
    private volatile Delays delays = Delays.NONE;

    Testbed() throws IOException, SQLException {
        resources.register(threads::shutdownNow);
        nodes = TestCluster.start(NODES);
        resources.register(nodes::close);
        plain = new Door("one server", nodes.plain(), Protocol.SIMPLE);
        plainWatcher = watch(nodes.plainSuperuser());
        // A schedule cancels the statement that closes a cycle, and the server must not choose a victim first.
        Jdbc.execute(nodes.plainSuperuser(), "ALTER DATABASE postgres SET deadlock_timeout = '1h'");
        for (int number = 0; number < NODES; number++) {
            nodeWatchers.add(watch(nodes.superuser(number)));
            String name = Node.nameOf(number);
            Relay relay = new Relay(number, cluster().state().node(name).address(), () -> delays, threads);
            resources.register(relay::close);
            cluster().updateNode(name, node -> node.at(relay.address(), List.of()));
        }
        NodeLogin first = startRouter("router1");
        Jdbc.execute(first, resource("schema.sql"));
        Jdbc.execute(nodes.plain(), resource("schema.sql"));
        nodes.apply(resource("design.yaml"));
        startRouter("router2");
        for (Connection node : nodeWatchers) {
            assertThat(Jdbc.column(node, "SELECT shop FROM secrets"))
                    .as("a node's shops")
                    .isNotEmpty();
        }
    }

    /** No server crashes here, so none needs its disk. Vacuums come between runs, where they take no client's lock. */
    private static Connection watch(NodeLogin superuser) throws SQLException {
        Connection watcher = superuser.connect();
        Jdbc.run(watcher, "ALTER SYSTEM SET fsync = off");
        Jdbc.run(watcher, "ALTER SYSTEM SET autovacuum = off");
        Jdbc.run(watcher, "SELECT pg_reload_conf()");
        return watcher;
    }

    /** Each has a view of the catalog of its own, as in a process of its own. */
    private NodeLogin startRouter(String name) throws IOException {
        Cluster view = new LocalFolder(nodes.folder()).openCluster();
        resources.register(view::close);
        Router router = Router.start(view, Loopback.address(0));
        resources.register(router::close);
        NodeLogin login = nodes.user(router.port());
        for (Protocol protocol : Protocol.values()) {
            routers.add(new Door(name, login, protocol));
        }
        return login;
    }

    private static String resource(String name) {
        return Resource.text(Testbed.class, "/interleavings/" + name);
    }

    Cluster cluster() {
        return nodes.cluster();
    }

    ExecutorService threads() {
        return threads;
    }

    /** Each router in each protocol. The first uses the simple one. */
    List<Door> routers() {
        return routers;
    }

    Door plain() {
        return plain;
    }

    void delay(Delays chosen) {
        delays = chosen;
    }

    boolean aClientWaitsOnANode() throws SQLException {
        return waitingClients() > 0;
    }

    int waitingClients() throws SQLException {
        int count = 0;
        for (Connection node : nodeWatchers) {
            count += Jdbc.column(node, CLIENT_WAITS).size();
        }
        return count;
    }

    boolean waitsOnPlain(Client client) throws SQLException {
        return !Jdbc.column(
                        plainWatcher,
                        "SELECT unnest(pg_blocking_pids(?))",
                        client.driver().getBackendPID())
                .isEmpty();
    }

    void cancelOnPlain(Client client) throws SQLException {
        Jdbc.column(plainWatcher, "SELECT pg_cancel_backend(?)", client.driver().getBackendPID());
    }

    /** Returns once the statements of clients that have hung up have ended too. */
    void awaitIdle() {
        for (Connection server : watchers()) {
            Waiting.await(
                    "the clients have left",
                    () -> Jdbc.column(
                                    server,
                                    "SELECT 1 FROM pg_stat_activity WHERE usename = 'postgres' AND state <> 'idle' UNION ALL SELECT 1 FROM pg_prepared_xacts")
                            .isEmpty());
        }
    }

    /** Removes what a failed run has left, so that no later move stops at its duplicates. */
    void clear() throws SQLException {
        try (Connection connection = routers.get(0).logIn()) {
            Jdbc.run(
                    connection,
                    "DELETE FROM tickets; DELETE FROM payments; DELETE FROM lines; DELETE FROM orders; DELETE FROM tasks");
        }
    }

    /**
     * Has the nodes believe that their last commit across nodes was long ago. Routers then read under leases, which they
     * would never get among so many commits.
     */
    void allowLeases() throws SQLException {
        for (Connection node : nodeWatchers) {
            Jdbc.run(node, "SELECT setval(to_regclass('shardwright.leases'), 0)");
        }
    }

    void vacuum() throws SQLException {
        for (Connection server : watchers()) {
            for (String table :
                    Jdbc.column(server, "SELECT relid::regclass FROM pg_stat_user_tables WHERE n_dead_tup > 200")) {
                Jdbc.run(server, "VACUUM (TRUNCATE false) " + table);
            }
        }
    }

    private List<Connection> watchers() {
        List<Connection> all = new ArrayList<>(nodeWatchers);
        all.add(plainWatcher);
        return all;
    }

    List<String> problems() {
        return nodes.problems();
    }

    @Override
    public void close() throws IOException {
        resources.close();
    }
}
