package io.shardwright.cluster.index;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Checks that indexes agree with their tables. Each node sums a hash of the entries that its rows call for, and of those
 * that it holds or has in its backlog. Over all nodes the two sums must be equal, so no row has to leave its node.
 */
public final class IndexCheck {
    private static final String SUM = """
            SELECT coalesce(sum(n), 0), coalesce(sum(n * hashtextextended((terms::text || row_key) COLLATE "C", 0)::numeric), 0)
            FROM (%s) e""";

    private record Sum(long entries, BigDecimal hashes) {
        Sum plus(Sum other) {
            return new Sum(entries + other.entries, hashes.add(other.hashes));
        }
    }

    private IndexCheck() {}

    /**
     * Says what is wrong, in sentences.
     *
     * @param nodes the home node first, all in snapshots that no commit divides
     * @param atRest false while a command runs, which may be building an index
     */
    public static List<String> problems(
            ClusterSchema current, List<NodeSession> nodes, boolean atRest, Progress progress) {
        List<String> problems = new ArrayList<>();
        Map<TableName, List<String>> keys = Indexes.keys(current);
        List<LocalIndex> locals = LocalIndex.read(nodes.get(0), keys.keySet());
        for (LocalIndex local : locals) {
            if (atRest
                    && local.needsGlobal(current.table(local.table()), Objects.requireNonNull(keys.get(local.table())))
                    && current.indexes().stream().noneMatch(index -> local.isBehind(index) && index.unique())) {
                problems.add(
                        "Unique key %s on %s holds only within each node, as it has no global index. Run apply again."
                                .formatted(local.name(), local.table()));
            }
        }
        Set<String> ids = ids(current.indexes());
        List<String> differing = nodes.stream()
                .filter(node -> !ids(IndexCatalog.read(node)).equals(ids))
                .map(node -> node.name() + " does not have the home node's global indexes.")
                .toList();
        problems.addAll(differing);
        for (GlobalIndex index : differing.isEmpty() ? current.indexes() : List.<GlobalIndex>of()) {
            if (!current.table(index.table())
                    .columnNames()
                    .containsAll(index.source().usedColumns())) {
                problems.add(
                        "The columns of index %s were changed without a router. Run: shardwright index rebuild %1$s"
                                .formatted(index.name()));
            } else if (index.ready()) {
                progress.step("Reading index " + index.name());
                compare(index, nodes, problems);
            } else if (atRest) {
                problems.add("Index " + index.name() + " was not built to the end. Create it again, or drop it.");
            }
        }
        return problems;
    }

    private static Set<String> ids(List<GlobalIndex> indexes) {
        return indexes.stream().map(GlobalIndex::id).collect(Collectors.toSet());
    }

    private static void compare(GlobalIndex index, List<NodeSession> nodes, List<String> problems) {
        IndexSql sql = new IndexSql(index);
        String table = index.table().sql();
        String rows = SUM.formatted("SELECT 1 AS n, * FROM (" + sql.entriesOf("source") + ") rows");
        Sum wanted = sum(nodes, AsOwner.over(table, table).query(rows, "bigint", "numeric"));
        Sum stored = sum(nodes, SUM.formatted(sql.storedEntries()));
        if (wanted.entries != stored.entries || wanted.hashes.compareTo(stored.hashes) != 0) {
            problems.add("Index %s disagrees with %s (%d entries for %d rows). Run: shardwright index rebuild %1$s"
                    .formatted(index.name(), index.table(), stored.entries, wanted.entries));
        }
    }

    private static Sum sum(List<NodeSession> nodes, String query) {
        return nodes.parallelStream()
                .map(node -> {
                    node.execute(IndexSql.SETTINGS);
                    return node.row(query, row -> new Sum(row.getLong(1), row.getBigDecimal(2)));
                })
                .reduce(Sum::plus)
                .orElseThrow();
    }
}
