package io.shardwright.app.command.hot;

import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.command.common.RateOption;
import io.shardwright.app.command.rebalance.RebalanceCommand;
import io.shardwright.app.command.rebalance.RebalanceCommand.Switch;
import io.shardwright.cluster.hotkey.AdaptiveSettings;
import io.shardwright.cluster.hotkey.HotKey.Remedy;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "auto",
        description = "Let the routers cache, salt or isolate hot keys by themselves, and undo it when they cool.")
final class HotAutoCommand extends PlansSubcommand {
    @Parameters(paramLabel = "on|off", description = "Turning it off undoes what it has done.")
    private Switch state = Switch.OFF;

    @Option(
            names = "--remedies",
            paramLabel = "cache|salt|isolate",
            split = ",",
            description = "Those that it may use. Default: all.")
    private Remedy[] remedies = Remedy.values();

    @Option(
            names = "--above",
            paramLabel = "N",
            description = "The statements a second at which a key gets a remedy. Default: ${DEFAULT-VALUE}.")
    private int above = 1000;

    @Option(
            names = "--cool",
            paramLabel = "SECONDS",
            description = "How long a key must stay under half of that to lose it. Default: ${DEFAULT-VALUE}.")
    private int cool = 300;

    @Option(
            names = "--staleness",
            paramLabel = "SECONDS",
            description = "How old a cached answer may be at worst. Default: ${DEFAULT-VALUE}.")
    private int staleness = CacheDesign.USUAL_STALENESS;

    @Mixin
    private RateOption rate = new RateOption();

    @Override
    public void checkUsage() {
        requireWithin("--above", above, 10, 100_000_000);
        requireWithin("--cool", cool, 1, 604_800);
        requireWithin("--staleness", staleness, 1, CacheDesign.MOST_STALENESS);
        rate.check(this);
    }

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        if (state == Switch.OFF) {
            HotText.warn(new Remedies(cluster, plans).turnOff(), err());
            print(
                    Collections.singletonMap("adaptive", null),
                    "Adaptive mode is off. The routers undo its moves, if it has made any; see: shardwright plan list");
            return;
        }
        AdaptiveSettings settings = new AdaptiveSettings(
                List.of(remedies).stream()
                        .distinct()
                        .sorted()
                        .map(Remedy::label)
                        .toList(),
                above,
                cool,
                staleness,
                rate.value().orElse(RebalanceCommand.AUTOMATIC_RATE));
        new Remedies(cluster, plans).turnOn(settings);
        print(Collections.singletonMap("adaptive", settings), HotText.adaptive(settings));
    }
}
