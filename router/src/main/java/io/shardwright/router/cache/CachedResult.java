package io.shardwright.router.cache;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All that a client was sent for one query.
 *
 * @param columns null if they were not sent
 * @param tag as in CommandComplete
 */
public record CachedResult(@Nullable List<Field> columns, List<Row> rows, String tag) {
    /** The most that one may weigh. */
    static final int LARGEST = 1 << 20;

    /** Roughly the bytes that a row takes in memory. */
    static int weight(Row row) {
        return 48 + row.length();
    }

    int weight() {
        return (columns == null ? 0 : 160 * columns.size())
                + rows.stream().mapToInt(CachedResult::weight).sum();
    }

    byte[] encode() {
        ByteArrayDataOutput out = ByteStreams.newDataOutput();
        out.writeUTF(tag);
        out.writeInt(columns == null ? -1 : columns.size());
        for (Field field : columns == null ? List.<Field>of() : columns) {
            out.writeUTF(field.name());
            for (int number : new int[] {field.table(), field.column(), field.type(), field.size(), field.modifier()}) {
                out.writeInt(number);
            }
            out.writeBoolean(field.binary());
        }
        out.writeInt(rows.size());
        for (Row row : rows) {
            out.writeInt(row.length());
            out.write(row.array(), row.offset(), row.length());
        }
        return out.toByteArray();
    }

    /** Empty if the bytes are not what {@link #encode} writes. */
    static Optional<CachedResult> decode(byte[] bytes) {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        try {
            String tag = in.readUTF();
            int count = in.readInt();
            List<Field> columns = new ArrayList<>();
            while (columns.size() < count) {
                columns.add(new Field(
                        in.readUTF(),
                        in.readInt(),
                        in.readInt(),
                        in.readInt(),
                        in.readInt(),
                        in.readInt(),
                        in.readBoolean()));
            }
            List<Row> rows = new ArrayList<>();
            for (int left = in.readInt(); left > 0; left--) {
                int length = in.readInt();
                if (length < Short.BYTES) {
                    return Optional.empty();
                }
                rows.add(new Row(bytes, bytes.length - in.available(), length));
                in.skipNBytes(length);
            }
            return Optional.of(new CachedResult(count < 0 ? null : columns, rows, tag));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
