package io.shardwright.app.command.node;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.local.NodeDirectories;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.standby.Promotion;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "promote",
        description = "Make a node's most advanced standby its primary, once the old one has stopped.")
final class NodePromoteCommand extends ReportingSubcommand {
    @Parameters(paramLabel = "NAME", description = "The node.")
    private String name = "";

    @Option(names = "--primary-is-stopped", description = "You have made sure of it, and its machine does not answer.")
    private boolean primaryIsStopped;

    @Option(names = "--accept-loss", description = "Go on even if acknowledged commits may be lost.")
    private boolean acceptLoss;

    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    protected void execute() throws IOException {
        try (Cluster cluster = options.open()) {
            int number = cluster.state().requireNode(name).number();
            Optional<Promotion.Fence> fence =
                    options.folder().map(folder -> new NodeDirectories(folder, number)::fence);
            Node node = new Promotion(cluster, acceptLoss, primaryIsStopped).run(name, fence);
            String shown = options.shownUrl(node.address());
            print(
                    ImmutableMap.of("name", name, "url", shown),
                    "The primary of " + name + " is now " + shown + "\n"
                            + (fence.isPresent()
                                    ? "Commits there wait until \"up\" has made it a new standby."
                                    : "Keep the old one stopped until you have made it a standby. Commits may wait for one."));
        }
    }
}
