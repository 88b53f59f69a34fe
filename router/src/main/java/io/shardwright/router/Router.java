package io.shardwright.router;

import com.google.common.io.Closer;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.load.Reach;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.Tracer;
import io.shardwright.router.server.ClientTls;
import io.shardwright.router.server.Proxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** A server that speaks PostgreSQL's protocol and answers for a whole cluster. Any number may run at once. */
public final class Router implements AutoCloseable {
    private static final int BACKLOG = 1024;

    /**
     * What a router may use.
     *
     * @param nodeConnections how many connections to each node its clients share
     * @param gatherMegabytes how much one statement may gather from some nodes to send to others
     * @param clients how many may be connected at once
     */
    public record Limits(int nodeConnections, int gatherMegabytes, int clients) {
        public static final Limits DEFAULT = new Limits(64, 256);

        public Limits(int nodeConnections, int gatherMegabytes) {
            this(nodeConnections, gatherMegabytes, 10_000);
        }
    }

    /**
     * What a router is doing, and has done since it started.
     *
     * @param connections how many its clients hold, by node
     * @param errors by the first two characters of their SQLSTATE
     */
    public record Figures(
            int clients,
            Map<String, Integer> connections,
            Map<Reach, LoadMeter.Total> statements,
            Map<String, Long> errors) {}

    private final Closer resources;
    private final ServerSocket listener;
    private final RouterCore core;
    private final Proxy proxy;

    private Router(
            Closer resources, Cluster cluster, InetSocketAddress address, Limits limits, Optional<ClientTls> tls) {
        this.resources = resources;
        listener = resources.register(listen(address));
        core = RouterCore.start(
                cluster, address.getHostString() + ":" + listener.getLocalPort(), limits, RouterCore.Place.SERVER);
        resources.register(core::close);
        proxy = new Proxy(listener, core.authentication(), core.sessions(), limits.clients(), tls);
        core.detectDeadlocks(proxy::waiters);
        resources.register(proxy::close);
        proxy.start();
    }

    public static Router start(Cluster cluster, InetSocketAddress address) {
        return start(cluster, address, Limits.DEFAULT);
    }

    public static Router start(Cluster cluster, InetSocketAddress address, Limits limits) {
        return start(cluster, address, limits, Optional.empty());
    }

    public static Router start(Cluster cluster, InetSocketAddress address, Limits limits, Optional<ClientTls> tls) {
        return RouterCore.opening(resources -> new Router(resources, cluster, address, limits, tls));
    }

    private static ServerSocket listen(InetSocketAddress address) {
        try {
            // Unlike a plain socket, a channel's reads with one system call even after a read with a timeout.
            ServerSocket listener = ServerSocketChannel.open().socket();
            try {
                listener.bind(address, BACKLOG);
                return listener;
            } catch (IOException e) {
                listener.close();
                throw e;
            }
        } catch (IOException e) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "Cannot listen on " + address.getHostString() + ":" + address.getPort() + ": " + e.getMessage(),
                    "Choose another port with --port.",
                    e);
        }
    }

    public Figures figures() {
        return core.figures(proxy.clientCount());
    }

    public void trace(Tracer tracer) {
        core.trace(tracer);
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Refuses new clients, and gives open transactions this long to finish. */
    public void drain(Duration patience) {
        proxy.drain(patience);
    }

    public boolean isDraining() {
        return proxy.isDraining();
    }

    /** Ends every client's connection; their open transactions roll back. */
    @Override
    public void close() {
        RouterCore.close(resources);
    }
}
