package io.shardwright.app.command.hot;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.layout.Group;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "unsalt", description = "Bring a salted key's rows back to one node.")
final class HotUnsaltCommand extends ChangeSubcommand {
    @Parameters(arity = "1..*", paramLabel = "KEY", description = "A value for each field of the group's key.")
    private List<String> key = new ArrayList<>();

    @Mixin
    private GroupOption groups = new GroupOption();

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        Group group = groups.one(planner.state());
        return planner.keys(group).unsalt(group.parseKey(key));
    }
}
