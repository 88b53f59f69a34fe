package io.shardwright.app.command.common;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.TwinGroup;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The mixin by which a command is told its group. */
public final class GroupOption {
    @Option(names = "--group", paramLabel = "NAME", description = "The group, if the cluster has several.")
    private @Nullable String name;

    /** The named group, or all. */
    public List<Group> all(ClusterState state) {
        if (name == null) {
            return List.copyOf(state.groups().values());
        }
        Group group = state.groups().get(name);
        if (group == null) {
            throw ShardwrightException.badInput("There is no group " + name + ".", choices(state));
        }
        return List.of(group);
    }

    /** The named group, or the only one that holds tables. */
    public Group one(ClusterState state) {
        List<Group> groups = all(state).stream()
                .filter(group ->
                        name != null || !(GlobalIndex.isIndexGroup(group.name()) || TwinGroup.isTwin(group.name())))
                .toList();
        if (groups.size() != 1) {
            throw ShardwrightException.badInput(
                    groups.isEmpty() ? "No table is sharded." : "The cluster has several groups.", choices(state));
        }
        return groups.get(0);
    }

    private static String choices(ClusterState state) {
        return state.groups().isEmpty()
                ? "Shard some with: shardwright apply DESIGN"
                : "Give --group with one of: "
                        + String.join(", ", state.groups().keySet());
    }
}
