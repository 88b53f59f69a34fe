package io.shardwright.app.command.tenant;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "pin", description = "Keep a tenant, or a range of tenants, on the nodes of a zone.")
final class TenantPinCommand extends ChangeSubcommand {
    @Parameters(arity = "0..1", paramLabel = "TENANT", description = "A value of the first field of the group's key.")
    private @Nullable String tenant;

    @Option(names = "--from", paramLabel = "TENANT", description = "In place of TENANT, the first of a range.")
    private @Nullable String from;

    @Option(
            names = "--to",
            paramLabel = "TENANT",
            description = "The first after the range. Either end may be left out.")
    private @Nullable String to;

    @Option(names = "--zone", paramLabel = "ZONE", description = "The zone, as \"node zone\" has given it to nodes.")
    private @Nullable String zone;

    @Option(names = "--undo", description = "Remove the pin. No row moves.")
    private boolean undo;

    @Mixin
    private GroupOption groups = new GroupOption();

    @Override
    public void checkUsage() {
        super.checkUsage();
        if ((tenant == null) == (from == null && to == null)) {
            throw wrongUsage("Give either TENANT, or a range with --from and --to.");
        } else if (undo == (zone != null)) {
            throw wrongUsage("Give either --zone or --undo.");
        }
    }

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        Group group = groups.one(planner.state());
        KeyPlanner keys = planner.keys(group);
        if (tenant != null) {
            List<KeyValue> key = List.of(Tenant.parse(group, tenant).value());
            return zone == null ? keys.unpin(key) : keys.pin(key, zone);
        }
        Optional<KeyValue> first =
                Optional.ofNullable(from).map(text -> Tenant.parse(group, text).value());
        Optional<KeyValue> end =
                Optional.ofNullable(to).map(text -> Tenant.parse(group, text).value());
        return zone == null ? keys.unpin(first, end) : keys.pin(first, end, zone);
    }
}
