package io.shardwright.cluster.tenant;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.owner.OwnersLoad;
import io.shardwright.core.schema.Quoting;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Feeds the same bytes to a COPY, or to what stands in for one, on each of several nodes. After a failure their sessions can only be closed. */
final class CopyToNodes extends OutputStream {
    private final Map<NodeSession, CopyIn> copies = new LinkedHashMap<>();
    private final List<OwnersLoad> loads = new ArrayList<>();
    private long stored;

    private CopyToNodes() {}

    /**
     * Sends the reader's next table, and says how many of its rows no node has stored.
     *
     * @param conditions for the rows that each node is to store
     */
    static long run(TenantTable table, List<String> columns, Map<NodeSession, String> conditions, ExportReader reader)
            throws IOException {
        CopyToNodes nodes = new CopyToNodes();
        conditions.forEach((node, condition) -> nodes.open(node, table, columns, condition));
        OutputStream buffered = new BufferedOutputStream(nodes, 1 << 16);
        long rows = reader.copyTable(buffered);
        buffered.flush();
        nodes.onEach(copy -> nodes.stored += copy.endCopy());
        return rows
                - nodes.stored
                - nodes.loads.stream().mapToLong(OwnersLoad::finish).sum();
    }

    private void open(NodeSession node, TenantTable table, List<String> columns, String condition) {
        boolean usesDefaults = table.columnsOn(List.of(node)).size() > columns.size();
        if (usesDefaults || AsOwner.isNeeded(node, table.name())) {
            loads.add(new OwnersLoad(node, table.name(), columns, condition));
        } else {
            String sql =
                    "COPY %s (%s) FROM STDIN WHERE %s".formatted(table.sql(), Quoting.identifiers(columns), condition);
            node.run(connection -> copies.put(
                    node, connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql)));
        }
    }

    @Override
    public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        onEach(copy -> copy.writeToCopy(bytes, offset, length));
        loads.forEach(load -> load.write(bytes, offset, length));
    }

    private interface Step {
        void run(CopyIn copy) throws SQLException;
    }

    private void onEach(Step step) {
        copies.forEach((node, copy) -> node.run(connection -> step.run(copy)));
    }
}
