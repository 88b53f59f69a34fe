package io.shardwright.router.copy;

import io.shardwright.router.wire.Row;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Finds the rows of the binary format. */
final class BinarySplitter extends CopySplitter {
    private static final int SIGNATURE_LENGTH = 11;

    private boolean started;
    private boolean marked;

    BinarySplitter(CopyFormat format, Consumer<CopyRow> consumer) {
        super(format, consumer);
    }

    @Override
    void split() {
        ByteBuffer bytes = ByteBuffer.wrap(buffer);
        started = started || readHeader(bytes);
        while (started && !marked && end - start >= Short.BYTES) {
            int count = bytes.getShort(start);
            marked = count == -1;
            if (!marked && count != format.columns.size()) {
                throw malformed("row field count is " + count + ", expected " + format.columns.size());
            }
            int rowEnd = rowEnd(bytes, count);
            if (rowEnd < 0) {
                break;
            } else if (!marked) {
                consumer.accept(new BinaryRow(new Row(buffer, start, rowEnd - start)));
            }
            start = rowEnd;
        }
        if (marked && start < end) {
            throw malformed("received copy data after EOF marker");
        } else if (finished && (!started || start < end)) {
            throw malformed(started ? "unexpected EOF in COPY data" : "COPY file signature not recognized");
        }
    }

    private boolean readHeader(ByteBuffer bytes) {
        int fixedLength = CopyFormat.BINARY_HEADER.length;
        if (end - start < fixedLength) {
            return false;
        } else if (!Arrays.equals(
                buffer, start, start + SIGNATURE_LENGTH, CopyFormat.BINARY_HEADER, 0, SIGNATURE_LENGTH)) {
            throw malformed("COPY file signature not recognized");
        } else if (bytes.getShort(start + SIGNATURE_LENGTH) != 0) {
            throw malformed("unrecognized critical flags in COPY file header");
        }
        int extension = bytes.getInt(start + fixedLength - Integer.BYTES);
        if (extension < 0) {
            throw malformed("invalid COPY file header (missing length)");
        } else if (end - start - fixedLength < extension) {
            return false;
        }
        start += fixedLength + extension;
        return true;
    }

    /** Where the row at {@code start} ends, or -1 if not all of it has come. */
    private int rowEnd(ByteBuffer bytes, int count) {
        long position = (long) start + Short.BYTES;
        for (int field = 0; field < count; field++) {
            if (position + Integer.BYTES > end) {
                return -1;
            }
            int length = bytes.getInt((int) position);
            if (length < -1) {
                throw malformed("invalid field size");
            }
            position += Integer.BYTES + (long) Math.max(0, length);
            checkLength(position - start);
        }
        return position > end ? -1 : (int) position;
    }

    @Override
    public byte[] preamble(List<String> appendedColumns) {
        return CopyFormat.BINARY_HEADER.clone();
    }
}
