package io.shardwright.app.command.common;

import java.io.PrintWriter;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** What every command has: standard output for results, standard error for progress, and wrong usage to throw. */
public abstract class Subcommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec spec;

    public final PrintWriter out() {
        return commandLine().getOut();
    }

    public final PrintWriter err() {
        return commandLine().getErr();
    }

    /** Thrown, it ends the program with status 2. */
    public final ParameterException wrongUsage(String message) {
        return new ParameterException(commandLine(), message);
    }

    public final void requireWithin(String option, int value, int least, int most) {
        if (value < least || value > most) {
            throw wrongUsage("%s must be from %d to %d.".formatted(option, least, most));
        }
    }

    private CommandLine commandLine() {
        return Objects.requireNonNull(spec).commandLine();
    }
}
