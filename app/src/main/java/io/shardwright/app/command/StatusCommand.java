package io.shardwright.app.command;

import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.inspect.Status;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(name = "status", description = "Show the nodes, the routers, and where each table's rows are.")
final class StatusCommand extends ReportingSubcommand {
    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    public Integer call() throws IOException {
        try (Cluster cluster = options.open()) {
            Status status = Status.read(cluster, options::shownUrl);
            if (json) {
                printJson(status);
            } else {
                out().println(StatusText.whole(status));
            }
            return ExitCode.OK;
        }
    }
}
