package io.shardwright.app.command.serve;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.NodeDirectories;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.router.Router;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "up", description = "Run nodes, a catalog and a router on this machine, until stopped.")
public final class UpCommand extends Subcommand {
    private static final int USUAL_NODES = 3;
    private static final int MOST_NODES = 64;

    @Option(
            names = "--dir",
            required = true,
            paramLabel = "DIR",
            description = "Where the cluster lives. One that is there already is brought back.")
    private Path directory = Path.of("");

    @Option(names = "--nodes", paramLabel = "N", description = "How many nodes a new cluster gets. Default: 3.")
    private @Nullable Integer nodes;

    @Option(
            names = "--replicas",
            paramLabel = "N",
            description = "How many synchronous standbys each node has at least.")
    private int replicas;

    @Mixin
    private RouterOptions router = new RouterOptions();

    @Override
    protected void execute() throws IOException {
        int wanted = Objects.requireNonNullElse(nodes, USUAL_NODES);
        requireWithin("--nodes", wanted, 1, MOST_NODES);
        requireWithin("--replicas", replicas, 0, NodeDirectories.MOST_REPLICAS);
        router.check(this);
        try (Lifetime lifetime = Lifetime.begin()) {
            LocalCluster local = new LocalCluster(new LocalFolder(directory), err()::println);
            lifetime.atEnd(local::close);
            local.start(wanted, replicas);
            int actual = local.cluster().state().nodes().size();
            if (nodes != null && actual != wanted) {
                err().println("This cluster has " + Words.count(actual, "node")
                        + "; --nodes counts only for a new one. \"shardwright node add\" adds more.");
            }
            Router serving = router.start(local);
            router.serve(local.cluster(), serving, lifetime, err());
            NodeLogin login = local.description().roles().user(serving.port());
            lifetime.serveUntilStopped(() -> out().println("ready: " + login.urlWithPassword()));
        }
    }
}
