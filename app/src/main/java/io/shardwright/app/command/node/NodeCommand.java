package io.shardwright.app.command.node;

import picocli.CommandLine.Command;

@Command(
        name = "node",
        description = "Change the cluster's nodes.",
        subcommands = {
            NodeAddCommand.class,
            NodeDrainCommand.class,
            NodeUrlCommand.class,
            NodeZoneCommand.class,
            NodeStandbysCommand.class,
            NodePromoteCommand.class
        })
public final class NodeCommand {}
