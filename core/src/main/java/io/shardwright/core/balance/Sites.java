package io.shardwright.core.balance;

import io.shardwright.core.layout.Group;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What directives need to know of a cluster's nodes.
 *
 * @param zones by node; a node may be in several, such as a region and a cell
 * @param dedicated the nodes that an isolated key of any group has to itself
 */
public record Sites(Map<String, List<String>> zones, Set<String> dedicated) {
    static final Sites NONE = new Sites(Map.of(), Set.of());

    public static Sites of(Map<String, List<String>> zones, Collection<Group> groups) {
        return new Sites(
                zones,
                groups.stream()
                        .flatMap(group -> group.directives().stream())
                        .flatMap(directive -> directive.ownNode().stream())
                        .collect(Collectors.toUnmodifiableSet()));
    }

    public boolean isIn(String node, String zone) {
        return zones.getOrDefault(node, List.of()).contains(zone);
    }
}
