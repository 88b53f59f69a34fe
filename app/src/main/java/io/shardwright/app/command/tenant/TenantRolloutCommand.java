package io.shardwright.app.command.tenant;

import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.rollout.Rollouts;
import io.shardwright.cluster.rollout.Rollouts.State;
import io.shardwright.cluster.topology.Cluster;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "rollout",
        description = "Make a compatible schema change node by node, starting with one tenant's.",
        subcommands = {
            TenantRolloutCommand.Start.class,
            TenantRolloutCommand.Continue.class,
            TenantRolloutCommand.Cancel.class
        })
public final class TenantRolloutCommand {
    public static String describe(State state) {
        if (state.remaining().isEmpty()) {
            return "Every node has the change: " + state.statement();
        }
        return """
                Rolling out, from tenant %s of group %s: %s
                  changed:   %s
                  remaining: %s
                Other DDL is refused and no rows move until it ends. Go on with: shardwright tenant rollout continue""".formatted(
                        state.tenant(),
                        state.group(),
                        state.statement(),
                        state.changed().isEmpty() ? "none" : String.join(", ", state.changed()),
                        String.join(", ", state.remaining()));
    }

    @Command(name = "start", description = "Add a column, a check or an index on the tenant's nodes.")
    static final class Start extends TenantSubcommand {
        @Mixin
        private TenantArgument argument = new TenantArgument();

        @Parameters(index = "1", paramLabel = "STATEMENT", description = "One ALTER TABLE ... ADD, or CREATE INDEX.")
        private String statement = "";

        @Override
        Report run(Cluster cluster, ProgressLine progress) {
            State state = Rollouts.start(cluster, argument.in(cluster.state()), statement, progress);
            return new Report(state, describe(state));
        }
    }

    @Command(name = "continue", description = "Make the change on the next node.")
    static final class Continue extends TenantSubcommand {
        @Option(names = "--all", description = "Make it on all that remain, one after another.")
        private boolean all;

        @Override
        Report run(Cluster cluster, ProgressLine progress) {
            State state = Rollouts.proceed(cluster, all, progress);
            return new Report(state, describe(state));
        }
    }

    @Command(name = "cancel", description = "Drop what was added, along with the values of a new column.")
    static final class Cancel extends TenantSubcommand {
        @Override
        Report run(Cluster cluster, ProgressLine progress) {
            State state = Rollouts.cancel(cluster, progress);
            return new Report(state, "No node has the change any more: " + state.statement());
        }
    }
}
