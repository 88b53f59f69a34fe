package io.shardwright.router.copy;

import java.io.ByteArrayOutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One row of a COPY FROM. It is a view of the splitter's buffer, valid until the consumer returns. */
sealed interface CopyRow permits TextRow, BinaryRow {
    /**
     * A column's value as PostgreSQL will read it: UTF-8 text, or its binary form. Null for NULL and for the DEFAULT
     * marker.
     *
     * @param column zero-based, among the columns of the COPY
     * @throws ShardwrightException with 22P04 if the row has too few columns
     */
    byte @Nullable [] value(int column);

    /** Whether the column holds the marker that the option DEFAULT names. */
    boolean isDefault(int column);

    /** Writes the row for a node's stream, with further values, in the form that {@link #value} gives, at its end. */
    void writeTo(ByteArrayOutputStream out, List<byte @Nullable []> appended);
}
