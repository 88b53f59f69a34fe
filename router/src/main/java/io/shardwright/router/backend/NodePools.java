package io.shardwright.router.backend;

import com.google.common.collect.Maps;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A router's connections to all nodes. Those of its own role are pooled apart from the clients', so that a client
 * which holds one of the latter never waits for other clients to get one of the former.
 */
public final class NodePools implements AutoCloseable {
    private static final int OWN_CONNECTIONS = 8;

    /** Where a node is, and how the router's own role logs in there. */
    public record Access(Endpoint endpoint, Login login) {}

    private record Pools(Login login, NodePool clients, NodePool own, CommitLease lease) {}

    private final Function<String, Access> directory;
    private final int clientConnections;
    private volatile boolean leasesAllowed;
    private volatile Tracer tracer = Tracer.NONE;
    private final Map<String, Pools> nodes = new ConcurrentHashMap<>();

    /** @param clientConnections how many connections to each node the clients share */
    public NodePools(Function<String, Access> directory, int clientConnections) {
        this.directory = directory;
        this.clientConnections = clientConnections;
    }

    public NodePool forClients(String node) {
        return pools(node).clients;
    }

    public CommitLease lease(String node) {
        return pools(node).lease;
    }

    public Tracer tracer() {
        return tracer;
    }

    public void trace(Tracer other) {
        tracer = other;
    }

    /** How many connections clients hold, by node. */
    public Map<String, Integer> lentToClients() {
        return Map.copyOf(Maps.transformValues(nodes, pools -> pools.clients.lent()));
    }

    /** Lends a connection of the router's own role. */
    public NodeConnection acquireOwn(String node) {
        Pools pools = pools(node);
        return pools.own.acquire(pools.login, null, false, () -> {});
    }

    public void releaseOwn(NodeConnection connection) {
        pools(connection.node()).own.release(connection);
    }

    public <T> T asRouter(String node, Function<NodeConnection, T> work) {
        NodeConnection connection = acquireOwn(node);
        try {
            return work.apply(connection);
        } finally {
            releaseOwn(connection);
        }
    }

    /** Runs a query as the router's own role. */
    public List<Row> select(String node, String sql, Value... values) {
        return asRouter(node, connection -> connection.select(sql, values));
    }

    /** The same for a query that gives one value. */
    public String selectValue(String node, String sql, Value... values) {
        return select(node, sql, values).get(0).string(0);
    }

    private Pools pools(String node) {
        Pools known = nodes.get(node);
        return known != null ? known : nodes.computeIfAbsent(node, this::create);
    }

    private Pools create(String node) {
        Supplier<Endpoint> primary = () -> directory.apply(node).endpoint;
        return new Pools(
                directory.apply(node).login,
                new NodePool(node, primary, false, clientConnections),
                new NodePool(node, primary, false, OWN_CONNECTIONS),
                new CommitLease());
    }

    /** Breaks all connections to a node whose server has fallen silent or is no longer its primary. */
    public void cut(String node) {
        Pools pools = nodes.get(node);
        if (pools != null) {
            pools.clients.cut();
            pools.own.cut();
        }
    }

    /** Whether no moves are known to be going on. It only saves time: the nodes decide. */
    public boolean allowsLeases() {
        return leasesAllowed;
    }

    public void allowLeases(boolean allowed) {
        leasesAllowed = allowed;
        if (!allowed) {
            nodes.values().forEach(pools -> pools.clients.releaseLeases());
        }
    }

    /** Ends a client's claim on the connections that it used. */
    public void forget(Object client) {
        nodes.values().forEach(pools -> pools.clients.forget(client));
    }

    @Override
    public void close() {
        for (Pools pools : nodes.values()) {
            pools.clients.close();
            pools.own.close();
        }
    }
}
