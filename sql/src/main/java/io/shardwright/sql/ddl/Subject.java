package io.shardwright.sql.ddl;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.syntax.Name;
import java.util.List;
import java.util.Optional;

/**
 * The table that a statement defines or alters.
 *
 * @param table what the schema knows of it; for a new partition, its parent
 */
record Subject(Name name, Optional<Table> table, Distribution distribution) {
    static Subject of(Name name, DdlContext context) {
        return new Subject(name, context.table(name), context.distribution(name));
    }

    boolean isSharded() {
        return distribution instanceof Distribution.Sharded;
    }

    boolean isDistributed() {
        return !(distribution instanceof Distribution.Unsharded);
    }

    /** None unless it is sharded. */
    List<String> keyColumns() {
        return distribution instanceof Distribution.Sharded sharded ? sharded.keyColumns() : List.of();
    }

    /** Whether one of the columns takes its values from a sequence or is a random UUID, and so never repeats. */
    boolean hasGeneratedId(List<String> columns) {
        return columns.stream()
                .flatMap(column -> table.flatMap(known -> known.column(column)).stream())
                .anyMatch(Column::isGeneratedId);
    }

    /** As in "the sharded table orders". */
    @Override
    public String toString() {
        return "the " + (isSharded() ? "sharded" : isDistributed() ? "reference" : "unsharded") + " table " + name;
    }
}
