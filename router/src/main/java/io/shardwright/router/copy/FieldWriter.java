package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Writes one value in the text or CSV format. */
final class FieldWriter {
    static final String CONTROLS = "\b\f\n\r\t\013";
    static final String CONTROL_LETTERS = "bfnrtv";

    private static final byte[] END_MARKER = {'\\', '.'};

    private FieldWriter() {}

    /** Exactly as COPY TO does. */
    static void write(ByteArrayOutputStream out, CopyFormat format, byte[] value, boolean forceQuote) {
        if (!format.csv) {
            escaped(out, format, value);
        } else if (forceQuote || needsQuotes(format, value)) {
            quoted(out, format, value);
        } else {
            out.writeBytes(value);
        }
    }

    /** So that COPY FROM cannot take it for the NULL or DEFAULT marker. */
    static void writeUnmistakable(ByteArrayOutputStream out, CopyFormat format, byte[] value) {
        boolean marker = Arrays.equals(value, format.nullMarker) || Arrays.equals(value, format.defaultMarker);
        if (format.csv || !marker) {
            write(out, format, value, marker);
            return;
        }
        for (byte part : value) {
            out.writeBytes("\\%03o".formatted(part & 0xFF).getBytes(UTF_8));
        }
    }

    private static void escaped(ByteArrayOutputStream out, CopyFormat format, byte[] value) {
        int written = 0;
        for (int position = 0; position < value.length; position++) {
            byte current = value[position];
            int control = current >= 0 && current < ' ' ? CONTROLS.indexOf(current) : -1;
            if (control >= 0 || current == '\\' || current == format.delimiter) {
                out.write(value, written, position - written);
                out.write('\\');
                out.write(control < 0 ? current : CONTROL_LETTERS.charAt(control));
                written = position + 1;
            }
        }
        out.write(value, written, value.length - written);
    }

    private static boolean needsQuotes(CopyFormat format, byte[] value) {
        for (byte current : value) {
            if (current == format.delimiter || current == format.quote || current == '\n' || current == '\r') {
                return true;
            }
        }
        return Arrays.equals(value, format.nullMarker)
                || (format.columns.size() == 1 && Arrays.equals(value, END_MARKER));
    }

    private static void quoted(ByteArrayOutputStream out, CopyFormat format, byte[] value) {
        out.write(format.quote);
        int written = 0;
        for (int position = 0; position < value.length; position++) {
            if (value[position] == format.quote || value[position] == format.escape) {
                out.write(value, written, position - written);
                out.write(format.escape);
                written = position;
            }
        }
        out.write(value, written, value.length - written);
        out.write(format.quote);
    }
}
