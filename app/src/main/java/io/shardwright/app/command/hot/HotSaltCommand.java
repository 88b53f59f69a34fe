package io.shardwright.app.command.hot;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.app.command.common.NodesOption;
import io.shardwright.cluster.rebalance.KeyPlanner;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The commands that salt a key, and undo that. */
abstract class HotSaltCommand extends ChangeSubcommand {
    @Parameters(arity = "1..*", paramLabel = "KEY", description = "A value for each field of the group's key.")
    private List<String> key = new ArrayList<>();

    @Mixin
    private GroupOption groups = new GroupOption();

    abstract ProposedPlan propose(KeyPlanner keys, List<KeyValue> values);

    @Override
    public final ProposedPlan propose(RebalancePlanner planner) {
        Group group = groups.one(planner.state());
        return propose(planner.keys(group), group.parseKey(key));
    }

    @Command(
            name = "salt",
            description = "Spread one key's rows, and so its writes, over several nodes. One hot row cannot be salted.")
    static final class Salt extends HotSaltCommand {
        @Mixin
        private NodesOption nodes = new NodesOption();

        @Override
        public void checkUsage() {
            super.checkUsage();
            nodes.check(this);
        }

        @Override
        ProposedPlan propose(KeyPlanner keys, List<KeyValue> values) {
            return keys.salt(values, nodes.value());
        }
    }

    @Command(name = "unsalt", description = "Bring a salted key's rows back to one node.")
    static final class Unsalt extends HotSaltCommand {
        @Override
        ProposedPlan propose(KeyPlanner keys, List<KeyValue> values) {
            return keys.unsalt(values);
        }
    }
}
