package io.shardwright.cluster.index;

import io.shardwright.cluster.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.List;

/** Keeps rows on the home node while an {@code apply} that was cut short still owes their unique keys a global index. */
public final class UniqueKeys {
    private UniqueKeys() {}

    /** Refuses unless each unique key of a group's tables would hold across nodes. */
    public static void requireEnforced(NodeSession home, String group) {
        ClusterSchema current = ClusterSchema.read(home);
        for (Placed placed : current.placed()) {
            if (placed.isIn(group) && !placed.isIndex()) {
                for (LocalIndex local : LocalIndex.read(home, List.of(placed.table()))) {
                    if (local.needsGlobal(current.table(placed.table()), placed.keyColumns())
                            && current.indexes().stream()
                                    .noneMatch(index -> local.isBehind(index) && index.ready() && index.unique())) {
                        throw new ShardwrightException(
                                SqlState.NOT_IN_PREREQUISITE_STATE,
                                "Unique key %s of %s has no global index yet, so two nodes could each accept the same value."
                                        .formatted(local.name(), placed.table()),
                                "Run apply again, and then this command.");
                    }
                }
            }
        }
    }
}
