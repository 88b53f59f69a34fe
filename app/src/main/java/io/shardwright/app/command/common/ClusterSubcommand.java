package io.shardwright.app.command.common;

import picocli.CommandLine.Mixin;

/** A command that works on the cluster named by {@code --dir} or {@code --catalog}. */
public abstract class ClusterSubcommand extends ReportingSubcommand {
    @Mixin
    protected ClusterOptions options = new ClusterOptions();

    /** Throws for wrong usage, before the cluster is reached. */
    public void checkUsage() {}
}
