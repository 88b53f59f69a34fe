package io.shardwright.router.session;

import io.shardwright.router.execute.Outcome;
import io.shardwright.router.node.NodeConnection;
import java.io.ByteArrayOutputStream;
import java.util.HashMap;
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
    private final Map<String, Stream> open = new HashMap<>();
    private long rows;

    /** @param connections gives the connection on which to write to a node */
    CopyStreams(Function<String, NodeConnection> connections, String sql, Supplier<byte[]> preamble, byte[] trailer) {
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
        return stream(node).ready();
    }

    private Stream stream(String node) {
        return open.computeIfAbsent(node, name -> new Stream(connections.apply(name)));
    }

    /** Ends every node's COPY, which frees the connections for other statements, and gives the rows copied so far. */
    long finish() {
        for (Stream stream : open.values()) {
            stream.ready().writeBytes(trailer);
            stream.send();
            stream.connection.copyDone();
        }
        for (Stream stream : open.values()) {
            rows += new Outcome.Done(stream.connection.finish()).count();
        }
        open.clear();
        return rows;
    }

    private final class Stream extends ByteArrayOutputStream {
        private final NodeConnection connection;
        private boolean begun;

        Stream(NodeConnection connection) {
            this.connection = connection;
            connection.query(sql);
            connection.next();
        }

        Stream ready() {
            if (!begun) {
                begun = true;
                writeBytes(preamble.get());
            } else if (count >= CHUNK) {
                send();
            }
            return this;
        }

        void send() {
            connection.copyData(buf, 0, count);
            reset();
        }
    }
}
