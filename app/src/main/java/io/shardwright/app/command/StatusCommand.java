package io.shardwright.app.command;

import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.inspect.Status;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "status", description = "Show the nodes, the routers, and where each table's rows are.")
final class StatusCommand extends Subcommand {
    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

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
