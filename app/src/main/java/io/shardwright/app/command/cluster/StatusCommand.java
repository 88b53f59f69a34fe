package io.shardwright.app.command.cluster;

import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(name = "status", description = "Show the nodes, the routers, and where each table's rows are.")
public final class StatusCommand extends ClusterSubcommand {

    @Override
    protected void execute() throws IOException {
        try (Cluster cluster = options.open()) {
            Status status = Status.read(cluster, options::shownUrl);
            print(status, StatusText.whole(status));
        }
    }
}
