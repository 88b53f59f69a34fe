package io.shardwright.cluster.tenant;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.text.Quoting;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;

/**
 * Weighs a group's tenants. Each node lists its own in order and the lists are merged as they are read, so a tenant on
 * several nodes is added up, and memory does not grow with the number of tenants.
 */
final class TenantSizes {
    /** Of a larger table on one node, only so many bytes of pages are read. */
    private static final double MOST_BYTES_READ = 64 << 20;

    /** @param bytes of the live rows as they are stored, without indexes */
    record Size(KeyValue tenant, long rows, long bytes, List<String> nodes) {}

    private final Group group;
    private boolean sampled;

    private TenantSizes(Group group) {
        this.group = group;
    }

    /** Reports each tenant that has rows once, and says whether the figures are estimates from a sample. */
    static boolean measure(Cluster cluster, Group group, Consumer<Size> listener) {
        TenantSizes sizes = new TenantSizes(group);
        try (GroupSnapshot snapshot = GroupSnapshot.ofAllNodes(cluster, group)) {
            if (snapshot.tables().isEmpty()) {
                return false;
            }
            PeekingIterator<Size> parts = Iterators.peekingIterator(Iterators.mergeSorted(
                    snapshot.nodes().stream()
                            .map(node -> sizes.on(node, snapshot.tables()))
                            .toList(),
                    Comparator.comparing(Size::tenant)));
            while (parts.hasNext()) {
                Size whole = requireNonNull(parts.next());
                while (parts.hasNext() && requireNonNull(parts.peek()).tenant().equals(whole.tenant())) {
                    whole = sum(whole, requireNonNull(parts.next()));
                }
                listener.accept(whole);
            }
        }
        return sizes.sampled;
    }

    private static Size sum(Size one, Size other) {
        List<String> nodes = new ArrayList<>(one.nodes());
        nodes.addAll(other.nodes());
        Collections.sort(nodes);
        return new Size(one.tenant(), one.rows() + other.rows(), one.bytes() + other.bytes(), nodes);
    }

    private Iterator<Size> on(NodeSession node, List<TenantTable> tables) {
        List<KeyField> field = List.of(new KeyField(Tenant.typeIn(group), false));
        node.execute(
                """
                DECLARE sizes NO SCROLL CURSOR FOR
                SELECT record_send(ROW(tenant)), round(sum(rows)), round(sum(bytes))
                FROM (%s) parts (tenant, rows, bytes) WHERE tenant IS NOT NULL GROUP BY tenant ORDER BY tenant""".formatted(tables.stream().map(table -> query(node, table)).collect(joining(" UNION ALL "))));
        return node.fetch(
                "sizes",
                10_000,
                row -> new Size(
                        TokenSample.decode(field, row.getBytes(1)).get(0),
                        row.getLong(2),
                        row.getLong(3),
                        List.of(node.name())));
    }

    private String query(NodeSession node, TenantTable table) {
        double share = Math.min(
                1,
                MOST_BYTES_READ
                        / (double) Math.max(1, TableSize.of(node, table.name()).bytes()));
        sampled |= share < 1;
        KeyType type = Tenant.typeIn(group);
        String collation = type.isText() ? " COLLATE \"C\"" : "";
        String bytes = TableSize.ofRow(
                Ancestry.alias(0),
                table.columnsOn(List.of(node)).stream()
                        .map(TenantTable.StoredColumn::name)
                        .toList());
        String part = BigDecimal.valueOf(share).toPlainString();
        String query = "SELECT %1$s::%2$s%3$s, count(*) / %4$s, sum(%5$s) / %4$s FROM %6$s GROUP BY 1"
                .formatted(
                        table.ancestry().rootAlias() + "." + Quoting.identifier(table.rootColumn()),
                        type.sqlName(),
                        collation,
                        part,
                        bytes,
                        table.ancestry().joined("TABLESAMPLE SYSTEM (100 * " + part + ")", false));
        return AsOwner.select(table.ancestry().tablesSql(), query, type.sqlName() + collation, "numeric", "numeric");
    }
}
