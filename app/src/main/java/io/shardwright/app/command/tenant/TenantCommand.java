package io.shardwright.app.command.tenant;

import picocli.CommandLine.Command;

@Command(
        name = "tenant",
        description = "Work with one tenant: a value of the first field of a group's key.",
        subcommands = {
            TenantListCommand.class,
            TenantIsolateCommand.class,
            TenantSpreadCommand.class,
            TenantPinCommand.class,
            TenantExportCommand.class,
            TenantRestoreCommand.class,
            TenantEraseCommand.class,
            TenantBindCommand.Bind.class,
            TenantBindCommand.Unbind.class,
            TenantLimitCommand.class,
            TenantRolloutCommand.class,
        })
public final class TenantCommand {}
