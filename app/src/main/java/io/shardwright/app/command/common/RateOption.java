package io.shardwright.app.command.common;

import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The mixin by which a plan is throttled. */
public final class RateOption {
    @Option(names = "--rate", paramLabel = "ROWS", description = "Move at most so many rows a second; 0 for no limit.")
    private @Nullable Integer rate;

    public void check(Subcommand command) {
        command.requireWithin("--rate", rate == null ? 0 : rate, 0, 1_000_000_000);
    }

    public OptionalLong value() {
        return rate == null ? OptionalLong.empty() : OptionalLong.of(rate);
    }
}
