package io.shardwright.app.command.cluster;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.inspect.Verification.Report;
import io.shardwright.cluster.inspect.Verification.TableRows;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(name = "verify", description = "Check that every row is on its owner and that reference copies agree.")
public final class VerifyCommand extends ClusterSubcommand {

    @Override
    protected void execute() throws IOException {
        Report report;
        try (Cluster cluster = options.open();
                ProgressLine progress = new ProgressLine(err())) {
            report = Verification.run(cluster, progress);
        }
        print(report, summary(report));
        if (!report.ok()) {
            fail();
        }
    }

    public static String summary(Report report) {
        return verdict(report)
                + (report.ok() && report.pins() > 0
                        ? "\nPinned rows are in their zones (" + Words.count(report.pins(), "pin") + ")."
                        : "")
                + report.warnings().stream()
                        .map(warning -> "\nWarning: " + warning)
                        .collect(Collectors.joining());
    }

    private static String verdict(Report report) {
        if (!report.ok()) {
            return "FAILED: " + Words.count(report.problems().size(), "problem") + ".\n  "
                    + String.join("\n  ", report.problems());
        }
        List<TableRows> sharded =
                report.tables().stream().filter(table -> table.group() != null).toList();
        long rows = sharded.stream()
                .flatMap(table -> table.rows().values().stream())
                .mapToLong(Long::longValue)
                .sum();
        return "OK: every row is on its owner (%s in %s), and all copies agree (%s)."
                .formatted(
                        Words.count(rows, "row"),
                        Words.count(sharded.size(), "sharded table"),
                        Words.count(report.tables().size() - sharded.size(), "reference table"));
    }
}
