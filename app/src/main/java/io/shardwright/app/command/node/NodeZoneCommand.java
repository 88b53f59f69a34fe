package io.shardwright.app.command.node;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.setup.Zones;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "zone",
        description = "Say which zones a node is in, such as a region and a cell. Tenants can be pinned to them.")
final class NodeZoneCommand extends ReportingSubcommand {
    @Parameters(index = "0", paramLabel = "NAME", description = "The node, as \"status\" names it.")
    private String node = "";

    @Parameters(index = "1..*", paramLabel = "ZONE", description = "All its zones, in place of those that it had.")
    private List<String> zones = new ArrayList<>();

    @Option(names = "--none", description = "Take it out of all zones.")
    private boolean none;

    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    protected void execute() throws IOException {
        if (none != zones.isEmpty()) {
            throw wrongUsage("Give either zones or --none.");
        }
        List<String> its;
        try (Cluster cluster = options.open()) {
            Zones.set(cluster, node, zones);
            its = cluster.state().zones().getOrDefault(node, List.of());
        }
        print(
                ImmutableMap.of("name", node, "zones", its),
                node + " is in " + (its.isEmpty() ? "no zone" : String.join(", ", its)) + ".");
    }
}
