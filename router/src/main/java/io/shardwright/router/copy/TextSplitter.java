package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the lines of the text and CSV formats. The first line break sets the style for all; since a node sees only some
 * lines, the style is checked here, and every line is passed on with a plain newline.
 */
final class TextSplitter extends CopySplitter {
    private enum LineBreak {
        UNKNOWN,
        NEWLINE,
        RETURN,
        BOTH
    }

    private static final int MORE_NEEDED = -1;
    private static final int END_OF_DATA = -2;

    private final TextRow row;
    private final boolean[] special = new boolean[256];
    private LineBreak style = LineBreak.UNKNOWN;
    // How much of the current line has been looked at.
    private int scanned;
    private boolean quoted;
    private boolean marked;
    private long lines;
    private byte @Nullable [] header;

    TextSplitter(CopyFormat format, Consumer<CopyRow> consumer) {
        super(format, consumer);
        row = new TextRow(format);
        special['\n'] = special['\r'] = special['\\'] = true;
        special[format.quote] |= format.csv;
        special[format.escape] |= format.csv;
    }

    @Override
    void split() {
        int position = start + scanned;
        while (!marked) {
            while (position < end && !special[buffer[position] & 0xFF]) {
                position++;
            }
            int next = position == end ? MORE_NEEDED : step(position);
            if (next == MORE_NEEDED) {
                break;
            }
            position = next;
        }
        scanned = position - start;
        if (marked) {
            start = end;
        } else if (finished && quoted && !atHeader()) {
            throw malformed("unterminated CSV quoted field", "Close the quote, or choose another QUOTE.");
        } else if (finished && start < end) {
            emit(end, end, false);
        }
    }

    /** Deals with a special byte, and gives the position to go on from. */
    private int step(int position) {
        byte current = buffer[position];
        if (!format.csv && current == '\\') {
            int following = at(position + 1);
            if (following == '.') {
                return endMarker(position);
            }
            return following == MORE_NEEDED ? MORE_NEEDED : Math.min(end, position + 2);
        } else if (current == '\\' && position == start) {
            int next = at(position + 1) == MORE_NEEDED
                    ? MORE_NEEDED
                    : at(position + 1) == '.' ? endMarker(position) : position;
            if (next != position) {
                return next;
            }
        }
        if (format.csv && quoted && current == format.escape && format.escape != format.quote) {
            int following = at(position + 1);
            boolean escapes = following == format.quote || following == format.escape;
            return following == MORE_NEEDED ? MORE_NEEDED : position + (escapes ? 2 : 1);
        } else if (format.csv && current == format.quote) {
            quoted = !quoted;
        } else if (!quoted && (current == '\n' || current == '\r')) {
            return lineBreak(position);
        }
        return position + 1;
    }

    private boolean atHeader() {
        return lines == 0 && format.header;
    }

    private int at(int position) {
        return position < end ? buffer[position] & 0xFF : finished ? END_OF_DATA : MORE_NEEDED;
    }

    private int lineBreak(int position) {
        LineBreak found = LineBreak.NEWLINE;
        if (buffer[position] == '\r') {
            int following = style == LineBreak.RETURN ? END_OF_DATA : at(position + 1);
            if (following == MORE_NEEDED) {
                return MORE_NEEDED;
            }
            found = following == '\n' ? LineBreak.BOTH : LineBreak.RETURN;
        }
        if (style != LineBreak.UNKNOWN && style != found) {
            throw malformed(
                    (format.csv ? "unquoted " : "literal ")
                            + (found == LineBreak.NEWLINE ? "newline" : "carriage return") + " found in data",
                    "End every line in the same way, and " + (format.csv ? "quote" : "escape")
                            + " line breaks in values.");
        }
        style = found;
        return emit(position, position + (found == LineBreak.BOTH ? 2 : 1), true);
    }

    /** At a backslash and a point. In CSV they are data, and the position is given back, unless a line break follows. */
    private int endMarker(int position) {
        int first = at(position + 2);
        int last = style == LineBreak.BOTH && first == '\r' ? at(position + 3) : first;
        if (last == MORE_NEEDED) {
            return MORE_NEEDED;
        }
        boolean lineEnds = (last == '\n' || last == '\r') && (style != LineBreak.BOTH || first == '\r');
        if (!lineEnds && format.csv) {
            return position;
        } else if (!lineEnds) {
            throw malformed("end-of-copy marker corrupt", "Write a backslash in a value as two.");
        } else if (style != LineBreak.UNKNOWN && (last == '\r') != (style == LineBreak.RETURN)) {
            throw malformed(
                    "end-of-copy marker does not match previous newline style", "End every line in the same way.");
        } else if (position > start) {
            emit(position, position, true);
        }
        marked = true;
        return end;
    }

    private int emit(int lineEnd, int next, boolean terminated) {
        checkLength(lineEnd - start);
        if (atHeader()) {
            header = Arrays.copyOfRange(buffer, start, lineEnd);
        } else {
            row.point(buffer, start, lineEnd, terminated);
            consumer.accept(row);
        }
        lines++;
        start = next;
        return next;
    }

    @Override
    public byte[] preamble(List<String> appendedColumns) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        if (header != null) {
            TextRow names = new TextRow(format);
            names.point(header, 0, header.length, true);
            names.writeTo(
                    out,
                    appendedColumns.stream().map(name -> name.getBytes(UTF_8)).toList());
        }
        return out.toByteArray();
    }

    private ShardwrightException malformed(String message, String remedy) {
        return new ShardwrightException(SqlState.BAD_COPY_FILE_FORMAT, message + ", in row " + (lines + 1), remedy);
    }
}
