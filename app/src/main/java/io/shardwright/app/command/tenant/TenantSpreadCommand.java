package io.shardwright.app.command.tenant;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.NodesOption;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.layout.Tenant;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "spread",
        description = "Spread a giant tenant over several nodes: by the key's second field, or else by the salt.")
final class TenantSpreadCommand extends ChangeSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Mixin
    private NodesOption nodes = new NodesOption();

    @Option(names = "--undo", description = "Bring its rows back to one node.")
    private boolean undo;

    @Override
    public void checkUsage() {
        super.checkUsage();
        nodes.check(this);
        if (undo && nodes.value().isPresent()) {
            throw wrongUsage("Give either --nodes or --undo.");
        }
    }

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        Tenant tenant = argument.in(planner.state());
        KeyPlanner keys = planner.keys(tenant.group());
        return undo ? keys.gather(List.of(tenant.value())) : keys.spread(List.of(tenant.value()), nodes.value());
    }
}
