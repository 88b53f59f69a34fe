package io.shardwright.cluster.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.List;

/** Makes and drops, without keeping writers off, the ordinary index that a global one needs on every node. */
record LocalIndexes(Maintenance maintenance, Schema schema, Progress progress) {
    /** The home node comes last, so that an index which it has is on all nodes. */
    void create(Table table, String name, List<String> columns, boolean unique) {
        String on = " ON %s (" + Quoting.identifiers(columns).replace("%", "%%") + ")";
        String create = unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ";
        drop(table, name);
        for (NodeSession node : Lists.reverse(maintenance.nodes())) {
            progress.step("Indexing " + table.name() + " on " + node.name());
            if (table.kind() == Table.Kind.TABLE) {
                node.execute(create + "CONCURRENTLY " + Quoting.identifier(name)
                        + on.formatted(table.name().sql()));
                continue;
            }
            // PostgreSQL builds concurrently only on one partition at a time. The parent's index then adopts those.
            for (Table leaf : leaves(table)) {
                node.execute(create + "CONCURRENTLY "
                        + Quoting.identifier(ofLeaf(leaf, name).name())
                        + on.formatted(leaf.name().sql()));
            }
            String onParent = create
                    + Quoting.identifier(name)
                    + on.formatted(table.name().sql());
            LockWaits.withTables(node, List.of(table.name()), progress, () -> node.execute(onParent));
        }
    }

    /** Also drops what an interrupted {@link #create} has left. */
    void drop(Table table, String name) {
        String index = new TableName(table.name().schema(), name).sql();
        for (NodeSession node : maintenance.nodes()) {
            if (table.kind() == Table.Kind.TABLE) {
                node.execute("DROP INDEX CONCURRENTLY IF EXISTS " + index);
                continue;
            }
            LockWaits.withTables(
                    node, List.of(table.name()), progress, () -> node.execute("DROP INDEX IF EXISTS " + index));
            leaves(table)
                    .forEach(leaf -> node.execute("DROP INDEX CONCURRENTLY IF EXISTS "
                            + ofLeaf(leaf, name).sql()));
        }
    }

    private List<Table> leaves(Table table) {
        return schema.descendants(table.name()).stream()
                .filter(part -> part.kind() == Table.Kind.TABLE)
                .toList();
    }

    private static TableName ofLeaf(Table leaf, String name) {
        String digest =
                Hashing.sha256().hashString(leaf.name().sql() + name, UTF_8).toString();
        return new TableName(leaf.name().schema(), "part_index_" + digest.substring(0, 16));
    }
}
