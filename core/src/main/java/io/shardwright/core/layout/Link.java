package io.shardwright.core.layout;

import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * A reference within a group that never leaves its node: if the parent row exists, the child row has its shard key.
 * Partitioned tables are named by their roots.
 *
 * @param columns the child's, which hold the values of the parent's {@code parentColumns}; those are unique
 */
public record Link(TableName child, List<String> columns, TableName parent, List<String> parentColumns) {
    public Link {
        columns = List.copyOf(columns);
        parentColumns = List.copyOf(parentColumns);
    }

    /** The constraint that would declare it. It has no name. */
    public ForeignKey asForeignKey() {
        return new ForeignKey(
                "", columns, parent, parentColumns, ForeignKey.Action.NO_ACTION, ForeignKey.Action.NO_ACTION, false);
    }
}
