package io.shardwright.router.node;

import io.shardwright.cluster.node.NodeTls;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import javax.net.ssl.SSLException;

/**
 * Where a node's database is.
 *
 * @param byChannel whether to use a channel, which reads with one system call where a plain socket takes three, but
 *     closes if its thread is interrupted; so it is not for an application's threads
 */
public record Endpoint(String node, String host, int port, String database, NodeTls tls, boolean byChannel) {
    private static final int CONNECT_MILLISECONDS = 5_000;

    public Endpoint(String node, String host, int port, String database) {
        this(node, host, port, database, NodeTls.IF_OFFERED, true);
    }

    /** A link that is ready for a login, encrypted if it is to be. */
    Link open() throws IOException {
        Socket socket = connect();
        try {
            Link link = new Link(socket);
            if (tls.isWanted() && offersTls(socket)) {
                link.encrypt(tls.connect(socket, host));
            } else if (tls.isRequired()) {
                throw new SSLException("it does not offer TLS");
            }
            return link;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    /** Reads the answer's one byte and no more, so that nothing unencrypted is taken for encrypted. */
    private static boolean offersTls(Socket socket) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(8)
                        .putInt(8)
                        .putInt(Frontend.SSL_REQUEST)
                        .array());
        int answer = socket.getInputStream().read();
        if (answer != 'S' && answer != 'N') {
            throw new IOException("it takes no connection now");
        }
        return answer == 'S';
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
}
