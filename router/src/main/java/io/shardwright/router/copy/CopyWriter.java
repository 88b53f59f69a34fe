package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Turns a query's rows into the bytes that PostgreSQL's COPY TO would send. Not thread-safe. */
public final class CopyWriter {
    private final CopyFormat format;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    public CopyWriter(CopyFormat format) {
        this.format = format;
    }

    /** What comes before the rows, which may be nothing. */
    public byte[] header() {
        if (!format.header) {
            return format.binary ? CopyFormat.BINARY_HEADER.clone() : new byte[0];
        }
        for (int column = 0; column < format.columns.size(); column++) {
            separate(column);
            FieldWriter.write(
                    line, format, format.encode(format.columns.get(column).getBytes(UTF_8)), false);
        }
        return endLine();
    }

    /** One row, from the body of a DataRow whose values are binary if the format is, and UTF-8 text otherwise. */
    public byte[] row(byte[] dataRow, int offset, int length) {
        if (format.binary) {
            return Arrays.copyOfRange(dataRow, offset, offset + length);
        }
        ByteBuffer values = ByteBuffer.wrap(dataRow, offset, length);
        int count = values.getShort();
        for (int column = 0; column < count; column++) {
            separate(column);
            int size = values.getInt();
            if (size < 0) {
                line.writeBytes(format.nullMarker);
            } else {
                byte[] value = new byte[size];
                values.get(value);
                FieldWriter.write(line, format, format.encode(value), format.forceQuote.get(column));
            }
        }
        return endLine();
    }

    /** What comes after the rows, which may be nothing. */
    public byte[] trailer() {
        return format.binary ? CopyFormat.BINARY_TRAILER.clone() : new byte[0];
    }

    private void separate(int column) {
        if (column > 0) {
            line.write(format.delimiter);
        } else {
            line.reset();
        }
    }

    private byte[] endLine() {
        line.write('\n');
        byte[] bytes = line.toByteArray();
        line.reset();
        return bytes;
    }
}
