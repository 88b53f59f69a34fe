package io.shardwright.app.command.hot;

import picocli.CommandLine.Command;

@Command(
        name = "hot",
        description = "Find hot keys, and cache or spread them.",
        subcommands = {
            HotListCommand.class,
            HotCacheCommand.class,
            HotAutoCommand.class,
            HotSaltCommand.Salt.class,
            HotSaltCommand.Unsalt.class
        })
public final class HotCommand {}
