package io.shardwright.app.command.node;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeUrl;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.standby.Standbys;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "standbys", description = "Say which standbys a node has, so that routers follow a promotion.")
final class NodeStandbysCommand extends ReportingSubcommand {
    @Parameters(index = "0", paramLabel = "NAME", description = "The node.")
    private String name = "";

    @Parameters(
            index = "1..*",
            paramLabel = "URL",
            description = "All its standbys, as postgresql://ROLE@HOST:PORT/DATABASE.")
    private List<String> urls = new ArrayList<>();

    @Option(names = "--none", description = "Empty the list.")
    private boolean none;

    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    protected void execute() throws IOException {
        if (options.folder().isPresent()) {
            throw wrongUsage("A local cluster makes its own standbys: start \"up\" with --replicas.");
        }
        if (urls.isEmpty() != none) {
            throw wrongUsage("Give either the standbys' URLs or --none. \"status\" shows the present ones.");
        }
        List<NodeUrl> standbys = urls.stream().map(NodeUrl::parse).toList();
        Passwords passwords = options.passwords();
        for (NodeUrl standby : standbys) {
            passwords = standby.before(passwords);
        }
        try (Cluster cluster = options.open(passwords)) {
            Node node = Standbys.list(
                    cluster,
                    name,
                    standbys.stream().map(NodeUrl::address).distinct().toList());
            List<String> listed = node.standbys().stream().map(NodeAddress::url).toList();
            print(
                    ImmutableMap.of("name", name, "standbys", listed),
                    "Standbys of " + name + ": " + (none ? "none" : String.join(", ", listed)));
        }
    }
}
