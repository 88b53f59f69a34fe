package io.shardwright.advisor.workload;

import io.shardwright.core.schema.TableName;
import java.util.Set;

/**
 * One use of a table by a statement.
 *
 * @param table always a table of the data set; a partition is named by its root
 * @param condition what every row touched satisfies; for an insert, the values that it gives
 * @param changedFields the fields that an update assigns; a nested field is listed when its parent is assigned
 * @param broadcasts whether it is sent to every node once it needs more than one, as MongoDB's updateMany and
 *     deleteMany are
 */
public record Access(
        TableName table, Operation operation, Condition condition, Set<String> changedFields, boolean broadcasts) {
    public Access {
        changedFields = Set.copyOf(changedFields);
    }

    /** One with no known changed fields, which does not broadcast. */
    public Access(TableName table, Operation operation, Condition condition) {
        this(table, operation, condition, Set.of(), false);
    }
}
