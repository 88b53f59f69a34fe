package io.shardwright.cluster.setup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeUrl;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketAddress;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * pgjdbc always starts a session in the JVM's time zone, and only a superuser can then learn the server's. These sockets turn
 * that startup parameter into a custom setting whose name is as long. To see it, they do the node's TLS themselves.
 */
public final class ZonelessSockets extends SocketFactory {
    private static final int HANDSHAKE_MILLISECONDS = 10_000;

    private final NodeAddress node;

    /** pgjdbc calls this with its {@code socketFactoryArg}. */
    public ZonelessSockets(String url) {
        node = NodeUrl.parse(url).address();
    }

    @Override
    public Socket createSocket() {
        return new Zoneless();
    }

    private final class Zoneless extends Socket {
        /** Null while the layer is being made, which takes this socket's own streams. */
        private @Nullable Socket layer;

        @Override
        public void connect(SocketAddress address, int timeout) throws IOException {
            super.connect(address, timeout);
            setSoTimeout(HANDSHAKE_MILLISECONDS);
            layer = node.tls()
                    .negotiate(this, node.host())
                    .map(Socket.class::cast)
                    .orElse(this);
        }

        @Override
        public InputStream getInputStream() throws IOException {
            return layer == null || layer == this ? super.getInputStream() : layer.getInputStream();
        }

        @Override
        public OutputStream getOutputStream() throws IOException {
            if (layer == null) {
                return super.getOutputStream();
            }
            return new FilterOutputStream(layer == this ? super.getOutputStream() : layer.getOutputStream()) {
                @Override
                public void write(byte[] bytes, int offset, int length) throws IOException {
                    out.write(new String(bytes, offset, length, ISO_8859_1)
                            .replace("\0TimeZone\0", "\0jvm.zone\0")
                            .getBytes(ISO_8859_1));
                }
            };
        }
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress local, int localPort) throws IOException {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) throws IOException {
        throw unconnectedOnly();
    }

    private static IOException unconnectedOnly() {
        return new IOException("the driver connects its sockets itself");
    }
}
