package io.shardwright.app.command.cluster;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.setup.Upgrade;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;

@Command(name = "upgrade", description = "Bring a cluster that an earlier release set up to this release.")
public final class UpgradeCommand extends ClusterSubcommand {

    @Override
    protected void execute() throws IOException {
        List<String> upgraded;
        try (ProgressLine progress = new ProgressLine(err())) {
            upgraded = Upgrade.run(options.catalog(), options.passwords(), progress);
        }
        print(
                ImmutableMap.of("format", NodeMetadata.FORMAT, "upgraded", upgraded),
                upgraded.isEmpty()
                        ? "The cluster is up to date."
                        : "Upgraded " + String.join(", ", upgraded)
                                + ". Start the routers of this release, then run \"shardwright verify\".");
    }
}
