package io.shardwright.router.scatter;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.testing.RouterProcess;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** The router's process has a heap of 256 MB, and the rows are over a gigabyte. */
class StreamingSuite {
    private static final long ROWS = 10_000_000;
    private static final String SCAN = "SELECT id, n, repeat('x', 100) FROM seeds, generate_series(1, 1000) n";

    @Test
    void tenMillionRowsPassThroughASmallHeap() throws Exception {
        try (TestCluster nodes = TestCluster.start(3);
                RouterProcess router = new RouterProcess(nodes)) {
            execute(router.login(), "CREATE TABLE seeds AS SELECT generate_series(1, 10000) AS id");
            nodes.apply("groups: {seed: {tables: {seeds: {id: hashed}}}}");

            try (Connection client = router.login().connect()) {
                CopyManager copies = client.unwrap(PGConnection.class).getCopyAPI();
                assertThat(copies.copyOut("COPY (" + SCAN + ") TO STDOUT", new StallingOutput()))
                        .isEqualTo(ROWS);

                client.setAutoCommit(false);
                assertThat(sortedRows(client)).isEqualTo(ROWS);

                Jdbc.assertFails("0A000", () -> Jdbc.run(client, "SELECT lag(repeat) OVER () FROM (" + SCAN + ") s"));
            }
        }
    }

    private static long sortedRows(Connection client) throws SQLException {
        try (PreparedStatement statement = client.prepareStatement(SCAN + " ORDER BY id")) {
            statement.setFetchSize(10_000);
            long count = 0;
            for (ResultSet rows = statement.executeQuery(); rows.next(); count++) {
                if (rows.getLong(1) != count / 1000 + 1) {
                    throw new AssertionError("row " + count + " is out of order");
                }
            }
            return count;
        }
    }

    /** A client that stops reading for a while, during which the nodes must wait and not the router fill up. */
    private static final class StallingOutput extends OutputStream {
        private boolean stalled;

        @Override
        public void write(int unused) {}

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            if (!stalled) {
                stalled = true;
                try {
                    Thread.sleep(5_000);
                } catch (InterruptedException e) {
                    throw new IOException(e);
                }
            }
        }
    }
}
