package io.shardwright.app.command.tenant;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Tenant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "isolate", description = "Give a tenant a shard of its own, or a node of its own.")
final class TenantIsolateCommand extends ChangeSubcommand {
    private static final String ANY = "any";

    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Option(
            names = "--node",
            paramLabel = "NAME",
            description = "Give it this node to itself, or with \"" + ANY + "\" the one that is cheapest to empty.")
    private @Nullable String node;

    @Option(names = "--undo", description = "Let it share its shard and node again.")
    private boolean undo;

    @Override
    public void checkUsage() {
        super.checkUsage();
        if (undo && node != null) {
            throw wrongUsage("Give either --node or --undo.");
        }
    }

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        Tenant tenant = argument.in(planner.state());
        KeyPlanner keys = planner.keys(tenant.group());
        List<KeyValue> key = List.of(tenant.value());
        if (undo) {
            return keys.rejoin(key);
        }
        return node == null
                ? keys.isolate(key)
                : keys.isolateOn(key, Optional.of(node).filter(name -> !name.equals(ANY)));
    }
}
