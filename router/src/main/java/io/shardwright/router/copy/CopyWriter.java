package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import io.shardwright.router.wire.Row;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a query's rows into the bytes that PostgreSQL's COPY TO would send. Not thread-safe. */
final class CopyWriter {
    private final CopyFormat format;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    CopyWriter(CopyFormat format) {
        this.format = format;
    }

    /** What comes before the rows, which may be nothing. */
    byte[] header() {
        if (!format.header) {
            return format.binary ? CopyFormat.BINARY_HEADER.clone() : new byte[0];
        }
        return line(Lists.transform(format.columns, name -> name.getBytes(UTF_8)), new BitSet());
    }

    /** One row, from the body of a DataRow whose values are binary if the format is, and UTF-8 text otherwise. */
    byte[] row(byte[] dataRow, int offset, int length) {
        return format.binary
                ? Arrays.copyOfRange(dataRow, offset, offset + length)
                : line(new Row(dataRow, offset, length).values(), format.forceQuote);
    }

    /** What comes after the rows, which may be nothing. */
    byte[] trailer() {
        return format.trailer();
    }

    private byte[] line(List<byte @Nullable []> values, BitSet forceQuote) {
        line.reset();
        for (int column = 0; column < values.size(); column++) {
            if (column > 0) {
                line.write(format.delimiter);
            }
            byte[] value = values.get(column);
            if (value == null) {
                line.writeBytes(format.nullMarker);
            } else {
                FieldWriter.write(line, format, format.encode(value), forceQuote.get(column));
            }
        }
        line.write('\n');
        return line.toByteArray();
    }
}
