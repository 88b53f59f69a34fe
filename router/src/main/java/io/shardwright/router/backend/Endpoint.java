package io.shardwright.router.backend;

import io.shardwright.cluster.node.NodeTls;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Link;
import io.shardwright.router.wire.MessageWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import javax.net.ssl.SSLSocket;

/**
 * Where a node's database is.
 *
 * @param byChannel whether to use a channel, which reads with one system call where a plain socket takes three, but
 *     closes if its thread is interrupted; so it is not for an application's threads
 */
public record Endpoint(String node, String host, int port, String database, NodeTls tls, boolean byChannel) {
    private static final int CONNECT_MILLISECONDS = 5_000;

    Endpoint(String node, String host, int port, String database) {
        this(node, host, port, database, NodeTls.IF_OFFERED, true);
    }

    /** A link that is ready for a login, encrypted if it is to be. */
    Link open() throws IOException {
        Socket socket = connect();
        try {
            Link link = new Link(socket);
            Optional<SSLSocket> layer = tls.negotiate(socket, host);
            if (layer.isPresent()) {
                link.encrypt(layer.get());
            }
            return link;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    /** A socket whose reads time out, as befits a greeting. */
    Socket connect() throws IOException {
        Socket socket = byChannel ? SocketChannel.open().socket() : new Socket();
        try {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.connect(new InetSocketAddress(host, port), CONNECT_MILLISECONDS);
            socket.setSoTimeout(2 * CONNECT_MILLISECONDS);
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    /** Sends a cancel request on a connection of its own, and returns once the server has taken it. */
    void cancel(int processId, int key) throws IOException {
        try (Socket side = connect()) {
            MessageWriter request = new MessageWriter(side.getOutputStream(), UncheckedIOException::new);
            request.beginUntyped()
                    .int32(Frontend.CANCEL_REQUEST)
                    .int32(processId)
                    .int32(key)
                    .end();
            request.flush();
            side.getInputStream().read();
        }
    }
}
