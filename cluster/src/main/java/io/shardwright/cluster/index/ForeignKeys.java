package io.shardwright.cluster.index;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.error.ShardwrightException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Finds the rows that break a foreign key, or that a move would part from their parents. Triggers let in no such row, but
 * some may be older than the triggers, or have been written while they were off.
 */
public final class ForeignKeys {
    private static final String KEYS = """
            SELECT f.child::text, f.constraint_name, f.parent::text, array_to_string(f.child_columns, ', '),
                   f.validated, l.id IS NOT NULL, array_to_string(l.child_key, ', ')
            FROM shardwright.foreign_key f LEFT JOIN shardwright.link l USING (id)
            WHERE f.child IN (SELECT relation FROM shardwright.member_part) AND (%s) ORDER BY 1, 2""";

    private static final String UNCHECKED = """
            l.id NOT IN (TABLE shardwright.checked_link)
            AND l.child IN (SELECT relation FROM shardwright.member_part WHERE group_name = ?)""";

    private static final String NAMED =
            "FROM shardwright.foreign_key f WHERE child = ?::regclass AND constraint_name = ?";

    /** @param isLink whether it does not pair the shard keys */
    private record Key(
            String child,
            String name,
            String parent,
            String columns,
            boolean validated,
            boolean isLink,
            String shardKey) {}

    /** @param examples a few of the rows' values of the foreign key, separated by commas within each */
    private record Rows(long count, List<String> examples) {
        String describe(Key key) {
            return "%s of %s, with (%s) = (%s)%s"
                    .formatted(
                            count == 1 ? "1 row" : count + " rows",
                            key.child,
                            key.columns,
                            String.join("), (", examples),
                            count > examples.size() ? " and more" : "");
        }
    }

    private ForeignKeys() {}

    /** Says what is wrong, in sentences. The nodes must be in snapshots that no commit divides. */
    public static List<String> problems(List<NodeSession> nodes, Progress progress) {
        List<String> problems = new ArrayList<>();
        for (Key key : keys(nodes.get(0), "true")) {
            progress.step("Checking foreign key " + key.name);
            if (key.validated) {
                nodes.parallelStream().map(node -> orphans(key, node)).forEachOrdered(problems::addAll);
            }
            if (key.isLink) {
                nodes.parallelStream().map(node -> strays(key, node)).forEachOrdered(problems::addAll);
            }
        }
        return problems;
    }

    /** Refuses to move a group while a row of it has another shard key than its parent. Each foreign key is read once. */
    public static void requireTogether(List<NodeSession> nodes, String group, Progress progress) {
        List<String> problems = new ArrayList<>();
        for (NodeSession node : nodes) {
            for (Key key : keys(node, UNCHECKED, group)) {
                progress.step("Checking foreign key " + key.name);
                if (!problems.addAll(strays(key, node))) {
                    node.execute(
                            "INSERT INTO shardwright.checked_link SELECT id " + NAMED + " ON CONFLICT DO NOTHING",
                            key.child,
                            key.name);
                }
            }
        }
        if (!problems.isEmpty()) {
            throw ShardwrightException.notReady(
                    "Group " + group + " cannot move. " + String.join("\n", problems),
                    "Mend those rows, and then run this command again or resume the plan.");
        }
    }

    private static List<String> orphans(Key key, NodeSession node) {
        Rows rows = count(node, key, "orphans");
        String elsewhere = "; if the parent is on another node, delete them and insert them with its " + key.shardKey;
        return rows.count == 0
                ? List.of()
                : List.of(
                        "Foreign key %s has orphans on %s, which has no parent in %s for %s. Insert the parent or delete them%s."
                                .formatted(
                                        key.name,
                                        node.name(),
                                        key.parent,
                                        rows.describe(key),
                                        key.isLink ? elsewhere : ""));
    }

    private static List<String> strays(Key key, NodeSession node) {
        Rows rows = count(node, key, "strays");
        return rows.count == 0
                ? List.of()
                : List.of(
                        ("By foreign key %s, the parent in %s has another shard key for %s on %s. A move could part them."
                                        + " Give them their parent's %s, or point them elsewhere.")
                                .formatted(key.name, key.parent, rows.describe(key), node.name(), key.shardKey));
    }

    private static Rows count(NodeSession node, Key key, String kind) {
        List<String> found =
                node.texts("SELECT unnest(shardwright.count_children(f, ?)) " + NAMED, kind, key.child, key.name);
        return found.isEmpty()
                ? new Rows(0, List.of())
                : new Rows(Long.parseLong(found.get(0)), found.subList(1, found.size()));
    }

    private static List<Key> keys(NodeSession node, String condition, Object... parameters) {
        return node.query(
                KEYS.formatted(condition),
                row -> new Key(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getString(4),
                        row.getBoolean(5),
                        row.getBoolean(6),
                        Objects.requireNonNullElse(row.getString(7), "")),
                parameters);
    }
}
