package io.shardwright.app.command.advise;

import io.shardwright.advisor.Question;
import io.shardwright.app.command.common.Lifetime;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.app.command.common.TemporaryCluster;
import io.shardwright.app.rehearsal.Rehearsal;
import io.shardwright.app.rehearsal.RehearsalReport;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "rehearse",
        description = "Try a design on a sample, in a throw-away local cluster. Only reads the source.")
public final class RehearseCommand extends ReportingSubcommand {
    private static final int MOST_NODES = 16;

    @Parameters(index = "0", paramLabel = "SOURCE", description = "A postgresql:// URL.")
    private String source = "";

    @Parameters(index = "1", paramLabel = "DESIGN", description = "A design file, such as \"advise --out\" writes.")
    private Path design = Path.of("");

    @Option(
            names = "--workload",
            required = true,
            paramLabel = "FILE",
            description = "Statements, a server log, or an export of pg_stat_statements.")
    private List<Path> workloads = new ArrayList<>();

    @Option(names = "--nodes", paramLabel = "N", description = "How many nodes. Default: ${DEFAULT-VALUE}.")
    private int nodes = Question.DEFAULT_NODES;

    @Option(
            names = "--sample",
            paramLabel = "ROWS",
            description = "About the most rows to copy from each table. Default: ${DEFAULT-VALUE}.")
    private int sampleRows = 50_000;

    @Option(
            names = "--runs",
            paramLabel = "N",
            description = "About how many statements and transactions to replay. Default: ${DEFAULT-VALUE}.")
    private int runs = 2_000;

    @Override
    protected void execute() throws IOException {
        requireWithin("--nodes", nodes, 2, MOST_NODES);
        requireWithin("--sample", sampleRows, 100, 10_000_000);
        requireWithin("--runs", runs, 1, 100_000);
        if (!source.matches("(?is)(jdbc:)?postgres(ql)?://.*")) {
            throw ShardwrightException.refusal(
                    "A rehearsal runs SQL on a copy of a PostgreSQL database, and SOURCE is no postgresql:// URL.",
                    "Load the data into PostgreSQL first, as into the cluster of \"shardwright up\".");
        }
        Rehearsal rehearsal = new Rehearsal(source, DesignFile.read(design), workloads, nodes, sampleRows, runs);
        RehearsalReport report;
        try (Lifetime lifetime = Lifetime.begin();
                ProgressLine progress = new ProgressLine(err(), false)) {
            report = rehearsal.run(TemporaryCluster.make("shardwright-rehearsal-", false, lifetime, err()), progress);
        }
        print(report, RehearsalText.of(report));
    }
}
