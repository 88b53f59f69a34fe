package io.shardwright.app.command.hot;

import static io.shardwright.app.command.common.TextTable.printable;
import static java.util.stream.Collectors.joining;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.app.report.HotReport;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;

@Command(name = "list", description = "List the hot keys, as all routers count them, each with a remedy.")
final class HotListCommand extends PlansSubcommand {
    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        HotReport report = HotReport.read(new Remedies(cluster, plans));
        List<String> parts =
                new ArrayList<>(List.of(report.keys().isEmpty() ? "No key is hot." : table(report.keys())));
        if (!report.cache().isEmpty()) {
            parts.add(HotText.table(report.cache()));
        }
        if (report.adaptive() != null) {
            parts.add(HotText.adaptive(report.adaptive())
                    + (report.adaptiveNote() == null ? "" : "\n" + printable(report.adaptiveNote())));
        }
        print(report, String.join("\n\n", parts));
    }

    private static String table(List<HotReport.Key> keys) {
        TextTable table = new TextTable(4);
        table.add("GROUP", "KEY", "NODES", "REMEDY", "READS/S", "CACHED/S", "WRITES/S", "SHARE");
        for (HotReport.Key key : keys) {
            table.add(
                    key.group(),
                    printable(key.key()),
                    String.join(",", key.nodes()),
                    key.remedy(),
                    Words.number(Math.round(key.reads())),
                    Words.number(Math.round(key.cachedReads())),
                    Words.number(Math.round(key.writes())),
                    Math.round(100 * key.share()) + "%");
        }
        return table + "\n\n"
                + keys.stream()
                        .map(key -> printable(key.key() + ": " + key.advice()))
                        .collect(joining("\n"));
    }
}
