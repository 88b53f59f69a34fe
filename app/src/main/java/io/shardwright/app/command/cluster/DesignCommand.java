package io.shardwright.app.command.cluster;

import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.cluster.inspect.RunningDesign;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.DesignFile;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(name = "design", description = "Print the design in use, with the tables that migrations have placed.")
public final class DesignCommand extends ClusterSubcommand {
    @Override
    protected void execute() throws IOException {
        Design design;
        try (Cluster cluster = options.open()) {
            design = RunningDesign.whole(cluster);
        }
        print(DesignFile.toJson(design), DesignFile.write(design).stripTrailing());
    }
}
