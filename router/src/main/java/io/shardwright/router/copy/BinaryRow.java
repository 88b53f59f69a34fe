package io.shardwright.router.copy;

import com.google.common.primitives.Ints;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A row in the binary format: a count, then each value's length and bytes. */
final class BinaryRow implements CopyRow {
    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private int start;
    private int end;

    void point(ByteBuffer buffer, int from, int to) {
        bytes = buffer;
        start = from;
        end = to;
    }

    @Override
    public byte @Nullable [] value(int column) {
        int position = start + Short.BYTES;
        for (int skipped = 0; skipped < column; skipped++) {
            position += Integer.BYTES + Math.max(0, bytes.getInt(position));
        }
        int length = bytes.getInt(position);
        position += Integer.BYTES;
        return length < 0 ? null : Arrays.copyOfRange(bytes.array(), position, position + length);
    }

    @Override
    public boolean isDefault(int column) {
        return false;
    }

    @Override
    public void writeTo(ByteArrayOutputStream out, List<byte @Nullable []> appended) {
        int count = bytes.getShort(start) + appended.size();
        out.write(count >> Byte.SIZE);
        out.write(count);
        out.write(bytes.array(), start + Short.BYTES, end - start - Short.BYTES);
        for (byte[] value : appended) {
            out.writeBytes(Ints.toByteArray(value == null ? -1 : value.length));
            if (value != null) {
                out.writeBytes(value);
            }
        }
    }
}
