package io.shardwright.app.command.common;

import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** What every command has: standard output for results, standard error for progress, and wrong usage to throw. */
public abstract class Subcommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec spec;

    private int exitCode = ExitCode.OK;

    protected abstract void execute() throws IOException;

    @Override
    public final Integer call() throws IOException {
        execute();
        return exitCode;
    }

    /** Ends the program with status 1 once the command is done. It is for a failure that the command has printed. */
    protected final void fail() {
        exitCode = ExitCode.SOFTWARE;
    }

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

    /** A failure as the command line words it. */
    public static String explain(ShardwrightException failure) {
        return "error: " + failure.getMessage()
                + failure.remedy().map(remedy -> "\n" + remedy).orElse("");
    }

    /** Shows the progress of some work on standard error. */
    public final <T> T withProgress(Function<ProgressLine, T> work) {
        try (ProgressLine progress = new ProgressLine(err())) {
            return work.apply(progress);
        }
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
