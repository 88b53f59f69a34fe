package io.shardwright.app.command.serve;

import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import io.shardwright.router.server.ClientTls;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The mixin of the commands that run a router, with its dashboard. */
final class RouterOptions {
    private static final int USUAL_PORT = 6432;

    @Option(names = "--port", paramLabel = "P", description = "The router's port. Default: 6432, or any free one.")
    private @Nullable Integer port;

    @Option(
            names = "--node-connections",
            paramLabel = "N",
            description = "How many connections to each node the clients share. Default: ${DEFAULT-VALUE}.")
    private int nodeConnections = Router.Limits.DEFAULT.nodeConnections();

    @Option(
            names = "--gather-limit",
            paramLabel = "MB",
            description = "How much one statement may gather from the nodes. Default: ${DEFAULT-VALUE}.")
    private int gatherMegabytes = Router.Limits.DEFAULT.gatherMegabytes();

    @Option(
            names = "--max-clients",
            paramLabel = "N",
            description = "How many clients may be connected at once. Default: ${DEFAULT-VALUE}.")
    private int clients = Router.Limits.DEFAULT.clients();

    @Option(
            names = "--shutdown-timeout",
            paramLabel = "SECONDS",
            description = "How long open transactions may go on after SIGTERM. Default: ${DEFAULT-VALUE}.")
    private int shutdownSeconds = 25;

    @Mixin
    private TlsOptions tlsOptions = new TlsOptions();

    @Mixin
    private DashboardOptions dashboard = new DashboardOptions();

    private Optional<ClientTls> tls = Optional.empty();

    void check(Subcommand command) {
        command.requireWithin("--shutdown-timeout", shutdownSeconds, 0, 86_400);
        Ports.check(command, "--port", port);
        command.requireWithin("--node-connections", nodeConnections, 1, 10_000);
        command.requireWithin("--gather-limit", gatherMegabytes, 1, 1_000);
        command.requireWithin("--max-clients", clients, 1, 100_000);
        tls = tlsOptions.read(command);
        dashboard.check(command);
    }

    /** Starts the dashboard, and has the router's transactions finish before anything that has been started so far stops. */
    void serve(Cluster cluster, Router router, Lifetime lifetime, PrintWriter err) {
        dashboard.start(cluster, router, tls, lifetime, err);
        lifetime.atEnd(() -> router.drain(Duration.ofSeconds(shutdownSeconds)));
    }

    Router start(Cluster cluster, String host) throws IOException {
        return start(cluster, InetAddress.getByName(host), USUAL_PORT);
    }

    /** Gives a local cluster its router, on the port of its last one if that is free. */
    Router start(LocalCluster local) throws IOException {
        int last = local.description().routerPort();
        Router router = start(local.cluster(), InetAddress.getByName(Loopback.HOST), last == 0 ? USUAL_PORT : last);
        local.adoptRouter(router, router.port());
        return router;
    }

    private Router start(Cluster cluster, InetAddress host, int preferredPort) {
        Router.Limits limits = new Router.Limits(nodeConnections, gatherMegabytes, clients);
        return Ports.listen(
                port, preferredPort, chosen -> Router.start(cluster, new InetSocketAddress(host, chosen), limits, tls));
    }
}
