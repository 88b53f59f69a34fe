package io.shardwright.app.command;

import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.plan.Draft;
import io.shardwright.cluster.plan.Drafts;
import io.shardwright.cluster.plan.Plan;
import io.shardwright.cluster.plan.Plans;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "drain", description = "Move a node's shards to the others, and take it out of the cluster.")
final class NodeDrainCommand extends ChangeSubcommand {
    @Parameters(paramLabel = "NAME", description = "The node, as \"status\" names it.")
    private String node = "";

    @Override
    Draft draft(Drafts drafts) {
        return drafts.drain(node);
    }

    /** After an interruption, the same command goes on with its plan. */
    @Override
    void run(Cluster cluster, Plans plans) throws IOException {
        Optional<Plan> interrupted = plans.unfinished()
                .filter(plan -> plan.state() == Plan.State.APPROVED)
                .filter(plan -> plan.purpose().equals(Drafts.drainPurpose(node)));
        if (interrupted.isPresent() && !isPlanOnly()) {
            printSummary(finish(plans, interrupted.get()));
        } else {
            super.run(cluster, plans);
        }
    }
}
