package io.shardwright.app.command.serve;

import com.google.common.net.HostAndPort;
import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.app.dashboard.Dashboard;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import io.shardwright.router.server.ClientTls;
import java.io.PrintWriter;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The mixin of the commands that serve a dashboard beside their router. */
final class DashboardOptions {
    private static final int USUAL_PORT = 6480;

    @Option(
            names = "--dashboard-host",
            paramLabel = "ADDRESS",
            description = "Where the dashboard, metrics and health routes listen. Default: ${DEFAULT-VALUE}.")
    private String host = Loopback.HOST;

    @Option(names = "--dashboard-port", paramLabel = "P", description = "Their port. Default: 6480, or any free one.")
    private @Nullable Integer port;

    @Option(names = "--no-dashboard", description = "Serve none of them.")
    private boolean off;

    void check(Subcommand command) {
        Ports.check(command, "--dashboard-port", port);
    }

    void start(Cluster cluster, Router router, Optional<ClientTls> tls, Lifetime lifetime, PrintWriter err) {
        if (!off) {
            Dashboard dashboard = Ports.listen(
                    port,
                    USUAL_PORT,
                    chosen -> new Dashboard(cluster, router, host, chosen, tls.map(ClientTls::context)));
            lifetime.atEnd(dashboard::close);
            err.println("dashboard: " + (tls.isPresent() ? "https://" : "http://")
                    + HostAndPort.fromParts(host, dashboard.port()) + "/");
        }
    }
}
