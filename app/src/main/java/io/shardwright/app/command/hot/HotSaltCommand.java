package io.shardwright.app.command.hot;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.app.command.common.NodesOption;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.layout.Group;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "salt",
        description = "Spread one key's rows, and so its writes, over several nodes. One hot row cannot be salted.")
final class HotSaltCommand extends ChangeSubcommand {
    @Parameters(arity = "1..*", paramLabel = "KEY", description = "A value for each field of the group's key.")
    private List<String> key = new ArrayList<>();

    @Mixin
    private GroupOption groups = new GroupOption();

    @Mixin
    private NodesOption nodes = new NodesOption();

    @Override
    public void checkUsage() {
        super.checkUsage();
        nodes.check(this);
    }

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        Group group = groups.one(planner.state());
        return planner.keys(group).salt(group.parseKey(key), nodes.value());
    }
}
