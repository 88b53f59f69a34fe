package io.shardwright.app.command.rebalance;

import io.shardwright.app.command.common.PlanText;
import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.RateOption;
import io.shardwright.app.report.PlanReport;
import io.shardwright.cluster.rebalance.AutomaticSettings;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "plan",
        description = "Look at, run and stop stored plans.",
        subcommands = {
            PlanCommand.ListAll.class,
            PlanCommand.Show.class,
            PlanCommand.Approve.class,
            PlanCommand.Pause.class,
            PlanCommand.Cancel.class
        })
public final class PlanCommand {
    @Command(name = "list", description = "List the plans, and say whether automatic mode is on.")
    static final class ListAll extends PlansSubcommand {
        record Report(
                List<PlanReport> plans,
                @Nullable AutomaticSettings automatic,
                @Nullable String automaticNote) {}

        @Override
        public void run(Cluster cluster, Plans plans) throws IOException {
            List<Plan> all = plans.list();
            Optional<AutomaticSettings> automatic = plans.automatic();
            Optional<String> note = plans.automaticNote();
            print(
                    new Report(all.stream().map(PlanReport::of).toList(), automatic.orElse(null), note.orElse(null)),
                    PlanText.list(all)
                            + automatic
                                    .map(settings -> "\n\n" + PlanText.automatic(settings))
                                    .orElse("")
                            + note.map(text -> " It waits: " + text + ".").orElse(""));
        }
    }

    /** A command about one plan. */
    abstract static class OnePlan extends PlansSubcommand {
        @Parameters(
                paramLabel = "ID",
                arity = "0..1",
                description = "Default: the unfinished plan, or else the newest.")
        private @Nullable Long id;

        final Plan plan(Plans plans) {
            return id == null ? plans.current() : plans.get(id);
        }
    }

    @Command(name = "show", description = "Show what a plan does and costs, and how far it has come.")
    static final class Show extends OnePlan {
        @Override
        public void run(Cluster cluster, Plans plans) throws IOException {
            Plan plan = plan(plans);
            print(PlanReport.of(plan), PlanText.whole(plan));
        }
    }

    @Command(name = "approve", description = "Let the routers run a plan, resume a paused one, or change its rate.")
    static final class Approve extends OnePlan {
        @Mixin
        private RateOption rate = new RateOption();

        @Option(names = "--wait", description = "Return when the plan has ended. No router need be running.")
        private boolean await;

        @Override
        public void checkUsage() {
            rate.check(this);
        }

        @Override
        public void run(Cluster cluster, Plans plans) throws IOException {
            Plan plan = plans.approve(plan(plans).id(), rate.value());
            if (!await && cluster.catalog().routers().isEmpty()) {
                err().println("No router is running, so the plan waits for one. With --wait this command runs it.");
            }
            printSummary(await ? finish(plans, plan) : plan);
        }
    }

    @Command(name = "pause", description = "Stop a plan after the slice that is moving. \"approve\" resumes it.")
    static final class Pause extends OnePlan {
        @Override
        public void run(Cluster cluster, Plans plans) throws IOException {
            printSummary(withProgress(progress -> plans.pause(plan(plans).id(), progress)));
        }
    }

    @Command(name = "cancel", description = "End a plan for good. Rows that have moved stay where they are.")
    static final class Cancel extends OnePlan {
        @Override
        public void run(Cluster cluster, Plans plans) throws IOException {
            printSummary(withProgress(progress -> plans.cancel(plan(plans).id(), progress)));
        }
    }
}
