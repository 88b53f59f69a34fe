package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.Row;
import java.util.List;

/** Takes a statement's result as it streams in. */
@FunctionalInterface
public interface Answer {
    Answer DISCARD = row -> {};

    /** Whether {@link #columns} is of any use. */
    default boolean wantsColumns() {
        return false;
    }

    /** Comes before the first row, for a statement that returns rows. */
    default void columns(List<Field> columns) {}

    /** The row is valid only during the call. */
    void row(Row row);

    /** A message of COPY TO STDOUT, which one node has answered by itself. */
    default void copyOut(MessageReader message) {}
}
