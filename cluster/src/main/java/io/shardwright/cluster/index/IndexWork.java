package io.shardwright.cluster.index;

import com.google.common.collect.Lists;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes work on indexes that takes several transactions end whole or not at all. The home node keeps a note of it until it
 * is done. If its process goes first, a router or the next command drops what it has left half made or half dropped.
 */
public record IndexWork(NodeSession home, String id) implements AutoCloseable {
    /** Shared by the sessions of work that is going on. */
    private static final String LOCK = "1398231636, 61";

    /** For the router's role on the home node: whether some work has been abandoned. */
    public static final String IS_ABANDONED = """
            SELECT CASE WHEN EXISTS (SELECT FROM shardwright.index_work)
                        THEN pg_catalog.pg_try_advisory_xact_lock(%s) ELSE false END""".formatted(LOCK);

    private static final String BEGIN = """
            INSERT INTO shardwright.index_work (own_table, own_index, valid_before, invalid_before)
            SELECT to_regclass(?), ?, coalesce(array_agg(name) FILTER (WHERE indisvalid), '{}'),
                   coalesce(array_agg(name) FILTER (WHERE NOT indisvalid), '{}')
            FROM (SELECT nspname || '.' || relname AS name, indisvalid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                  JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid >= 16384 AND nspname <> 'pg_toast') indexes
            RETURNING id""";

    /** An ordinary index, which some nodes may lack. */
    private record Local(TableName table, String name) {
        static Local of(LocalIndex index) {
            return new Local(index.table(), index.name());
        }
    }

    /** For work that makes or drops an ordinary index by a client's DDL, or that concerns global ones only. */
    public static IndexWork begin(Cluster cluster) {
        return begin(cluster, null, "");
    }

    /** For work on an ordinary index that exists only for the sake of a global one. */
    static IndexWork begin(Cluster cluster, @Nullable TableName table, String index) {
        NodeSession home = cluster.homeSession();
        try {
            home.execute("SELECT pg_advisory_lock_shared(" + LOCK + ")");
            return new IndexWork(home, home.text(BEGIN, table == null ? null : table.sql(), index));
        } catch (RuntimeException e) {
            home.close();
            throw e;
        }
    }

    /** Says that nothing is left half done. */
    public void done() {
        home.execute("DELETE FROM shardwright.index_work WHERE id = ?::uuid", id);
    }

    @Override
    public void close() {
        home.close();
    }

    /** For a router. */
    static void undoAbandoned(Cluster cluster) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            undoAbandoned(maintenance, Progress.NONE);
        }
    }

    /** Gives the names of the indexes that it dropped. It does nothing while other work on indexes is going on. */
    public static Set<String> undoAbandoned(Maintenance maintenance, Progress progress) {
        NodeSession home = maintenance.home();
        List<String> abandoned = home.transaction(() ->
                home.test(IS_ABANDONED) ? home.texts("SELECT id FROM shardwright.index_work") : List.<String>of());
        Set<String> dropped = new LinkedHashSet<>();
        for (String work : abandoned) {
            progress.step("Undoing what an interrupted command left of an index");
            ClusterSchema current = ClusterSchema.read(home);
            LocalIndexes locals = new LocalIndexes(maintenance, current.schema(), progress);
            for (Local local : halfDone(maintenance, current, work)) {
                locals.drop(current.table(local.table), local.name);
                dropped.add(local.name);
            }
            List<LocalIndex> left = LocalIndex.read(home, Indexes.keys(current).keySet());
            List<GlobalIndex> globals = current.indexes().stream()
                    .filter(index -> !index.ready() || left.stream().noneMatch(local -> local.isBehind(index)))
                    .toList();
            new IndexBuild(maintenance, progress).drop(globals);
            dropped.addAll(Lists.transform(globals, GlobalIndex::name));
            maintenance.publish(
                    maintenance.state(),
                    () -> home.execute("DELETE FROM shardwright.index_work WHERE id = ?::uuid", work));
        }
        return dropped;
    }

    private static Set<Local> halfDone(Maintenance maintenance, ClusterSchema current, String work) {
        NodeSession home = maintenance.home();
        Map<TableName, List<String>> keys = Indexes.keys(current);
        List<List<LocalIndex>> byNode = new ArrayList<>();
        maintenance.nodes().forEach(node -> byNode.add(LocalIndex.read(node, keys.keySet())));
        List<String> validBefore = names(home, "valid_before", work);
        List<String> invalidBefore = names(home, "invalid_before", work);
        Set<Local> halfDone = new LinkedHashSet<>();
        for (LocalIndex index : byNode.stream().flatMap(List::stream).toList()) {
            String name = index.table().schema() + "." + index.name();
            Local local = Local.of(index);
            List<Boolean> valid = Lists.transform(
                    byNode,
                    its -> its.stream()
                            .anyMatch(each -> each.valid() && Local.of(each).equals(local)));
            // Both CREATE and DROP begin on the home node.
            boolean halfDropped = validBefore.contains(name) && !valid.get(0);
            boolean halfMade = !validBefore.contains(name)
                    && !invalidBefore.contains(name)
                    && byNode.get(0).contains(index)
                    && (valid.contains(false)
                            || (index.needsGlobal(
                                            current.table(index.table()),
                                            Objects.requireNonNull(keys.get(index.table())))
                                    && !hasGlobal(current, local)));
            if (halfDropped || halfMade) {
                halfDone.add(local);
            }
        }
        home
                .query("""
                        SELECT nspname, relname, own_index FROM shardwright.index_work
                        JOIN pg_class c ON c.oid = own_table JOIN pg_namespace n ON n.oid = relnamespace WHERE id = ?::uuid""", row -> new Local(new TableName(row.getString(1), row.getString(2)), row.getString(3)), work)
                .stream()
                .filter(own -> !hasGlobal(current, own))
                .forEach(halfDone::add);
        return halfDone;
    }

    private static List<String> names(NodeSession home, String column, String work) {
        return home.texts("SELECT unnest(" + column + ") FROM shardwright.index_work WHERE id = ?::uuid", work);
    }

    private static boolean hasGlobal(ClusterSchema current, Local local) {
        return current.indexes().stream()
                .anyMatch(index -> index.ready()
                        && local.equals(new Local(index.table(), index.source().localIndex())));
    }
}
