package io.shardwright.router.copy;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A line in the text or CSV format. Its fields are found only when asked for. */
final class TextRow implements CopyRow {
    private final CopyFormat format;
    private byte[] line = new byte[0];
    private int start;
    private int end;
    private boolean terminated;
    // The last field that was found.
    private int column;
    private int fieldStart;
    private int fieldEnd;
    private boolean plain;

    TextRow(CopyFormat format) {
        this.format = format;
    }

    void point(byte[] bytes, int from, int to, boolean hasLineBreak) {
        line = bytes;
        start = from;
        end = to;
        terminated = hasLineBreak;
        column = Integer.MAX_VALUE;
        if (!hasLineBreak && !format.csv) {
            // PostgreSQL drops a backslash that ends the data.
            int backslashes = 0;
            while (to - backslashes > from && bytes[to - backslashes - 1] == '\\') {
                backslashes++;
            }
            end -= backslashes % 2;
        }
    }

    @Override
    public byte @Nullable [] value(int wanted) {
        seek(wanted);
        if (is(format.nullMarker)) {
            return format.forceNotNull.get(wanted) ? format.decode(format.nullMarker.clone()) : null;
        } else if (is(format.defaultMarker)) {
            return null;
        }
        byte[] value = plain ? Arrays.copyOfRange(line, fieldStart, fieldEnd) : format.csv ? unquote() : unescape();
        return format.forceNull.get(wanted) && Arrays.equals(value, format.nullMarker) ? null : format.decode(value);
    }

    @Override
    public boolean isDefault(int wanted) {
        seek(wanted);
        return is(format.defaultMarker);
    }

    private boolean is(byte @Nullable [] marker) {
        return marker != null && Arrays.equals(line, fieldStart, fieldEnd, marker, 0, marker.length);
    }

    private void seek(int wanted) {
        if (wanted < column) {
            column = 0;
            findField(start);
        }
        while (column < wanted) {
            if (fieldEnd == end) {
                throw CopySplitter.malformed("missing data for column \"" + format.columns.get(column + 1) + '"');
            }
            column++;
            findField(fieldEnd + 1);
        }
    }

    private void findField(int from) {
        int position = from;
        boolean quoted = false;
        plain = true;
        while (position < end && (quoted || line[position] != format.delimiter)) {
            if (format.csv ? quoted && escapesAt(position, end) : line[position] == '\\') {
                position++;
                plain = false;
            } else if (format.csv && line[position] == format.quote) {
                quoted = !quoted;
                plain = false;
            }
            position++;
        }
        fieldStart = from;
        fieldEnd = Math.min(position, end);
    }

    private boolean escapesAt(int position, int limit) {
        return line[position] == format.escape
                && position + 1 < limit
                && (line[position + 1] == format.quote || line[position + 1] == format.escape);
    }

    private byte[] unquote() {
        ByteBuffer value = ByteBuffer.allocate(fieldEnd - fieldStart);
        boolean quoted = false;
        for (int position = fieldStart; position < fieldEnd; position++) {
            if (quoted && escapesAt(position, fieldEnd)) {
                value.put(line[++position]);
            } else if (line[position] == format.quote) {
                quoted = !quoted;
            } else {
                value.put(line[position]);
            }
        }
        return Arrays.copyOf(value.array(), value.position());
    }

    private byte[] unescape() {
        ByteBuffer value = ByteBuffer.allocate(fieldEnd - fieldStart);
        int position = fieldStart;
        while (position < fieldEnd) {
            byte current = line[position++];
            if (current != '\\') {
                value.put(current);
            } else if (position < fieldEnd) {
                position = escape(position, value);
            }
        }
        return Arrays.copyOf(value.array(), value.position());
    }

    private int escape(int from, ByteBuffer value) {
        int radix = line[from] == 'x' ? 16 : 8;
        int digits = radix == 16 ? from + 1 : from;
        int position = digits;
        int number = 0;
        while (position < Math.min(fieldEnd, from + 3) && Character.digit(line[position], radix) >= 0) {
            number = number * radix + Character.digit(line[position++], radix);
        }
        if (position > digits) {
            value.put((byte) number);
            return position;
        }
        int control = FieldWriter.CONTROL_LETTERS.indexOf(line[from]);
        value.put(control < 0 ? line[from] : (byte) FieldWriter.CONTROLS.charAt(control));
        return from + 1;
    }

    @Override
    public void writeTo(ByteArrayOutputStream out, List<byte @Nullable []> appended) {
        out.write(line, start, end - start);
        for (byte[] value : appended) {
            out.write(format.delimiter);
            if (value == null) {
                out.writeBytes(format.nullMarker);
            } else {
                FieldWriter.writeUnmistakable(out, format, format.encode(value));
            }
        }
        // With a line break after it, a last line of CSV could turn into the end marker.
        if (terminated || !format.csv) {
            out.write('\n');
        }
    }
}
