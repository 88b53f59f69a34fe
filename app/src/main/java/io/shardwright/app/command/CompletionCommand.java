package io.shardwright.app.command;

import io.shardwright.app.command.common.Subcommand;
import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(name = "completion", description = "Print a script that completes commands and options in bash and zsh.")
final class CompletionCommand extends Subcommand {
    @Override
    protected void execute() {
        out().print(AutoComplete.bash("shardwright", Shardwright.commandLine()));
    }
}
