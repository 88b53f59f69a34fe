package io.shardwright.router.wire;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import javax.net.ssl.SSLSocket;

/** A socket's bytes, which may come to be encrypted. One thread reads and writes; any may close. */
public final class Link {
    private final Socket socket;
    private final InputStream plain;
    private InputStream source;
    private OutputStream sink;

    public Link(Socket socket) throws IOException {
        this.socket = socket;
        plain = socket.getInputStream();
        source = plain;
        sink = socket.getOutputStream();
    }

    /** The socket below any encryption. Its timeout holds throughout, and closing it never waits. */
    public Socket socket() {
        return socket;
    }

    /** @param layer is on top of this link's socket */
    public void encrypt(SSLSocket layer) throws IOException {
        source = layer.getInputStream();
        sink = layer.getOutputStream();
    }

    /** Under TLS, what it calls available may turn out to be TLS's own. */
    public InputStream input() {
        return new Streams.Input() {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return source.read(bytes, offset, length);
            }

            @Override
            public int available() throws IOException {
                int ready = source.available();
                return ready > 0 || source == plain ? ready : plain.available();
            }
        };
    }

    public OutputStream output() {
        return new Streams.Output() {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                sink.write(bytes, offset, length);
            }
        };
    }
}
