package io.shardwright.app.command.rebalance;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.app.command.common.PlanText;
import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.app.report.ShardReport;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Census;
import io.shardwright.core.layout.Group;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "list", description = "List the shards in order, with their sampled size and measured load.")
final class ShardListCommand extends PlansSubcommand {
    @Mixin
    private GroupOption groups = new GroupOption();

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        List<ShardReport> rows = new ArrayList<>();
        try (ProgressLine progress = new ProgressLine(err())) {
            RebalancePlanner planner = plans.planner(progress);
            for (Group group : groups.all(planner.state())) {
                Census census = planner.measure(group).census();
                group.map().shards().forEach(shard -> rows.add(ShardReport.of(group, shard, census.of(shard))));
            }
        }
        print(Map.of("shards", rows), rows.isEmpty() ? "No table is sharded." : table(rows));
    }

    private static String table(List<ShardReport> rows) {
        TextTable table = new TextTable(4);
        table.add("GROUP", "SHARD", "NODE", "FROM", "ROWS", "SIZE", "STATEMENTS/S");
        for (ShardReport row : rows) {
            table.add(
                    row.group(),
                    Integer.toString(row.id()),
                    row.node(),
                    row.lower(),
                    Words.number(row.rows()),
                    PlanText.bytes(row.bytes()),
                    String.format(Locale.ROOT, "%,.1f", row.load()));
        }
        return table.toString();
    }
}
