package io.shardwright.core.balance;

import com.google.common.collect.Sets;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** What else must move when one group's directives change: rows leave a node that becomes dedicated, and come back. */
public record Aftermath(List<String> nodes, Sites before, Sites after) {
    /** @param changed one of the groups, as {@link DirectiveEdits} gave it */
    public static Aftermath of(
            List<String> nodes, Map<String, List<String>> zones, Collection<Group> groups, Group changed) {
        return new Aftermath(
                nodes,
                Sites.of(zones, groups),
                Sites.of(
                        zones,
                        groups.stream()
                                .map(group -> group.name().equals(changed.name()) ? changed : group)
                                .toList()));
    }

    /** Whether a group whose directives stay may need another map. */
    public boolean reaches(Group other) {
        return freesNode()
                || !Collections.disjoint(other.map().nodes(), Sets.difference(after.dedicated(), before.dedicated()));
    }

    /** The map that a group is to have. */
    public ShardMap settle(Group group, Census census) {
        Balancer balancer = new Balancer(group, nodes, after, census.by(group::cuttable), Rules.DEFAULT);
        return freesNode() ? balancer.balance() : balancer.drain();
    }

    private boolean freesNode() {
        return !after.dedicated().containsAll(before.dedicated());
    }
}
