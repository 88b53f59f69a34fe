package io.shardwright.app.command.cluster;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.DesignFile;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "apply", description = "Shard tables as a design says, and spread the rows that they have.")
public final class ApplyCommand extends ClusterSubcommand {
    @Parameters(paramLabel = "DESIGN", description = "A design file, such as \"advise --out\" writes.")
    private Path file = Path.of("");

    @Option(
            names = "--rekey",
            description = "Allow another key or placement for sharded tables. Their rows must fit on the home node.")
    private boolean rekey;

    @Override
    protected void execute() throws IOException {
        options.requireGiven();
        Design design = DesignFile.read(file);
        try (Cluster cluster = options.open()) {
            Apply.Outcome outcome = withProgress(
                    progress -> rekey ? Apply.rekey(cluster, design, progress) : Apply.run(cluster, design, progress));
            if (json) {
                printJson(outcome);
            } else {
                out().println(StatusText.rows(Status.read(cluster, options::shownUrl)) + "\n");
                outcome.notes().forEach(note -> out().println("Note: " + note));
                out().println(
                                outcome.changed()
                                        ? "Applied: %s moved, %s copied."
                                                .formatted(
                                                        Words.count(outcome.rowsMoved(), "row"),
                                                        Words.count(outcome.rowsCopied(), "reference row"))
                                        : "The cluster already follows this design.");
            }
        }
    }
}
