package io.shardwright.app.command;

import com.google.common.base.Throwables;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The command line: its commands, and how their failures become sentences and exit statuses. */
@Command(
        name = "shardwright",
        description = "Finds the shard key, then runs it on stock PostgreSQL servers that answer as one database.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        sortOptions = false,
        usageHelpAutoWidth = true,
        versionProvider = Shardwright.Version.class,
        subcommands = {
            DemoCommand.class,
            AdviseCommand.class,
            UpCommand.class,
            InitCommand.class,
            RouterCommand.class,
            NodeCommand.class,
            ApplyCommand.class,
            RebalanceCommand.class,
            PlanCommand.class,
            ShardCommand.class,
            IndexCommand.class,
            HotCommand.class,
            TenantCommand.class,
            StatusCommand.class,
            VerifyCommand.class,
            CatalogCommand.class,
        })
public final class Shardwright {
    private static final Pattern PASSWORD = Pattern.compile("(://[^:/\\s]*:)\\S*(?=@)|(password=)[^&\\s']*");

    private Shardwright() {}

    /** @return 0 when done, 1 when failed or refused, 2 for wrong usage */
    public static int run(PrintWriter out, PrintWriter err, String... arguments) {
        int status = new CommandLine(new Shardwright())
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setParameterExceptionHandler((failure, unused) -> reportUsage(failure, arguments.length == 0))
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    err.println(explain(failure));
                    return ExitCode.SOFTWARE;
                })
                .execute(arguments);
        out.flush();
        err.flush();
        return status;
    }

    private static int reportUsage(ParameterException failure, boolean noArguments) {
        CommandLine command = failure.getCommandLine();
        PrintWriter err = command.getErr();
        if (noArguments) {
            command.usage(err);
        } else {
            // picocli quotes the arguments that it does not understand.
            err.println(PASSWORD.matcher(String.valueOf(failure.getMessage())).replaceAll("$1$2***"));
            UnmatchedArgumentException.printSuggestions(failure, err);
            err.println("See: " + command.getCommandSpec().qualifiedName() + " --help");
        }
        return ExitCode.USAGE;
    }

    static String explain(Throwable failure) {
        if (failure instanceof ShardwrightException known) {
            return "error: " + known.getMessage()
                    + known.remedy().map(remedy -> "\n" + remedy).orElse("");
        }
        if (failure instanceof UncheckedIOException && failure.getCause() != null) {
            return explain(failure.getCause());
        }
        if (failure instanceof NoSuchFileException) {
            return "error: There is no file " + failure.getMessage() + ".";
        }
        if (failure instanceof AccessDeniedException) {
            return "error: This user may not use " + failure.getMessage() + ".";
        }
        if (failure instanceof IOException) {
            return "error: " + failure.getMessage();
        }
        return "error: This is a fault in Shardwright; please report it.\n" + Throwables.getStackTraceAsString(failure);
    }

    /** The version in the jar's manifest. */
    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Shardwright.class.getPackage().getImplementationVersion();
            return new String[] {"shardwright " + Objects.requireNonNullElse(version, "(unpackaged)")};
        }
    }
}
