package io.shardwright.app.command;

import com.google.common.base.Throwables;
import io.shardwright.app.command.advise.AdviseCommand;
import io.shardwright.app.command.advise.RehearseCommand;
import io.shardwright.app.command.cluster.ApplyCommand;
import io.shardwright.app.command.cluster.CatalogCommand;
import io.shardwright.app.command.cluster.DesignCommand;
import io.shardwright.app.command.cluster.InitCommand;
import io.shardwright.app.command.cluster.PublicationCommand;
import io.shardwright.app.command.cluster.StatusCommand;
import io.shardwright.app.command.cluster.UpgradeCommand;
import io.shardwright.app.command.cluster.VerifyCommand;
import io.shardwright.app.command.common.Subcommand;
import io.shardwright.app.command.hot.HotCommand;
import io.shardwright.app.command.index.IndexCommand;
import io.shardwright.app.command.node.NodeCommand;
import io.shardwright.app.command.rebalance.PlanCommand;
import io.shardwright.app.command.rebalance.RebalanceCommand;
import io.shardwright.app.command.rebalance.ShardCommand;
import io.shardwright.app.command.serve.DemoCommand;
import io.shardwright.app.command.serve.RouterCommand;
import io.shardwright.app.command.serve.UpCommand;
import io.shardwright.app.command.tenant.TenantCommand;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IHelpSectionRenderer;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.UsageMessageSpec;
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
            RehearseCommand.class,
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
            PublicationCommand.class,
            DesignCommand.class,
            StatusCommand.class,
            VerifyCommand.class,
            UpgradeCommand.class,
            CatalogCommand.class,
            CompletionCommand.class,
        })
public final class Shardwright {
    private static final Pattern PASSWORD = Pattern.compile("(://[^:/\\s]*:)\\S*(?=@)|(password=)[^&\\s']*");

    private Shardwright() {}

    /** @return 0 when done, 1 when failed or refused, 2 for wrong usage */
    public static int run(PrintWriter out, PrintWriter err, String... arguments) {
        int status;
        try {
            status = commandLine()
                    .setOut(out)
                    .setErr(err)
                    .setParameterExceptionHandler((failure, unused) -> reportUsage(failure, arguments.length == 0))
                    .setExecutionExceptionHandler((failure, command, parsed) -> {
                        err.println(explain(failure));
                        return ExitCode.SOFTWARE;
                    })
                    .execute(arguments);
        } catch (OutOfMemoryError | LinkageError | StackOverflowError e) {
            err.println(explain(e));
            status = ExitCode.SOFTWARE;
        }
        out.flush();
        err.flush();
        return status;
    }

    static CommandLine commandLine() {
        CommandLine line =
                new CommandLine(new Shardwright()).setExpandAtFiles(false).setCaseInsensitiveEnumValuesAllowed(true);
        Map<String, IHelpSectionRenderer> sections = new HashMap<>(line.getHelpSectionMap());
        sections.put(UsageMessageSpec.SECTION_KEY_FOOTER, help -> Examples.footer(help.commandSpec()));
        return line.setHelpSectionMap(sections);
    }

    private static int reportUsage(ParameterException failure, boolean noArguments) {
        CommandLine command = failure.getCommandLine();
        PrintWriter err = command.getErr();
        if (noArguments) {
            command.usage(err);
        } else {
            // picocli quotes the arguments that it does not understand.
            err.println(masked(String.valueOf(failure.getMessage())));
            UnmatchedArgumentException.printSuggestions(failure, err);
            err.println("See: " + command.getCommandSpec().qualifiedName() + " --help");
        }
        return ExitCode.USAGE;
    }

    static String explain(Throwable failure) {
        if (failure instanceof ShardwrightException known) {
            return Subcommand.explain(known);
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
        if (failure instanceof OutOfMemoryError) {
            return "error: Java has run out of memory.\nGive it more, as with JAVA_OPTS=-Xmx8g.";
        }
        if (failure instanceof IOException || failure instanceof InvalidPathException) {
            return "error: " + failure.getMessage();
        }
        return "error: This is a fault in Shardwright: " + masked(failure.toString()) + "\nPlease report it"
                + details(failure);
    }

    private static String details(Throwable failure) {
        try {
            Path file = Files.createTempFile("shardwright-fault-", ".txt");
            return ", with " + Files.writeString(file, masked(Throwables.getStackTraceAsString(failure))) + ".";
        } catch (IOException e) {
            return ".";
        }
    }

    private static String masked(String text) {
        return PASSWORD.matcher(text).replaceAll("$1$2***");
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
