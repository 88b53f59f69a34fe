package io.shardwright.app.command.common;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The mixin by which a command is told over how many nodes to spread a key. */
public final class NodesOption {
    private static final int MOST = 1_000;

    @Option(names = "--nodes", paramLabel = "N", description = "How many nodes are to share it. Default: all that may.")
    private @Nullable Integer count;

    public void check(Subcommand command) {
        value().ifPresent(given -> command.requireWithin("--nodes", given, 2, MOST));
    }

    public OptionalInt value() {
        return count == null ? OptionalInt.empty() : OptionalInt.of(count);
    }
}
