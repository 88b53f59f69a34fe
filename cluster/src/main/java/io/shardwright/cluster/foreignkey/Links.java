package io.shardwright.cluster.foreignkey;

import com.google.common.collect.Lists;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.layout.Group;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Has a command find out which foreign keys are links, while clients go on. The nodes report each new stray of a key that
 * is not marked, so reading the older rows once is enough. Each step can be repeated.
 */
public record Links(Maintenance maintenance, Progress progress) {
    private static final String KEYS =
            "SELECT shardwright.key_name(k)::text FROM shardwright.known_key k WHERE scope = 'group' AND ";
    private static final String MARKED = "id IN (SELECT id FROM shardwright.stray_mark)";
    private static final String UNREAD =
            "id NOT IN (SELECT id FROM shardwright.proven_link UNION SELECT id FROM shardwright.stray_mark)";

    /** Gives the nodes the triggers that they lack, reads the keys that are new to any, and says whether there were some. */
    public boolean prove() {
        List<Placed> placed = maintenance.placed();
        maintenance.nodes().forEach(node -> WriteGuards.install(node, maintenance.state(), placed, progress));
        maintenance.state().groups().values().forEach(group -> setSalted(group, group.salted()));
        Set<String> marked = keys(MARKED);
        Set<String> unread = keys(UNREAD);
        for (String key : unread) {
            List<NodeSession> nodes = maintenance.nodes().stream()
                    .filter(node -> node.texts(KEYS + UNREAD).contains(key))
                    .toList();
            boolean strays = marked.contains(key) || hasStrays(nodes, key);
            // Routers go by the home node, and may take a key for a link only once every node does.
            (strays ? maintenance.nodes() : Lists.reverse(nodes))
                    .forEach(node -> node.execute(
                            "SELECT shardwright.set_link(shardwright.named_key(?::jsonb), ?)", key, strays));
        }
        if (!unread.isEmpty()) {
            maintenance.publish(maintenance.state());
        }
        return !unread.isEmpty();
    }

    /** The same, and makes links again of the keys whose strays have gone. */
    public boolean proveAgain() {
        List<String> mended = keys(MARKED).stream()
                .filter(key -> !hasStrays(maintenance.nodes(), key))
                .toList();
        for (String key : mended) {
            maintenance
                    .nodes()
                    .forEach(node ->
                            node.execute("SELECT shardwright.forget_link(shardwright.named_key(?::jsonb))", key));
        }
        if (!mended.isEmpty()) {
            // A transaction that has seen the marks may have made a stray, and not reported it.
            maintenance.publish(maintenance.state());
            maintenance.requireCurrentLayout();
        }
        return prove();
    }

    /**
     * Tells the nodes whether the rows of one shard key may lie apart, which makes the group's foreign keys cross-node. The
     * routers must know of the salt for at least as long as the nodes do.
     */
    public void setSalted(Group group, boolean salted) {
        for (NodeSession node : maintenance.nodes()) {
            if (node.test("SELECT ? IN (TABLE shardwright.salted_group)", group.name()) != salted) {
                WriteGuards.withRelatedTables(
                        node,
                        maintenance.members(group.name()).stream()
                                .map(Placed::table)
                                .toList(),
                        progress,
                        () -> node.execute("SELECT shardwright.set_salted(?, ?)", group.name(), salted));
            }
        }
    }

    private boolean hasStrays(List<NodeSession> nodes, String key) {
        progress.step("Reading the rows of a foreign key");
        return nodes.parallelStream()
                .anyMatch(node -> node.test(
                        "SELECT EXISTS (SELECT FROM shardwright.named_key(?::jsonb) k WHERE CASE WHEN scope = 'group' THEN shardwright.has_strays(k) END)",
                        key));
    }

    private Set<String> keys(String condition) {
        Set<String> keys = new HashSet<>();
        maintenance.nodes().forEach(node -> keys.addAll(node.texts(KEYS + condition)));
        return keys;
    }
}
