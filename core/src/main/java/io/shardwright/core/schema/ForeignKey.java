package io.shardwright.core.schema;

import java.util.List;

/** A foreign key, seen from the table that holds it. The two lists of columns pair up by position. */
public record ForeignKey(
        String name,
        List<String> columns,
        TableName target,
        List<String> targetColumns,
        Action onUpdate,
        Action onDelete,
        boolean deferrable) {
    public ForeignKey {
        columns = List.copyOf(columns);
        targetColumns = List.copyOf(targetColumns);
    }

    /** What becomes of a referencing row when its target changes. */
    public enum Action {
        NO_ACTION,
        RESTRICT,
        CASCADE,
        SET_NULL,
        SET_DEFAULT;

        /** Whether it changes the referencing rows. */
        public boolean writes() {
            return this != NO_ACTION && this != RESTRICT;
        }
    }
}
