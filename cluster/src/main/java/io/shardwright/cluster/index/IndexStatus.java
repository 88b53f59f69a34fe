package io.shardwright.cluster.index;

import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A global index at a glance; its shape is the JSON of {@code index list}. Figures are of the nodes that answered.
 *
 * @param group the name by which its shards are listed and moved
 * @param ready false while it is being built
 * @param entries by node; from statistics where there are many
 * @param backlog the changes that an asynchronous index has yet to get
 * @param lagSeconds the age of the oldest of those
 */
public record IndexStatus(
        String name,
        String table,
        List<String> columns,
        boolean unique,
        String mode,
        boolean ranged,
        String group,
        boolean ready,
        Map<String, Long> entries,
        long backlog,
        double lagSeconds) {
    private static final long LARGEST_COUNTED_BYTES = 32 << 20;

    private record Figures(long entries, long backlog, double lagSeconds) {}

    /** The home node must be up. */
    public static List<IndexStatus> read(Cluster cluster) {
        List<String> names = cluster.refresh().nodeNames();
        try (NodeSessions sessions = new NodeSessions(cluster)) {
            List<GlobalIndex> indexes =
                    IndexCatalog.read(sessions.on(cluster.state().home().name()));
            List<NodeSession> nodes = new ArrayList<>();
            for (String name : indexes.isEmpty() ? List.<String>of() : names) {
                try {
                    sessions.on(name).execute("SET lock_timeout = '200ms'");
                    nodes.add(sessions.on(name));
                } catch (ShardwrightException down) {
                    // It is left out of the figures.
                }
            }
            return indexes.stream().map(index -> of(index, nodes)).toList();
        }
    }

    private static IndexStatus of(GlobalIndex index, List<NodeSession> nodes) {
        Map<String, Long> entries = new LinkedHashMap<>();
        long backlog = 0;
        double lag = 0;
        for (NodeSession node : nodes) {
            try {
                Figures figures = figures(index, node);
                entries.put(node.name(), figures.entries);
                backlog += figures.backlog;
                lag = Math.max(lag, figures.lagSeconds);
            } catch (ShardwrightException lockedOrDropped) {
                // It is left out of the figures.
            }
        }
        return new IndexStatus(
                index.name(),
                index.table().toString(),
                index.columns(),
                index.unique(),
                index.sync() ? "sync" : "async",
                index.options().ranged(),
                index.groupName(),
                index.ready(),
                entries,
                backlog,
                lag);
    }

    private static Figures figures(GlobalIndex index, NodeSession node) {
        String table = new IndexSql(index).entries();
        TableSize size = TableSize.of(node, index.entryTable());
        long entries = size.bytes() > LARGEST_COUNTED_BYTES
                ? size.estimatedRows()
                : node.number("SELECT coalesce(sum(n), 0) FROM " + table);
        return node.row(
                "SELECT count(*), coalesce(round(extract(epoch FROM clock_timestamp() - min(recorded_at)), 3), 0) FROM "
                        + table + "_backlog",
                row -> new Figures(entries, row.getLong(1), row.getDouble(2)));
    }
}
