package io.shardwright.app.command.node;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.LocalNodeAdder;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeUrl;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.Join;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "add", description = "Add a node. It gets the schema and the reference tables; apply gives it rows.")
final class NodeAddCommand extends ClusterSubcommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "URL",
            description = "An empty database, as postgresql://ROLE@HOST:PORT/DATABASE. With --dir, leave it out.")
    private @Nullable String url;

    @Override
    protected void execute() throws IOException {
        Node node;
        try (ProgressLine progress = new ProgressLine(err())) {
            node = add(progress);
        }
        String shown = options.shownUrl(node.address());
        print(
                ImmutableMap.of("name", node.name(), "url", shown),
                node.name() + " has joined: " + shown + "\nRun apply with your design to spread rows onto it.");
    }

    private Node add(Progress progress) throws IOException {
        Optional<LocalFolder> folder = options.folder();
        if (folder.isPresent() == (url != null)) {
            throw wrongUsage("Give a URL with --catalog, and none with --dir: a local cluster makes its own nodes.");
        }
        if (url == null) {
            try (Cluster cluster = options.open()) {
                return LocalNodeAdder.add(folder.orElseThrow(), cluster, progress);
            }
        }
        NodeUrl joiner = NodeUrl.parse(url);
        try (Cluster cluster = options.open(joiner.before(options.passwords()))) {
            return Join.run(cluster, joiner.address(), progress);
        }
    }
}
