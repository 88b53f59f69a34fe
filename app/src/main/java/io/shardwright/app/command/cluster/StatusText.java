package io.shardwright.app.command.cluster;

import static java.util.stream.Collectors.joining;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.app.command.index.IndexText;
import io.shardwright.app.command.tenant.TenantRolloutCommand;
import io.shardwright.cluster.inspect.Status;
import io.shardwright.cluster.inspect.Status.GroupStatus;
import io.shardwright.cluster.inspect.Status.NodeStatus;
import io.shardwright.cluster.inspect.Status.TableStatus;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A cluster's status for people. */
public final class StatusText {
    private StatusText() {}

    static String whole(Status status) {
        TextTable nodes = new TextTable(3);
        nodes.add("NODE", "STATE", "URL");
        List<String> errors = new ArrayList<>();
        for (NodeStatus node : status.nodes()) {
            String role = node.equals(status.nodes().get(0)) ? " (home)" : "";
            nodes.add(
                    node.name() + role + (node.zones().isEmpty() ? "" : " " + node.zones()),
                    node.up() ? "up" : "DOWN",
                    node.url());
            node.standbys().forEach(standby -> nodes.add("  standby", standby.state(), standby.url()));
            if (node.error() != null) {
                errors.add("\n" + node.error());
            }
        }
        String routers = status.routers().isEmpty() ? "none running" : String.join(", ", status.routers());
        String tables = status.nodes().get(0).up() ? rows(status) : "The list of tables is on the home node.";
        String indexes = status.indexes().isEmpty() ? "" : "\n\n" + IndexText.table(status.indexes());
        String rollout = status.rollout() == null ? "" : "\n\n" + TenantRolloutCommand.describe(status.rollout());
        return nodes + String.join("", errors) + "\n\nRouters: " + routers + "\n\n" + tables + indexes
                + directives(status) + rollout;
    }

    private static String directives(Status status) {
        TextTable table = new TextTable(4);
        table.add("GROUP", "KEY", "PLACED BY", "ON");
        for (GroupStatus group : status.groups()) {
            group.directives()
                    .forEach(directive -> table.add(
                            group.name(),
                            directive.key(),
                            directive.kind() + (directive.place() == null ? "" : " (" + directive.place() + ")"),
                            String.join(", ", directive.nodes())));
        }
        return status.groups().stream().allMatch(group -> group.directives().isEmpty()) ? "" : "\n\n" + table;
    }

    /** The rows of each sharded and reference table on each node. */
    public static String rows(Status status) {
        if (status.tables().isEmpty()) {
            return "Nothing is sharded: every table is on the home node.";
        }
        List<String> nodes = status.nodes().stream().map(NodeStatus::name).toList();
        List<String> blank = Collections.nCopies(nodes.size(), "");
        TextTable table = new TextTable(2);
        table.add(List.of("TABLE", "KEY"), nodes);
        for (GroupStatus group : status.groups()) {
            List<TableStatus> members = status.tables().stream()
                    .filter(member -> group.name().equals(member.group()))
                    .toList();
            if (!members.isEmpty()) {
                int shards = group.shards().values().stream()
                        .mapToInt(Integer::intValue)
                        .sum();
                table.add(
                        List.of("group " + group.name(), group.placement() + ", " + Words.count(shards, "shard")),
                        blank);
                members.forEach(member -> add(
                        table, member, member.key() == null ? "with " + member.parent() : key(member.key()), nodes));
            }
        }
        List<TableStatus> copies =
                status.tables().stream().filter(copy -> copy.group() == null).toList();
        if (!copies.isEmpty()) {
            table.add(List.of("reference", "a copy on every node"), blank);
            copies.forEach(copy -> add(table, copy, "", nodes));
        }
        boolean ready = status.tables().stream().allMatch(TableStatus::ready);
        return table
                + (ready
                        ? ""
                        : "\n\n* Routers refuse this table until apply has ended. If none is running, run it again.");
    }

    private static void add(TextTable table, TableStatus status, String key, List<String> nodes) {
        table.add(
                List.of("  " + status.name() + (status.ready() ? "" : " *"), key),
                nodes.stream()
                        .map(node -> {
                            Long rows = status.rows().get(node);
                            return rows == null ? "?" : (status.estimated() ? "~" : "") + Words.number(rows);
                        })
                        .toList());
    }

    private static String key(Map<String, Object> key) {
        return key.entrySet().stream()
                .map(field -> field.getKey() + ": " + field.getValue())
                .collect(joining(", ", "{", "}"));
    }
}
