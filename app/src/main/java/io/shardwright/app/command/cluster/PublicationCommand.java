package io.shardwright.app.command.cluster;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.cluster.move.Publications;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "publication",
        description = "Say whether rows of published tables may move.",
        subcommands = {PublicationCommand.Allow.class, PublicationCommand.Deny.class})
public final class PublicationCommand {
    abstract static class Change extends ClusterSubcommand {
        @Parameters(paramLabel = "NAME", description = "The publication.")
        private String name = "";

        abstract void change(Cluster cluster, String publication);

        @Override
        protected void execute() throws IOException {
            List<String> allowed;
            try (Cluster cluster = options.open();
                    NodeSession home = cluster.homeSession()) {
                change(cluster, name);
                allowed = Publications.allowed(home);
            }
            print(
                    ImmutableMap.of("allowed", allowed),
                    "Publications whose tables' rows may move: "
                            + (allowed.isEmpty() ? "none" : String.join(", ", allowed)));
        }
    }

    @Command(name = "allow", description = "Let rows move, although subscribers will see them deleted and inserted.")
    static final class Allow extends Change {
        @Override
        void change(Cluster cluster, String publication) {
            Publications.allow(cluster, publication);
        }
    }

    @Command(name = "deny", description = "Refuse again to move rows of a publication's tables.")
    static final class Deny extends Change {
        @Override
        void change(Cluster cluster, String publication) {
            Publications.deny(cluster, publication);
        }
    }
}
