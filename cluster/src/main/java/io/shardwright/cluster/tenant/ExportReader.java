package io.shardwright.cluster.tenant;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.tenant.ExportFormat.Header;
import io.shardwright.cluster.tenant.ExportFormat.Trailer;
import io.shardwright.core.error.ShardwrightException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Reads the {@link ExportFormat} from a stream, in constant memory however long a row is. What it gives can be trusted
 * only once {@link #finish} has returned.
 */
final class ExportReader {
    private static final int LONGEST_JSON = 16 << 20;
    private static final int END_LENGTH = ExportFormat.END_OF_ROWS.length;

    /** Takes the bytes of rows, in pieces of any length. */
    interface Sink {
        Sink NONE = (bytes, offset, length) -> {};

        void write(byte[] bytes, int offset, int length);
    }

    private final InputStream in;
    private final String name;
    private final byte[] buffer = new byte[1 << 16];
    private final List<Long> counts = new ArrayList<>();
    private final Header header;
    private Hasher hasher = Hashing.sha256().newHasher();
    private int position;
    private int limit;

    /** @param name of the file, for messages */
    ExportReader(InputStream in, String name) throws IOException {
        this.in = in;
        this.name = name;
        this.header = readHeader();
    }

    Header header() {
        return header;
    }

    private Header readHeader() throws IOException {
        if (!hasBytes(1) || buffer[position] != '{') {
            throw foreign();
        }
        try {
            JsonNode json = ExportFormat.JSON.readTree(jsonLine());
            if (!json.path("format").asText().equals(ExportFormat.NAME)) {
                throw foreign();
            }
            FormatVersions.require(name, json.path("version").asLong(), ExportFormat.VERSION);
            return ExportFormat.JSON.treeToValue(json, Header.class);
        } catch (JsonProcessingException e) {
            throw foreign();
        }
    }

    /** Copies the next table's rows, and counts them. */
    long copyTable(Sink sink) throws IOException {
        long rows = 0;
        while (!atEndOfRows()) {
            copyLine(sink, Long.MAX_VALUE);
            rows++;
        }
        copyLine(Sink.NONE, END_LENGTH);
        counts.add(rows);
        return rows;
    }

    /** Passes the tables that are left, makes sure that the file is as it was written, and gives all tables' counts. */
    List<Long> finish() throws IOException {
        while (counts.size() < header.tables().size()) {
            copyTable(Sink.NONE);
        }
        Trailer expected = new Trailer(counts, hasher.hash().toString());
        hasher = Hashing.sha256().newHasher();
        try {
            if (!expected.equals(ExportFormat.JSON.readValue(jsonLine(), Trailer.class)) || hasBytes(1)) {
                throw damaged("its checksum or its counts of rows are wrong");
            }
        } catch (JsonProcessingException e) {
            throw damaged("its last line cannot be read");
        }
        return counts;
    }

    private boolean atEndOfRows() throws IOException {
        return hasBytes(END_LENGTH)
                && Arrays.equals(buffer, position, position + END_LENGTH, ExportFormat.END_OF_ROWS, 0, END_LENGTH);
    }

    private byte[] jsonLine() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        copyLine(line::write, LONGEST_JSON);
        return line.toByteArray();
    }

    private void copyLine(Sink sink, long longest) throws IOException {
        long length = 0;
        boolean ended = false;
        while (!ended) {
            if (!hasBytes(1)) {
                throw damaged("it is cut short");
            }
            int start = position;
            while (position < limit && !ended) {
                ended = buffer[position++] == '\n';
            }
            length += position - start;
            if (length > longest) {
                throw foreign();
            }
            hasher.putBytes(buffer, start, position - start);
            sink.write(buffer, start, position - start);
        }
    }

    private boolean hasBytes(int count) throws IOException {
        if (limit - position < count) {
            System.arraycopy(buffer, position, buffer, 0, limit - position);
            limit -= position;
            position = 0;
            limit += in.readNBytes(buffer, limit, buffer.length - limit);
        }
        return limit - position >= count;
    }

    private ShardwrightException foreign() {
        return ShardwrightException.badInput(
                name + " is not a tenant's export.", "Give a file that \"shardwright tenant export\" wrote.");
    }

    private ShardwrightException damaged(String how) {
        return ShardwrightException.badInput(
                name + " is damaged: " + how + ".", "Nothing was restored. Use a whole copy of the export.");
    }
}
