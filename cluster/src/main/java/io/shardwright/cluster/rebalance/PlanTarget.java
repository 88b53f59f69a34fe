package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a plan's runner needs: the cluster that the plan was made for, and the map that each group is to get.
 *
 * @param leaving the node that is taken out of the cluster at the end
 */
record PlanTarget(List<String> nodes, Map<String, List<String>> zones, List<Step> steps, Optional<String> leaving) {
    /**
     * One group's part.
     *
     * @param storedBytes the size of the group's tables on all nodes, when it was measured
     * @param had the group's directives when the plan was made
     * @param wanted those that it is to have
     */
    record Step(
            String group,
            ShardMap before,
            ShardMap target,
            long storedBytes,
            List<Directive> had,
            List<Directive> wanted) {
        /** The directives while rows move: a key counts as spread from before its first piece leaves until its last is back. */
        List<Directive> meanwhile() {
            return Stream.concat(
                            wanted.stream(),
                            had.stream().filter(directive -> directive.kind() == Directive.Kind.SPREAD))
                    .distinct()
                    .toList();
        }

        /** Whether each token is with its old owner or its new one, as it is while only this step moves any. */
        private boolean passesThrough(ShardMap map) {
            return map.split(before.boundaries()).split(target.boundaries()).shards().stream()
                    .allMatch(piece -> piece.node().equals(before.nodeFor(piece.lower()))
                            || piece.node().equals(target.nodeFor(piece.lower())));
        }
    }

    boolean isEmpty() {
        return steps.isEmpty() && leaving.isEmpty();
    }

    /** How the cluster's layout differs from what the plan expects. */
    Optional<String> conflict(ClusterState state, boolean started) {
        if (started && hasLeft(state)) {
            return Optional.empty();
        }
        if (!state.nodeNames().equals(nodes)) {
            return Optional.of("the cluster's nodes have changed");
        }
        if (!state.zones().equals(zones)) {
            return Optional.of("the nodes' zones have changed");
        }
        for (Step step : steps) {
            Group group = state.groups().get(step.group());
            if (group == null
                    || !(started ? step.passesThrough(group.map()) : group.map().equals(step.before()))) {
                return Optional.of("the shards of group " + step.group() + " have changed");
            }
            if (!started && !group.directives().equals(step.had())) {
                return Optional.of("the pinned, isolated or spread keys of group " + step.group() + " have changed");
            }
        }
        return state.groups().values().stream()
                .filter(group -> leaving.filter(group.map().nodes()::contains).isPresent())
                .filter(group -> steps.stream().noneMatch(step -> step.group().equals(group.name())))
                .findFirst()
                .map(group -> "group " + group.name() + " has been given shards on " + leaving.orElseThrow());
    }

    /** Whether the very last thing that a drain does is done. */
    boolean hasLeft(ClusterState state) {
        return leaving.filter(node -> !state.nodeNames().contains(node)).isPresent();
    }
}
