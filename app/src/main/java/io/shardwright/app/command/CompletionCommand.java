package io.shardwright.app.command;

import io.shardwright.app.command.common.Subcommand;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(name = "completion", description = "Print a script that completes commands and options in bash and zsh.")
final class CompletionCommand extends Subcommand {
    @Override
    public Integer call() {
        out().print(AutoComplete.bash("shardwright", Shardwright.commandLine()));
        return ExitCode.OK;
    }
}
