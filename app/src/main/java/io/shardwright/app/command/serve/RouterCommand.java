package io.shardwright.app.command.serve;

import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "router",
        description = "Serve PostgreSQL clients for a cluster, until stopped. Run as many as you like.")
public final class RouterCommand extends Subcommand {
    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Option(names = "--host", paramLabel = "ADDRESS", description = "Where to listen. Default: ${DEFAULT-VALUE}.")
    private String host = Loopback.HOST;

    @Mixin
    private RouterOptions routerOptions = new RouterOptions();

    @Override
    protected void execute() throws IOException {
        routerOptions.check(this);
        try (Lifetime lifetime = Lifetime.begin()) {
            Cluster cluster = options.open();
            lifetime.atEnd(cluster::close);
            // A password that is missing should stop the start, not some client's statement later.
            cluster.state().nodeNames().forEach(cluster::login);
            Router router = routerOptions.start(cluster, host);
            lifetime.atEnd(router::close);
            routerOptions.serve(cluster, router, lifetime, err());
            String url = url(cluster, router.port());
            lifetime.serveUntilStopped(() -> out().println("ready: " + url));
        }
    }

    /** Clients of the user's own servers log in with roles that only the user knows. */
    private String url(Cluster cluster, int port) throws IOException {
        String database = cluster.state().home().address().database();
        Optional<LocalFolder> folder = options.folder();
        if (folder.isEmpty()) {
            return "postgresql://" + new NodeAddress(host, port, database, "").location();
        }
        NodeLogin user = folder.get().running().roles().user(port);
        return new NodeLogin(
                        new NodeAddress(host, port, database, user.address().user()), user.password())
                .urlWithPassword();
    }
}
