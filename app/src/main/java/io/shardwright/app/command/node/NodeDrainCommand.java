package io.shardwright.app.command.node;

import io.shardwright.app.command.common.ChangeSubcommand;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "drain", description = "Move a node's shards to the others, and take it out of the cluster.")
final class NodeDrainCommand extends ChangeSubcommand {
    @Parameters(paramLabel = "NAME", description = "The node, as \"status\" names it.")
    private String node = "";

    @Override
    public ProposedPlan propose(RebalancePlanner planner) {
        return planner.drain(node);
    }

    /** After an interruption, the same command goes on with its plan. */
    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        Optional<Plan> interrupted = plans.unfinished()
                .filter(plan -> plan.state() == Plan.State.APPROVED)
                .filter(plan -> plan.purpose().equals(RebalancePlanner.drainPurpose(node)));
        if (interrupted.isPresent() && !isPlanOnly()) {
            printSummary(finish(plans, interrupted.get()));
        } else {
            super.run(cluster, plans);
        }
    }
}
