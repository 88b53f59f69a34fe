package io.shardwright.cluster.tenant;

import io.shardwright.cluster.owner.OwnersLoad;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Feeds the same bytes to a load on each of several nodes. */
final class CopyToNodes extends OutputStream {
    private final List<OwnersLoad> loads;

    private CopyToNodes(List<OwnersLoad> loads) {
        this.loads = loads;
    }

    /** Sends the reader's next table, and says how many of its rows no node has stored. */
    static long run(List<OwnersLoad> loads, ExportReader reader) throws IOException {
        long rows = reader.copyTable(new CopyToNodes(loads));
        return rows - loads.stream().mapToLong(OwnersLoad::finish).sum();
    }

    @Override
    public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        loads.forEach(load -> load.write(bytes, offset, length));
    }
}
