package io.shardwright.app.command.cluster;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.setup.Upgrade;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(name = "upgrade", description = "Bring a cluster that an earlier release set up to this release.")
public final class UpgradeCommand extends ReportingSubcommand {
    @Mixin
    private ClusterOptions options = new ClusterOptions();

    @Override
    public Integer call() throws IOException {
        List<String> upgraded;
        try (ProgressLine progress = new ProgressLine(err())) {
            upgraded = Upgrade.run(options.catalog(), options.passwords(), progress);
        }
        if (json) {
            printJson(ImmutableMap.of("format", NodeMetadata.FORMAT, "upgraded", upgraded));
        } else if (upgraded.isEmpty()) {
            out().println("The cluster is up to date.");
        } else {
            out().println("Upgraded " + String.join(", ", upgraded)
                    + ". Start the routers of this release, then run \"shardwright verify\".");
        }
        return ExitCode.OK;
    }
}
