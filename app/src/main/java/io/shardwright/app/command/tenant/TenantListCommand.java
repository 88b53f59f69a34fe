package io.shardwright.app.command.tenant;

import static io.shardwright.app.command.common.TextTable.printable;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.app.command.common.PlanText;
import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.tenant.TenantList;
import io.shardwright.cluster.tenant.TenantList.Entry;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "list", description = "List the largest or busiest tenants, and all that have a role or a limit.")
final class TenantListCommand extends PlansSubcommand {
    @Mixin
    private GroupOption groups = new GroupOption();

    @Option(names = "--by", paramLabel = "size|load", description = "What to order by. Default: size.")
    private TenantList.Order order = TenantList.Order.SIZE;

    @Option(names = "--top", paramLabel = "N", description = "How many tenants of each group. Default: 20.")
    private int most = 20;

    @Override
    public void checkUsage() {
        requireWithin("--top", most, 1, 100_000);
    }

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        List<Entry> tenants = TenantList.read(cluster, groups.all(cluster.state()), plans.keyLoads(), order, most);
        print(Map.of("tenants", tenants), tenants.isEmpty() ? "No sharded table has a row." : table(tenants));
    }

    private static String table(List<Entry> tenants) {
        TextTable table = new TextTable(4);
        table.add("GROUP", "TENANT", "NODES", "ROLES", "ROWS", "SIZE", "READS/S", "WRITES/S", "LIMIT");
        for (Entry tenant : tenants) {
            String about = tenant.estimated() ? "~" : "";
            table.add(
                    tenant.group(),
                    printable(tenant.tenant()),
                    String.join(",", tenant.nodes()),
                    printable(String.join(",", tenant.roles())),
                    about + Words.number(tenant.rows()),
                    about + PlanText.bytes(tenant.bytes()),
                    String.format(Locale.ROOT, "%,.1f", tenant.reads()),
                    String.format(Locale.ROOT, "%,.1f", tenant.writes()),
                    tenant.limit() == null ? "" : Words.number(tenant.limit()));
        }
        return table.toString();
    }
}
