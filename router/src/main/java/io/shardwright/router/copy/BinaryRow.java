package io.shardwright.router.copy;

import com.google.common.primitives.Ints;
import io.shardwright.router.wire.Row;
import java.io.ByteArrayOutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A row in the binary format, which is that of a DataRow. */
record BinaryRow(Row row) implements CopyRow {
    @Override
    public byte @Nullable [] value(int column) {
        return row.value(column);
    }

    @Override
    public boolean isDefault(int column) {
        return false;
    }

    @Override
    public void writeTo(ByteArrayOutputStream out, List<byte @Nullable []> appended) {
        int count = row.size() + appended.size();
        out.write(count >> Byte.SIZE);
        out.write(count);
        out.write(row.array(), row.offset() + Short.BYTES, row.length() - Short.BYTES);
        for (byte[] value : appended) {
            out.writeBytes(Ints.toByteArray(value == null ? -1 : value.length));
            if (value != null) {
                out.writeBytes(value);
            }
        }
    }
}
