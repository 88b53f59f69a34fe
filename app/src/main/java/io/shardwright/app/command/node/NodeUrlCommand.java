package io.shardwright.app.command.node;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.node.NodeUrl;
import io.shardwright.cluster.standby.Relocation;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "url", description = "Change a node's URL, to use TLS or because its server has another address.")
final class NodeUrlCommand extends ReportingSubcommand {
    @Parameters(index = "0", paramLabel = "NAME", description = "The node.")
    private String name = "";

    @Parameters(index = "1", paramLabel = "URL", description = "Its primary, as postgresql://ROLE@HOST:PORT/DATABASE.")
    private String url = "";

    @Option(
            names = "--primary-is-stopped",
            description = "You have made sure of it, and the former address does not answer.")
    private boolean primaryIsStopped;

    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    protected void execute() throws IOException {
        if (options.folder().isPresent()) {
            throw wrongUsage("A local cluster keeps its nodes' URLs itself.");
        }
        NodeUrl given = NodeUrl.parse(url);
        try (Cluster cluster = options.open(given.before(options.passwords()))) {
            Relocation.run(cluster, name, given.address(), primaryIsStopped);
        }
        print(ImmutableMap.of("name", name, "url", given.address().url()), name + " is at " + given.address() + ".");
    }
}
