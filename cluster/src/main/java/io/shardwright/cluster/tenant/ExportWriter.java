package io.shardwright.cluster.tenant;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import io.shardwright.cluster.tenant.ExportFormat.Header;
import io.shardwright.cluster.tenant.ExportFormat.Trailer;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/** Writes the {@link ExportFormat} to a stream, which stays the caller's to close. */
final class ExportWriter {
    private final OutputStream out;
    private final HashingOutputStream hashed;
    private final List<Long> counts = new ArrayList<>();
    private long rows;

    ExportWriter(OutputStream stream, Header header) throws IOException {
        out = new BufferedOutputStream(stream, 1 << 16);
        hashed = new HashingOutputStream(Hashing.sha256(), out);
        hashed.write(ExportFormat.JSON.writeValueAsBytes(header));
        hashed.write('\n');
    }

    /** @param line as COPY gives it, with its line feed */
    void row(byte[] line) throws IOException {
        hashed.write(line);
        rows++;
    }

    void endTable() throws IOException {
        hashed.write(ExportFormat.END_OF_ROWS);
        counts.add(rows);
        rows = 0;
    }

    /** Gives each table's count of rows. */
    List<Long> finish() throws IOException {
        out.write(ExportFormat.JSON.writeValueAsBytes(
                new Trailer(counts, hashed.hash().toString())));
        out.write('\n');
        out.flush();
        return counts;
    }
}
