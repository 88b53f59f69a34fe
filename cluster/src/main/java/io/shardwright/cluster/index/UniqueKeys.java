package io.shardwright.cluster.index;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.GlobalIndex;
import java.util.ArrayList;
import java.util.List;

/** The unique keys that lack the shard key, and so must hold across nodes. */
public final class UniqueKeys {

    /** @param values a query for each of a node's rows' values, as an array of texts that are equal if the values are */
    public record Key(String name, String table, List<String> columns, String values) {}

    private UniqueKeys() {}

    /** Those that are enforced, by a global index or as id keys. */
    public static List<Key> acrossNodes(NodeSession home, ClusterSchema current) {
        List<Key> keys = new ArrayList<>(home.query("""
                SELECT constraint_name, relation::text, columns, shardwright.texts_sql('source', columns)
                FROM shardwright.id_key ORDER BY 2, 1""", row -> {
            String table = row.getString(2);
            String values = "SELECT * FROM (SELECT %s AS terms FROM source) v WHERE terms[1] IS NOT NULL";
            return new Key(
                    row.getString(1),
                    table,
                    List.of((String[]) row.getArray(3).getArray()),
                    AsOwner.over(table, table).query(values.formatted(row.getString(4)), "text[]"));
        }));
        for (GlobalIndex index : current.indexes()) {
            if (index.unique()
                    && index.ready()
                    && current.table(index.table())
                            .columnNames()
                            .containsAll(index.source().usedColumns())) {
                keys.add(new Key(
                        index.source().localIndex(),
                        index.table().sql(),
                        index.columns(),
                        "SELECT terms FROM (%s) e (terms) WHERE %s"
                                .formatted(
                                        new IndexSql(index).entriesAsOwner("true"),
                                        index.source().nullsEqual() ? "true" : "array_position(terms, NULL) IS NULL")));
            }
        }
        return keys;
    }

    /** Gives the failure of a move its cause, if that is two rows which have one value and were on different nodes. */
    public static RuntimeException explain(RuntimeException failure) {
        return failure instanceof ShardwrightException known && known.state() == SqlState.UNIQUE_VIOLATION
                ? new ShardwrightException(
                        known.state(),
                        "The move would bring together rows that have the same value of a unique key. "
                                + known.getMessage(),
                        "\"shardwright verify\" lists such rows. Mend them, and then run this command again or resume the plan.",
                        known)
                : failure;
    }

    /** Refuses unless each unique key of a group's tables would hold across nodes. An interrupted apply may not have got so far. */
    public static void requireEnforced(NodeSession home, String group) {
        ClusterSchema current = ClusterSchema.read(home);
        for (Placed placed : current.placed()) {
            if (placed.isIn(group) && !placed.isIndex()) {
                for (LocalIndex local : LocalIndex.read(home, List.of(placed.table()))) {
                    if (local.needsGlobal(current.table(placed.table()), placed.decidingColumns())
                            && current.indexes().stream()
                                    .noneMatch(index -> local.isBehind(index) && index.ready() && index.unique())) {
                        throw ShardwrightException.notReady(
                                "Unique key %s of %s has no global index yet, so two nodes could each accept the same value."
                                        .formatted(local.name(), placed.table()),
                                "Run apply again, and then this command.");
                    }
                }
            }
        }
    }
}
