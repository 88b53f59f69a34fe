package io.shardwright.app.command.rebalance;

import io.shardwright.app.command.common.PlanText;
import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.RateOption;
import io.shardwright.cluster.rebalance.AutomaticSettings;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.balance.TimeWindow;
import java.io.IOException;
import java.util.Collections;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebalance",
        description = "Store and print a plan of the splits, merges and moves that even out the nodes.")
public final class RebalanceCommand extends PlansSubcommand {
    public static final long AUTOMATIC_RATE = 10_000;

    public enum Switch {
        ON,
        OFF
    }

    @Option(names = "--yes", description = "Also run the plan to its end.")
    private boolean yes;

    @Option(names = "--by", paramLabel = "size|load", description = "What to even out. Default: size.")
    private Goal goal = Rules.DEFAULT.goal();

    @Option(
            names = "--tolerance",
            paramLabel = "PERCENT",
            description = "How far a node may be from an equal share. Default: ${DEFAULT-VALUE}.")
    private int tolerance = (int) Math.round(100 * Rules.DEFAULT.tolerance());

    @Option(
            names = "--max-shard-size",
            paramLabel = "MB",
            description = "Split larger shards. Default: ${DEFAULT-VALUE}.")
    private int megabytes = (int) (Rules.DEFAULT.mostBytes() >> 20);

    @Option(
            names = "--max-shard-load",
            paramLabel = "N",
            description = "Split shards with more statements a second. Default: ${DEFAULT-VALUE}.")
    private int load = (int) Rules.DEFAULT.mostLoad();

    @Mixin
    private RateOption rate = new RateOption();

    @Option(
            names = "--auto",
            paramLabel = "on|off",
            description = "From now on, let the routers make and run such plans by themselves; or stop that.")
    private @Nullable Switch automatic;

    @Option(
            names = "--window",
            paramLabel = "HH:MM-HH:MM",
            description = "With --auto on: the time of day, in UTC, at which rows may move. Default: any.")
    private @Nullable String window;

    @Override
    public void checkUsage() {
        requireWithin("--tolerance", tolerance, 1, 100);
        requireWithin("--max-shard-size", megabytes, 1, 100_000_000);
        requireWithin("--max-shard-load", load, 1, 100_000_000);
        rate.check(this);
        if (window != null && automatic != Switch.ON) {
            throw wrongUsage("--window goes with --auto on.");
        }
        if (yes && automatic != null) {
            throw wrongUsage("Give either --yes or --auto.");
        }
    }

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        Rules rules = new Rules(goal, tolerance / 100.0, (long) megabytes << 20, load);
        if (automatic == Switch.ON) {
            AutomaticSettings settings = AutomaticSettings.of(
                    rules,
                    TimeWindow.parse(Objects.requireNonNullElse(window, "00:00-24:00")),
                    rate.value().orElse(AUTOMATIC_RATE));
            plans.turnOn(settings);
            print(Collections.singletonMap("automatic", settings), PlanText.automatic(settings));
        } else if (automatic == Switch.OFF) {
            try (ProgressLine progress = new ProgressLine(err())) {
                plans.turnOff(progress);
            }
            print(Collections.singletonMap("automatic", null), "Automatic mode is off.");
        } else {
            plans.unfinished()
                    .filter(plan -> yes && plan.state() == Plan.State.APPROVED && !plan.automatic())
                    .ifPresent(plan -> {
                        err().println("First finishing plan " + plan.id() + ", which was approved earlier.");
                        withProgress(progress -> plans.follow(plan.id(), progress));
                    });
            submit(plans, planner -> planner.rebalance(rules), rate.value().orElse(0), yes);
        }
    }
}
