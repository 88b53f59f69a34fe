package io.shardwright.cluster.foreignkey;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.Iterators;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.text.Json;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the rows that break a foreign key, and the strays of links. Triggers let in no such row, but some may be older than
 * the triggers, or have been written while they were off.
 */
public final class ForeignKeyCheck {
    private static final int BATCH = 5_000;
    private static final int SHOWN = 5;

    private static final String KEYS = """
            SELECT shardwright.key_name(k)::text, child::text, constraint_name, parent::text, array_to_string(child_columns, ', '),
                   validated, scope IN ('group', 'cluster'), id IN (SELECT id FROM shardwright.link)
            FROM shardwright.known_key k
            WHERE ARRAY[child, parent] && ARRAY(SELECT relation FROM shardwright.member_part) ORDER BY 2, 3""";

    /** @param crossesNodes whether a parent on another node will do */
    private record Key(
            String id,
            String child,
            String name,
            String parent,
            String columns,
            boolean validated,
            boolean crossesNodes,
            boolean isLink) {}

    /** Some rows' values of a foreign key: how many, and the first few. */
    private static final class Values {
        private final List<String> examples = new ArrayList<>();
        private long count;

        void add(List<String> term) {
            if (++count <= SHOWN) {
                examples.add(String.join(", ", term));
            }
        }

        String describe(Key key) {
            return "rows of %s with (%s) = (%s)%s"
                    .formatted(
                            key.child,
                            key.columns,
                            String.join("), (", examples),
                            count > SHOWN ? " and " + (count - SHOWN) + " more values" : "");
        }
    }

    private final List<NodeSession> nodes;
    private final List<String> problems = new ArrayList<>();

    private ForeignKeyCheck(List<NodeSession> nodes) {
        this.nodes = nodes;
    }

    /** Says what is wrong, in sentences. The nodes must be in snapshots that no commit divides. */
    public static List<String> problems(List<NodeSession> nodes, Progress progress) {
        ForeignKeyCheck check = new ForeignKeyCheck(nodes);
        List<Key> keys = nodes.get(0)
                .query(
                        KEYS,
                        row -> new Key(
                                row.getString(1),
                                row.getString(2),
                                row.getString(3),
                                row.getString(4),
                                row.getString(5),
                                row.getBoolean(6),
                                row.getBoolean(7),
                                row.getBoolean(8)));
        for (Key key : keys) {
            progress.step("Checking foreign key " + key.name);
            for (NodeSession node : nodes) {
                if (key.validated) {
                    check.findOrphans(key, node);
                }
                if (key.isLink) {
                    check.findStrays(key, node);
                }
            }
        }
        return check.problems;
    }

    private void findOrphans(Key key, NodeSession node) {
        Values orphans = new Values();
        node.execute(
                "DECLARE absent NO SCROLL CURSOR FOR SELECT term::text FROM jsonb_array_elements("
                        + "shardwright.absent_parents(shardwright.named_key(?::jsonb), NULL)) term",
                key.id);
        Iterators.partition(node.fetch("absent", BATCH, row -> row.getString(1)), BATCH)
                .forEachRemaining(batch -> {
                    String missing = "[" + String.join(",", batch) + "]";
                    for (NodeSession other : nodes) {
                        if (key.crossesNodes && !other.equals(node)) {
                            missing = other.text(
                                    "SELECT shardwright.lacking_parents(shardwright.named_key(?::jsonb), ?::jsonb)::text",
                                    key.id,
                                    missing);
                        }
                    }
                    terms(missing).forEach(orphans::add);
                });
        node.execute("CLOSE absent");
        if (orphans.count > 0) {
            problems.add(
                    "Foreign key %s has orphans on %s: %s has no parent for the %s. Insert the parent or delete them."
                            .formatted(key.name, node.name(), key.parent, orphans.describe(key)));
        }
    }

    private void findStrays(Key key, NodeSession node) {
        Values strays = new Values();
        terms(node.text("SELECT shardwright.stray_terms(shardwright.named_key(?::jsonb))::text", key.id))
                .forEach(strays::add);
        if (strays.count > 0) {
            problems.add(
                    ("Foreign key %s counts as a link, but on %s the %s have no parent with their shard key, so joins can"
                                    + " miss them. Give them their parent's key, or drop the foreign key and add it again.")
                            .formatted(key.name, node.name(), strays.describe(key)));
        }
    }

    private static List<List<String>> terms(String json) {
        return Json.read(json, new TypeReference<>() {});
    }
}
