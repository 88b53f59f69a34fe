package io.shardwright.app.command.serve;

import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.app.command.common.TemporaryCluster;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.SQLException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Make a payments database, find its key, shard it over three nodes and query it.")
public final class DemoCommand extends Subcommand {
    private static final int NODES = 3;

    @Option(names = "--keep", description = "Go on serving afterwards, until stopped, and keep the cluster's folder.")
    private boolean keep;

    @Override
    protected void execute() throws IOException {
        try (Lifetime lifetime = Lifetime.begin()) {
            LocalCluster local = TemporaryCluster.make("shardwright-demo-", keep, lifetime, err());
            DemoTour tour = new DemoTour(out(), err());
            tour.heading("Start three PostgreSQL servers, ZooKeeper and a router");
            local.start(NODES);
            RouterOptions options = new RouterOptions();
            Router router = options.start(local);
            NodeLogin login = local.description().roles().user(router.port());
            if (!tour.run(local, login)) {
                fail();
                return;
            }
            if (keep) {
                options.serve(local.cluster(), router, lifetime, err());
                lifetime.serveUntilStopped(
                        () -> out().println("""

                        The cluster goes on serving until you press Ctrl-C. From another terminal, try psql, or:
                          ./shardwright status --dir %s

                        ready: %s""".formatted(local.folder().root(), login.urlWithPassword())));
            }
            out().println("\nThe cluster is now removed. \"./shardwright demo --keep\" leaves it serving, for psql.");
        } catch (SQLException e) {
            throw new ShardwrightException(SqlState.INTERNAL_ERROR, "A statement failed: " + e.getMessage(), null, e);
        }
    }
}
