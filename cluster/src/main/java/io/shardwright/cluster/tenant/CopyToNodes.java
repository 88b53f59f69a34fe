package io.shardwright.cluster.tenant;

import io.shardwright.cluster.node.NodeSession;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Feeds the same bytes to a COPY on each of several nodes. After a failure their sessions can only be closed. */
final class CopyToNodes extends OutputStream {
    private final Map<NodeSession, CopyIn> copies = new LinkedHashMap<>();
    private long stored;

    private CopyToNodes() {}

    /**
     * Sends the reader's next table, and says how many of its rows no node has stored.
     *
     * @param statements each node's COPY FROM STDIN
     */
    static long run(Map<NodeSession, String> statements, ExportReader reader) throws IOException {
        CopyToNodes nodes = new CopyToNodes();
        statements.forEach((node, sql) -> node.run(connection -> nodes.copies.put(
                node, connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql))));
        OutputStream buffered = new BufferedOutputStream(nodes, 1 << 16);
        long rows = reader.copyTable(buffered);
        buffered.flush();
        nodes.onEach(copy -> nodes.stored += copy.endCopy());
        return rows - nodes.stored;
    }

    @Override
    public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        onEach(copy -> copy.writeToCopy(bytes, offset, length));
    }

    private interface Step {
        void run(CopyIn copy) throws SQLException;
    }

    private void onEach(Step step) {
        copies.forEach((node, copy) -> node.run(connection -> step.run(copy)));
    }
}
