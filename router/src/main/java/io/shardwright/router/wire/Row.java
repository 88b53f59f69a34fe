package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The body of a DataRow: a count, then each value's length and bytes. It may be a view of a reader's buffer. */
public record Row(byte[] array, int offset, int length) {
    /** The reader's current message, valid until it reads another. */
    public static Row view(MessageReader reader) {
        return new Row(reader.array(), reader.offset(), reader.length());
    }

    public static Row ofText(String value) {
        return of(List.of(value.getBytes(UTF_8)));
    }

    public static Row of(List<byte @Nullable []> values) {
        ByteArrayDataOutput body = ByteStreams.newDataOutput();
        body.writeShort(values.size());
        for (byte[] value : values) {
            body.writeInt(value == null ? -1 : value.length);
            if (value != null) {
                body.write(value);
            }
        }
        byte[] bytes = body.toByteArray();
        return new Row(bytes, 0, bytes.length);
    }

    public Row copy() {
        return new Row(Arrays.copyOfRange(array, offset, offset + length), 0, length);
    }

    public int size() {
        return Ints.fromBytes((byte) 0, (byte) 0, array[offset], array[offset + 1]);
    }

    /** Where in the array this column's length stands. The column after the last stands at the row's end. */
    public int position(int column) {
        int position = offset + 2;
        for (int i = 0; i < column; i++) {
            position = after(position);
        }
        return position;
    }

    /** The position of the value that follows the one at this position. */
    public int after(int position) {
        return position + 4 + Math.max(0, lengthAt(position));
    }

    /** The length of the value at this position; -1 for NULL. */
    public int lengthAt(int position) {
        return Ints.fromBytes(array[position], array[position + 1], array[position + 2], array[position + 3]);
    }

    public byte @Nullable [] value(int column) {
        return valueAt(position(column));
    }

    public List<byte @Nullable []> values() {
        List<byte @Nullable []> values = new ArrayList<>(size());
        for (int position = offset + 2; position < offset + length; position = after(position)) {
            values.add(valueAt(position));
        }
        return values;
    }

    public @Nullable String text(int column) {
        byte[] value = value(column);
        return value == null ? null : new String(value, UTF_8);
    }

    public List<@Nullable String> texts() {
        List<@Nullable String> texts = new ArrayList<>(size());
        values().forEach(value -> texts.add(value == null ? null : new String(value, UTF_8)));
        return texts;
    }

    /** A column that the query never leaves NULL. */
    public String string(int column) {
        return requireNonNull(text(column));
    }

    public List<String> strings() {
        return IntStream.range(0, size()).mapToObj(this::string).toList();
    }

    public boolean isTrue(int column) {
        return "t".equals(text(column));
    }

    /** Drops the trailing columns. It overwrites the count in the array. */
    public Row truncate(int columns) {
        array[offset] = (byte) (columns >> 8);
        array[offset + 1] = (byte) columns;
        return new Row(array, offset, position(columns) - offset);
    }

    private byte @Nullable [] valueAt(int position) {
        return lengthAt(position) < 0 ? null : Arrays.copyOfRange(array, position + 4, after(position));
    }
}
