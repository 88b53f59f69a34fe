package io.shardwright.router.copy;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.Frontend;
import java.util.List;
import java.util.function.Consumer;

/**
 * Cuts the data of a COPY FROM into rows, wherever its chunks happen to end. Each node is sent the client's own options,
 * then the {@link #preamble}, its share of the rows and the {@link #trailer}. Time is linear in the data, and memory in
 * the longest row.
 *
 * <p>Methods throw {@link ShardwrightException} with 22P04 where PostgreSQL would, and with 54000 for a row that is too
 * long.
 */
abstract sealed class CopySplitter permits TextSplitter, BinarySplitter {
    final CopyFormat format;
    final Consumer<CopyRow> consumer;
    byte[] buffer = new byte[8192];
    /** Where the first row that has not been handed on starts. */
    int start;

    int end;
    boolean finished;

    CopySplitter(CopyFormat format, Consumer<CopyRow> consumer) {
        this.format = format;
        this.consumer = consumer;
    }

    static CopySplitter of(CopyFormat format, Consumer<CopyRow> consumer) {
        return format.binary ? new BinarySplitter(format, consumer) : new TextSplitter(format, consumer);
    }

    /** Takes the next chunk, and hands on each row that it completes. */
    final void feed(byte[] bytes, int offset, int length) {
        if (length > buffer.length - end) {
            int pending = end - start;
            // Keeping half of the buffer free makes the copying linear.
            long needed = 2L * pending + length;
            byte[] target = needed > buffer.length ? new byte[Math.toIntExact(needed)] : buffer;
            System.arraycopy(buffer, start, target, 0, pending);
            buffer = target;
            start = 0;
            end = pending;
        }
        System.arraycopy(bytes, offset, buffer, end, length);
        end += length;
        split();
        checkLength(end - start);
    }

    /** Ends the data, and hands on a last row that lacks its line break. */
    final void finish() {
        finished = true;
        split();
    }

    /**
     * What starts each node's stream. It is known once there has been a row, or the data has finished.
     *
     * @param appendedColumns the names of the columns whose values are added to each row
     */
    abstract byte[] preamble(List<String> appendedColumns);

    /** What ends each node's stream. */
    final byte[] trailer() {
        return format.trailer();
    }

    /** Hands on the whole rows from {@code start}, and moves it past them. */
    abstract void split();

    static void checkLength(long rowLength) {
        if (rowLength > Frontend.LARGEST_MESSAGE) {
            throw new ShardwrightException(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "A row of COPY data is longer than " + (Frontend.LARGEST_MESSAGE >> 20) + " MB.",
                    "Check the data for a quote that is never closed, or for the wrong format.");
        }
    }

    static ShardwrightException malformed(String message) {
        return new ShardwrightException(SqlState.BAD_COPY_FILE_FORMAT, message);
    }
}
