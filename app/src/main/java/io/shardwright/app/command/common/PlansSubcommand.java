package io.shardwright.app.command.common;

import io.shardwright.app.report.PlanReport;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.OptionalLong;
import java.util.function.Function;

/** A command that makes, shows or runs plans. */
public abstract class PlansSubcommand extends ClusterSubcommand {

    public abstract void run(Cluster cluster, Plans plans) throws IOException;

    @Override
    protected final void execute() throws IOException {
        options.requireGiven();
        checkUsage();
        try (Cluster cluster = options.open();
                Plans plans = Plans.open(cluster)) {
            run(cluster, plans);
        }
    }

    /** Makes a plan, stores and prints it, and perhaps runs it to its end. */
    public final void submit(Plans plans, Function<RebalancePlanner, ProposedPlan> proposing, long rate, boolean runNow)
            throws IOException {
        plans.requireIdle();
        ProposedPlan proposed = withProgress(progress -> proposing.apply(plans.planner(progress)));
        if (proposed.isEmpty()) {
            print(
                    PlanReport.nothingToDo(proposed.forecast()),
                    (PlanText.groups(proposed.forecast()) + "\nNothing to do.").strip());
            return;
        }
        Plan plan = plans.propose(proposed, rate);
        if (!runNow) {
            print(PlanReport.of(plan), PlanText.whole(plan) + "\n\nRun it with: shardwright plan approve " + plan.id());
            return;
        }
        plan = plans.approve(plan.id(), OptionalLong.empty());
        if (!json) {
            out().println(PlanText.whole(plan) + "\n");
            out().flush();
        }
        printSummary(finish(plans, plan));
    }

    /** Runs an approved plan to its end, or waits while a router does. It fails if the plan stops short of that. */
    public final Plan finish(Plans plans, Plan approved) {
        Plan plan = withProgress(progress -> plans.follow(approved.id(), progress));
        if (plan.state() != Plan.State.DONE) {
            throw Plans.unable(plan, "finished");
        }
        return plan;
    }

    public final void printSummary(Plan plan) throws IOException {
        print(PlanReport.of(plan), PlanText.summary(plan));
    }
}
