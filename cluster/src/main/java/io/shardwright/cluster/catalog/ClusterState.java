package io.shardwright.cluster.catalog;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.shardwright.cluster.node.Node;
import io.shardwright.core.balance.Sites;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.LocalFunction;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What the catalog knows of a cluster. Which tables belong to a group is not here but on the home node, where it follows
 * DDL.
 *
 * @param id tells this cluster's nodes from another's
 * @param revision grows by one with each stored change; 0 before the first
 * @param nodes in the order of joining, the home node first
 * @param groups by name; while rows move, a map lags behind the nodes' ownership lists
 * @param nextNodeNumber above that of any node the cluster ever had
 * @param zones by the name of each node that is in any
 */
public record ClusterState(
        String id,
        long revision,
        List<Node> nodes,
        Map<String, Group> groups,
        List<LocalFunction> functions,
        int nextNodeNumber,
        Map<String, List<String>> zones) {
    public ClusterState {
        for (Node node : nodes) {
            nextNodeNumber = Math.max(nextNodeNumber, node.number() + 1);
        }

        nodes = List.copyOf(nodes);
        groups = ImmutableMap.copyOf(groups);
        functions = List.copyOf(functions);
        zones = ImmutableMap.copyOf(
                Maps.filterKeys(zones, nodes.stream().map(Node::name).toList()::contains));
    }

    /** For a cluster of which no node is known to have left. */
    public ClusterState(
            String id, long revision, List<Node> nodes, Map<String, Group> groups, List<LocalFunction> functions) {
        this(id, revision, nodes, groups, functions, 0, Map.of());
    }

    public Node home() {
        return nodes.get(0);
    }

    /** The node of this name, which must exist. */
    public Node node(String name) {
        return nodes.stream()
                .filter(node -> node.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no node " + name));
    }

    /** The node that a user has named. */
    public Node requireNode(String name) {
        Layout.requireNode(nodeNames(), name);
        return node(name);
    }

    /** An index's group, whether or not it is registered in the catalog yet. */
    public Group groupOf(GlobalIndex index) {
        Group group = groups.get(index.groupName());
        return group != null ? group : index.firstGroup(nodeNames());
    }

    /** Replaces the node of its name. */
    public ClusterState withNode(Node changed) {
        return withNodes(nodes.stream()
                .map(node -> node.name().equals(changed.name()) ? changed : node)
                .toList());
    }

    /** Makes one of the nodes the home node. The others keep their order. */
    public ClusterState withHome(String name) {
        return withNodes(
                Stream.concat(Stream.of(node(name)), nodes.stream()).distinct().toList());
    }

    public List<String> nodeNames() {
        return nodes.stream().map(Node::name).toList();
    }

    public ClusterState withNodes(List<Node> others) {
        return new ClusterState(id, revision, others, groups, functions, nextNodeNumber, zones);
    }

    public ClusterState withGroups(Map<String, Group> others) {
        return new ClusterState(id, revision, nodes, others, functions, nextNodeNumber, zones);
    }

    /** Leaves out the groups whose names pass a test. */
    public ClusterState withoutGroups(Predicate<String> dropped) {
        return withGroups(Maps.filterKeys(groups, name -> !dropped.test(name)));
    }

    /** Adds the group, or replaces the one of its name. */
    public ClusterState withGroup(Group group) {
        Map<String, Group> changed = new LinkedHashMap<>(groups);
        changed.put(group.name(), group);
        return withGroups(changed);
    }

    public ClusterState withFunctions(List<LocalFunction> others) {
        return new ClusterState(id, revision, nodes, groups, others, nextNodeNumber, zones);
    }

    /** Puts a node in just these zones. */
    public ClusterState withZones(String node, List<String> its) {
        Map<String, List<String>> changed = new TreeMap<>(zones);
        changed.compute(node, (name, old) -> its.isEmpty() ? null : List.copyOf(its));
        return new ClusterState(id, revision, nodes, groups, functions, nextNodeNumber, changed);
    }

    public Sites sites() {
        return Sites.of(zones, groups.values());
    }

    ClusterState withRevision(long other) {
        return new ClusterState(id, other, nodes, groups, functions, nextNodeNumber, zones);
    }
}
