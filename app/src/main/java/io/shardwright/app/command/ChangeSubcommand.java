package io.shardwright.app.command;

import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.plan.Draft;
import io.shardwright.cluster.plan.Drafts;
import io.shardwright.cluster.plan.Plans;
import java.io.IOException;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that names the very change that it wants, so its plan needs no approval. */
abstract class ChangeSubcommand extends PlansSubcommand {
    @Option(names = "--plan", description = "Only store and print the plan, to be approved later.")
    private boolean planOnly;

    @Mixin
    private RateOption rate = new RateOption();

    abstract Draft draft(Drafts drafts);

    final boolean isPlanOnly() {
        return planOnly;
    }

    @Override
    void checkUsage() {
        rate.check(this);
    }

    @Override
    void run(Cluster cluster, Plans plans) throws IOException {
        submit(plans, this::draft, rate.value().orElse(0), !planOnly);
    }
}
