package io.shardwright.cluster.node;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import io.shardwright.cluster.tls.Pem;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.postgresql.PGProperty;
import org.postgresql.core.SocketFactoryFactory;
import org.postgresql.jdbc.SslMode;
import org.postgresql.ssl.DefaultJavaSSLFactory;
import org.postgresql.ssl.PGjdbcHostnameVerifier;

/**
 * How a node's connections are encrypted, in libpq's terms. It names files and holds no secret, so it may be stored.
 *
 * @param parameters {@code sslmode}, {@code sslrootcert}, {@code sslcert} and {@code sslkey}, without those at their default
 */
public record NodeTls(Map<String, String> parameters) {
    public static final NodeTls IF_OFFERED = new NodeTls(Map.of());

    private static final int SSL_REQUEST = 80877103;
    private static final String MODE = "sslmode";
    private static final String AUTHORITY = "sslrootcert";
    private static final String SYSTEM_AUTHORITIES = "system";
    static final List<String> NAMES = List.of(MODE, AUTHORITY, "sslcert", "sslkey");

    public NodeTls {
        parameters = ImmutableSortedMap.copyOf(parameters);
    }

    /** From a URL's parameters. An authority that is named is always heeded, and paths become absolute. */
    static NodeTls of(Map<String, String> given) {
        Map<String, String> parameters = new HashMap<>(Maps.filterKeys(given, NAMES::contains));
        parameters.replaceAll((name, value) -> name.equals(MODE) || value.equals(SYSTEM_AUTHORITIES)
                ? value
                : Path.of(value).toAbsolutePath().normalize().toString());
        boolean authority = parameters.containsKey(AUTHORITY);
        boolean anyPublicOne = SYSTEM_AUTHORITIES.equals(parameters.get(AUTHORITY));
        String mode = Ascii.toLowerCase(parameters.getOrDefault(MODE, "prefer"));
        if (anyPublicOne && (mode.matches("require|verify-ca") || parameters.containsKey("sslcert"))) {
            throw ShardwrightException.badInput(
                    "sslrootcert=system needs sslmode=verify-full, and does not go with sslcert.",
                    "Name the authority's file instead.");
        }
        parameters.put(
                MODE,
                switch (mode) {
                    case "allow", "prefer" -> authority ? "verify-full" : "prefer";
                    case "require" -> authority ? "verify-ca" : mode;
                    case "disable", "verify-ca", "verify-full" -> mode;
                    default ->
                        throw ShardwrightException.badInput(
                                "The node URL has an unknown sslmode.",
                                "Use disable, prefer, require, verify-ca or verify-full.");
                });
        parameters.remove(MODE, "prefer");
        return new NodeTls(parameters);
    }

    boolean isRequired() {
        return mode().requireEncryption();
    }

    private SslMode mode() {
        return SslMode.valueOf(
                Ascii.toUpperCase(parameters.getOrDefault(MODE, "prefer")).replace('-', '_'));
    }

    Properties forDriver() {
        Properties properties = new Properties();
        properties.putAll(parameters);
        if (properties.remove(AUTHORITY, SYSTEM_AUTHORITIES)) {
            PGProperty.SSL_FACTORY.set(properties, DefaultJavaSSLFactory.class.getName());
        }
        Optional.ofNullable(parameters.get("sslcert"))
                .ifPresent(file -> PGProperty.PEM_KEY_ALGORITHM.set(properties, Pem.keyAlgorithm(Path.of(file))));
        return properties;
    }

    /** Asks a newly connected server for TLS. It is empty if the connection goes on without. */
    public Optional<SSLSocket> negotiate(Socket socket, String host) throws IOException {
        if (mode() != SslMode.DISABLE && isOffered(socket)) {
            return Optional.of(shakeHands(socket, host));
        } else if (isRequired()) {
            throw new SSLException("it does not offer TLS");
        }
        return Optional.empty();
    }

    /** Reads the answer's one byte and no more, so that nothing unencrypted is taken for encrypted. */
    private static boolean isOffered(Socket socket) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(8).putInt(8).putInt(SSL_REQUEST).array());
        int answer = socket.getInputStream().read();
        if (answer != 'S' && answer != 'N') {
            throw new IOException("it takes no connection now");
        }
        return answer == 'S';
    }

    /** With the very checks that pgjdbc makes. */
    private SSLSocket shakeHands(Socket socket, String host) throws IOException {
        SSLSocket encrypted;
        try {
            encrypted = (SSLSocket) SocketFactoryFactory.getSslSocketFactory(forDriver())
                    .createSocket(socket, host, socket.getPort(), true);
        } catch (SQLException e) {
            throw new SSLException(e.getMessage(), e);
        }
        encrypted.startHandshake();
        if (mode().verifyPeerName() && !PGjdbcHostnameVerifier.INSTANCE.verify(host, encrypted.getSession())) {
            throw new SSLException("its certificate is not for the host " + host);
        }
        return encrypted;
    }
}
