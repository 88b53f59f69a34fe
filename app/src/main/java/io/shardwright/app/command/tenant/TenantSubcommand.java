package io.shardwright.app.command.tenant;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.cluster.tenant.TableRows;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.List;

/** A tenant command that needs no plan. */
abstract class TenantSubcommand extends ClusterSubcommand {
    /** What a command has to say, as JSON and for people. */
    record Report(Object json, String text) {}

    abstract Report run(Cluster cluster, ProgressLine progress) throws IOException;

    @Override
    protected final void execute() throws IOException {
        options.requireGiven();
        checkUsage();
        Report report;
        try (Cluster cluster = options.open();
                ProgressLine progress = new ProgressLine(err(), false)) {
            report = run(cluster, progress);
        }
        print(report.json(), report.text());
    }

    static long total(List<TableRows> tables) {
        return tables.stream().mapToLong(TableRows::rows).sum();
    }

    static String table(List<TableRows> tables) {
        TextTable text = new TextTable(1);
        text.add("TABLE", "ROWS");
        tables.forEach(table -> text.add(table.name(), Words.number(table.rows())));
        return text + "\n\n";
    }

    static String lines(List<String> warnings) {
        return String.join("", warnings.stream().map(warning -> "\n" + warning).toList());
    }
}
