package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Census;
import io.shardwright.core.balance.Weight;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Group;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;

/**
 * Weighs a group by a sample of its rows. It adds up the live rows' own sizes: a table's size on disk stays as it was
 * when rows leave, so a node would seem as full after a move as before.
 */
final class Sampler {
    private static final long POINTS_PER_NODE = 25_000;
    private static final long FEWEST_POINTS = 100_000;
    private static final long MOST_POINTS = 1_000_000;

    /** Of a larger table on one node, only so many bytes of pages are read. */
    private static final double MOST_BYTES_READ = 256 << 20;

    private static final int ASSUMED_ROW_BYTES = 100;

    /** The tables' sizes on one node, in the order of the tables. */
    private record Holding(String node, List<TableSize> sizes) {}

    private final Cluster cluster;
    private final Group group;
    private final List<KeyedTable> tables;
    private final List<Holding> holdings;

    Sampler(Cluster cluster, ClusterSchema schema, Group group) {
        this.cluster = cluster;
        this.group = group;
        this.tables = schema.keyedTables(group);
        this.holdings = group.map().nodes().stream().map(this::holding).toList();
    }

    long storedBytes() {
        return sizes().stream().mapToLong(TableSize::bytes).sum();
    }

    Census census() {
        long points = Math.max(FEWEST_POINTS, Math.min(MOST_POINTS, POINTS_PER_NODE * holdings.size()));
        boolean readsAll = sizes().stream().mapToLong(Sampler::rows).sum() <= points;
        double bytesPerPoint = readsAll ? 0 : (double) storedBytes() / (double) points;
        return Census.of(holdings.parallelStream()
                .flatMap(holding -> sample(holding, bytesPerPoint).stream())
                .toList());
    }

    private List<TableSize> sizes() {
        return holdings.stream().flatMap(holding -> holding.sizes().stream()).toList();
    }

    private Holding holding(String name) {
        try (NodeSession node = cluster.session(name)) {
            return new Holding(
                    name,
                    tables.stream()
                            .map(table -> TableSize.of(node, table.name()))
                            .toList());
        }
    }

    /** A table that was filled a moment ago has no statistics yet. */
    private static long rows(TableSize size) {
        return size.estimatedRows() > 0 ? size.estimatedRows() : size.bytes() / ASSUMED_ROW_BYTES;
    }

    private List<Census.Point> sample(Holding holding, double bytesPerPoint) {
        List<Census.Point> points = new ArrayList<>();
        try (NodeSession node = cluster.session(holding.node())) {
            node.execute("SELECT setseed(0)");
            for (int index = 0; index < tables.size(); index++) {
                TableSize size = holding.sizes().get(index);
                double bytes = (double) Math.max(1, size.bytes());
                long stride = Math.max(1, Math.round(bytesPerPoint * (double) rows(size) / bytes));
                double pageShare = Math.min(1, Math.max(MOST_BYTES_READ / bytes, 1.0 / (double) stride));
                points.addAll(sample(node, tables.get(index), stride, pageShare));
            }
        }
        return points;
    }

    /** Takes one row in {@code stride}, from a share of the pages. */
    private List<Census.Point> sample(NodeSession node, KeyedTable table, long stride, double pageShare) {
        String size = TableSize.ofRow(Ancestry.alias(0), table.table().columnNames());
        String sampling = "TABLESAMPLE SYSTEM (%s) REPEATABLE (1)"
                .formatted(BigDecimal.valueOf(100 * pageShare).toPlainString());
        return node.query(
                AsOwner.select(
                        table.tablesRead(),
                        "SELECT %s, shardwright_size FROM %s WHERE random() < %s"
                                .formatted(
                                        TokenSample.sql(table),
                                        table.keys(sampling, size + " AS shardwright_size"),
                                        BigDecimal.valueOf(1 / ((double) stride * pageShare))
                                                .toPlainString()),
                        "bytea",
                        "bigint"),
                row -> new Census.Point(
                        group.cuttable(TokenSample.decode(table.tokens().fields(), row.getBytes(1))),
                        new Weight(stride, stride * row.getLong(2), 0)));
    }
}
