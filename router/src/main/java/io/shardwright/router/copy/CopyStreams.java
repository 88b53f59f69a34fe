package io.shardwright.router.copy;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.statement.Outcome;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** The COPY on each node into which one client's rows are split. A node's starts with its first row. */
final class CopyStreams {
    private static final int CHUNK = 64 * 1024;

    private final Function<String, NodeConnection> connections;
    private final String sql;
    private final Supplier<byte[]> preamble;
    private final byte[] trailer;
    private final boolean mayWait;
    private final Map<String, Stream> open = new LinkedHashMap<>();
    private long rows;

    /**
     * @param connections gives the connection on which to write to a node
     * @param mayWait whether a node may stop reading until the router has answered it. No COPY then gets more rows than
     *     the sockets surely buffer, apart from its last.
     */
    CopyStreams(
            Function<String, NodeConnection> connections,
            String sql,
            Supplier<byte[]> preamble,
            byte[] trailer,
            boolean mayWait) {
        this.mayWait = mayWait;
        this.connections = connections;
        this.sql = sql;
        this.preamble = preamble;
        this.trailer = trailer;
    }

    /** Starts a node's COPY, which has that node check the statement. */
    void start(String node) {
        stream(node);
    }

    /** Where to write a node's next row. */
    ByteArrayOutputStream to(String node) {
        if (mayWait && stream(node).size() >= CHUNK) {
            finish();
        }
        return stream(node).ready();
    }

    private Stream stream(String node) {
        return open.computeIfAbsent(node, name -> new Stream(connections.apply(name)));
    }

    /** Ends every node's COPY, which frees the connections for other statements, and gives the rows copied so far. */
    long finish() {
        Map<String, byte[]> longRows = new LinkedHashMap<>();
        for (Stream stream : open.values()) {
            if (mayWait && stream.size() > 2 * CHUNK && stream.rowsStarted > 1) {
                longRows.put(stream.connection.node(), stream.removeLastRow());
            }
            stream.begin();
            stream.writeBytes(trailer);
            stream.send();
            stream.connection.copyDone();
        }
        for (Stream stream : open.values()) {
            rows += new Outcome.Done(stream.connection.finish()).count();
        }
        open.clear();
        longRows.forEach((node, row) -> to(node).writeBytes(row));
        return longRows.isEmpty() ? rows : finish();
    }

    private final class Stream extends ByteArrayOutputStream {
        private final NodeConnection connection;
        private boolean begun;
        private long rowsStarted;
        private int lastRow;

        Stream(NodeConnection connection) {
            this.connection = connection;
            connection.query(sql);
            connection.next();
        }

        void begin() {
            if (!begun) {
                begun = true;
                writeBytes(preamble.get());
            }
        }

        Stream ready() {
            begin();
            if (count >= CHUNK) {
                send();
            }
            rowsStarted++;
            lastRow = count;
            return this;
        }

        byte[] removeLastRow() {
            byte[] row = Arrays.copyOfRange(buf, lastRow, count);
            count = lastRow;
            return row;
        }

        void send() {
            connection.copyData(buf, 0, count);
            reset();
        }
    }
}
