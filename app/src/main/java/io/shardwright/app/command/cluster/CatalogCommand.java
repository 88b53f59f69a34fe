package io.shardwright.app.command.cluster;

import com.google.common.collect.ImmutableMap;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.node.NodeUrl;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.setup.CatalogRebuild;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "catalog",
        description = "Repair the cluster's catalog.",
        subcommands = CatalogCommand.RebuildCommand.class)
public final class CatalogCommand {
    @Command(name = "rebuild", description = "Fill a catalog that has lost the cluster, from what the nodes hold.")
    static final class RebuildCommand extends ReportingSubcommand {
        @Option(names = "--catalog", required = true, paramLabel = "URL", description = "The catalog to fill.")
        private String catalog = "";

        @Option(
                names = "--node",
                required = true,
                paramLabel = "URL",
                description = "The home node, as postgresql://ROLE@HOST:PORT/DATABASE with the router's role.")
        private String node = "";

        @Override
        protected void execute() throws IOException {
            CatalogUrl url = CatalogUrl.parse(catalog);
            NodeUrl home = NodeUrl.parse(node);
            CatalogRebuild.Outcome outcome =
                    CatalogRebuild.run(url, home.address(), home.before(Passwords.fromEnvironment()));
            ClusterState state = outcome.state();
            print(
                    ImmutableMap.of(
                            "changed",
                            outcome.changed(),
                            "nodes",
                            state.nodeNames(),
                            "groups",
                            state.groups().keySet()),
                    "The catalog at " + url + (outcome.changed() ? " has been rebuilt: " : " lacks nothing: ")
                            + Words.count(state.nodes().size(), "node") + " and "
                            + Words.count(state.groups().size(), "group") + ".");
        }
    }
}
