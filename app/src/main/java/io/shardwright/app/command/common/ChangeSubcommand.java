package io.shardwright.app.command.common;

import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that names the very change that it wants, so its plan needs no approval. */
public abstract class ChangeSubcommand extends PlansSubcommand {
    @Option(names = "--plan", description = "Only store and print the plan, to be approved later.")
    private boolean planOnly;

    @Mixin
    private RateOption rate = new RateOption();

    public abstract ProposedPlan propose(RebalancePlanner planner);

    public final boolean isPlanOnly() {
        return planOnly;
    }

    @Override
    public void checkUsage() {
        rate.check(this);
    }

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        submit(plans, this::propose, rate.value().orElse(0), !planOnly);
    }
}
