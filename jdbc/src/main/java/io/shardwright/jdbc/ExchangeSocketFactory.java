package io.shardwright.jdbc;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Properties;
import javax.net.SocketFactory;
import org.postgresql.PGProperty;
import org.postgresql.util.PGPropertyMaxResultBufferParser;
import org.postgresql.util.PSQLException;

/** Gives pgjdbc sockets that lead to an embedded router. It is public only because pgjdbc makes it by reflection. */
public final class ExchangeSocketFactory extends SocketFactory {
    private final EmbeddedRouter router;
    private final long largestResult;

    public ExchangeSocketFactory(Properties properties) throws PSQLException {
        router = EmbeddedRouter.named(String.valueOf(PGProperty.SOCKET_FACTORY_ARG.getOrDefault(properties)));
        long given =
                PGPropertyMaxResultBufferParser.parseProperty(PGProperty.MAX_RESULT_BUFFER.getOrDefault(properties));
        largestResult = given > 0 ? given : Runtime.getRuntime().maxMemory() / 2;
    }

    @Override
    public Socket createSocket() throws IOException {
        return new ExchangeSocket(router.admit(largestResult));
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return createSocket();
    }
}
