package io.shardwright.jdbc;

import io.shardwright.router.wire.Streams;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.SocketImpl;

/** An {@link Exchange} as the socket that pgjdbc expects. The options of TCP mean nothing to it. */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // Socket's lock guards an implementation that is not there
final class ExchangeSocket extends Socket {
    private static final int BUFFER = 8192;

    private final Exchange exchange;
    private volatile int timeoutMillis;

    ExchangeSocket(Exchange exchange) throws SocketException {
        super((SocketImpl) null);
        this.exchange = exchange;
    }

    @Override
    public InputStream getInputStream() {
        return new Streams.Input() {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return exchange.read(bytes, offset, length, timeoutMillis);
            }

            @Override
            public int available() {
                return exchange.available();
            }
        };
    }

    @Override
    public OutputStream getOutputStream() {
        return new Streams.Output() {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                exchange.write(bytes, offset, length);
            }

            @Override
            public void flush() {
                exchange.flush();
            }
        };
    }

    @Override
    public void setSoTimeout(int timeout) {
        timeoutMillis = timeout;
    }

    @Override
    public int getSoTimeout() {
        return timeoutMillis;
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public boolean isClosed() {
        return exchange.isClosed();
    }

    @Override
    public void close() {
        exchange.close();
    }

    @Override
    public void bind(SocketAddress address) {}

    @Override
    public void setTcpNoDelay(boolean on) {}

    @Override
    public boolean getTcpNoDelay() {
        return true;
    }

    @Override
    public void setKeepAlive(boolean on) {}

    @Override
    public boolean getKeepAlive() {
        return false;
    }

    @Override
    public void setSendBufferSize(int size) {}

    @Override
    public int getSendBufferSize() {
        return BUFFER;
    }

    @Override
    public void setReceiveBufferSize(int size) {}

    @Override
    public int getReceiveBufferSize() {
        return BUFFER;
    }

    @Override
    public String toString() {
        return "a socket to the embedded router";
    }
}
