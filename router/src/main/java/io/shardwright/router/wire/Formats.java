package io.shardwright.router.wire;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.List;
import java.util.stream.IntStream;

/** Which values are binary and which text, as a Bind says it: none for all text, one for all, or one for each. */
public final class Formats {
    public static final Formats TEXT = new Formats(new boolean[0]);
    public static final Formats BINARY = new Formats(new boolean[] {true});

    private final boolean[] binary;

    private Formats(boolean[] binary) {
        this.binary = binary;
    }

    public static Formats read(MessageReader reader) {
        boolean[] binary = new boolean[reader.int16()];
        for (int i = 0; i < binary.length; i++) {
            int code = reader.int16();
            if (code > 1) {
                throw new ShardwrightException(SqlState.INVALID_PARAMETER_VALUE, "unsupported format code: " + code);
            }
            binary[i] = code == 1;
        }
        return binary.length == 0 ? TEXT : new Formats(binary);
    }

    public boolean isBinary(int index) {
        return binary.length > 0 && binary[binary.length == 1 ? 0 : index];
    }

    public boolean fits(int values) {
        return binary.length <= 1 || binary.length == values;
    }

    /** These formats for the visible columns, followed by hidden ones in binary. */
    public Formats withHidden(int visible, int hidden) {
        boolean[] all = new boolean[visible + hidden];
        for (int i = 0; i < all.length; i++) {
            all[i] = i >= visible || isBinary(i);
        }
        return new Formats(all);
    }

    public List<Field> applyTo(List<Field> fields) {
        return IntStream.range(0, fields.size())
                .mapToObj(i -> fields.get(i).inFormat(isBinary(i)))
                .toList();
    }

    /** The number of bytes that {@link #write} writes. */
    int size() {
        return 2 + 2 * binary.length;
    }

    void write(MessageWriter writer) {
        writer.int16(binary.length);
        for (boolean value : binary) {
            writer.int16(value ? 1 : 0);
        }
    }
}
