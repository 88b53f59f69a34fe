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
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

/** A command that makes, shows or runs plans. */
public abstract class PlansSubcommand extends ReportingSubcommand {
    @Mixin
    ClusterOptions options = new ClusterOptions();

    /** Throws for wrong usage, before the cluster is reached. */
    public void checkUsage() {}

    public abstract void run(Cluster cluster, Plans plans) throws IOException;

    @Override
    public final Integer call() throws IOException {
        options.requireGiven();
        checkUsage();
        try (Cluster cluster = options.open();
                Plans plans = Plans.open(cluster)) {
            run(cluster, plans);
        }
        return ExitCode.OK;
    }

    /** Drafts a plan, stores and prints it, and perhaps runs it to its end. */
    public final void submit(Plans plans, Function<RebalancePlanner, ProposedPlan> drafting, long rate, boolean runNow)
            throws IOException {
        plans.requireIdle();
        ProposedPlan draft;
        try (ProgressLine progress = new ProgressLine(err())) {
            draft = drafting.apply(plans.drafts(progress));
        }
        if (draft.isEmpty()) {
            print(
                    PlanReport.nothingToDo(draft.forecast()),
                    (PlanText.groups(draft.forecast()) + "\nNothing to do.").strip());
            return;
        }
        Plan plan = plans.propose(draft, rate);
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
        try (ProgressLine progress = new ProgressLine(err())) {
            Plan plan = plans.follow(approved.id(), progress);
            if (plan.state() != Plan.State.DONE) {
                throw Plans.unable(plan, "finished");
            }
            return plan;
        }
    }

    public final void printSummary(Plan plan) throws IOException {
        print(PlanReport.of(plan), PlanText.summary(plan));
    }

    public final void print(Object report, String text) throws IOException {
        if (json) {
            printJson(report);
        } else {
            out().println(text);
        }
    }
}
