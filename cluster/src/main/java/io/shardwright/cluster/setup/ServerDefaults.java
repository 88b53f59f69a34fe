package io.shardwright.cluster.setup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.ImmutableMap;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Passwords;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import javax.net.SocketFactory;

/** The settings that change a statement's result, as a client that sets none gets them on a node. */
public final class ServerDefaults {
    private static final String QUERY = """
            SELECT name, reset_val FROM pg_catalog.pg_settings
            WHERE name IN ('TimeZone', 'DateStyle', 'IntervalStyle', 'timezone_abbreviations', 'lc_monetary', 'lc_numeric',
                'lc_time', 'search_path', 'default_text_search_config', 'default_transaction_isolation',
                'default_transaction_read_only', 'standard_conforming_strings', 'bytea_output', 'array_nulls',
                'transform_null_equals', 'xmlbinary', 'xmloption')
            ORDER BY name""";

    private ServerDefaults() {}

    static ImmutableMap<String, String> of(Node node, Passwords passwords) {
        NodeLogin login = passwords.login(node.address());
        Properties properties = new Properties();
        properties.setProperty("socketFactory", Sockets.class.getName());
        properties.setProperty("sslmode", "disable");
        try (Connection connection = login.connect(properties);
                Statement statement = connection.createStatement();
                ResultSet settings = statement.executeQuery(QUERY)) {
            ImmutableMap.Builder<String, String> found = ImmutableMap.builder();
            while (settings.next()) {
                found.put(settings.getString(1), settings.getString(2));
            }
            return found.buildOrThrow();
        } catch (SQLException e) {
            throw login.unreachable(node.name(), e);
        }
    }

    /**
     * The driver always starts a session in the JVM's time zone, and only a superuser can then learn the server's. These
     * sockets turn that startup parameter into a custom setting whose name is as long.
     */
    public static final class Sockets extends SocketFactory {
        @Override
        public Socket createSocket() {
            return new Socket() {
                @Override
                public OutputStream getOutputStream() throws IOException {
                    return new FilterOutputStream(super.getOutputStream()) {
                        @Override
                        public void write(byte[] bytes, int offset, int length) throws IOException {
                            out.write(new String(bytes, offset, length, ISO_8859_1)
                                    .replace("\0TimeZone\0", "\0jvm.zone\0")
                                    .getBytes(ISO_8859_1));
                        }
                    };
                }
            };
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
}
