package io.shardwright.cluster.setup;

import com.google.common.collect.ImmutableMap;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.node.TextStatements;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;

/** The settings that change a statement's result, as a client that sets none gets them on a node. */
final class ServerDefaults {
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
        properties.setProperty("socketFactory", ZonelessSockets.class.getName());
        properties.setProperty("socketFactoryArg", node.address().url());
        properties.setProperty("sslmode", "disable");
        try (Connection connection = login.connect(properties)) {
            ImmutableMap.Builder<String, String> found = ImmutableMap.builder();
            TextStatements.rows(connection, QUERY).forEach(row -> found.put(row.get(0), row.get(1)));
            return found.buildOrThrow();
        } catch (SQLException e) {
            throw login.unreachable(node.name(), e);
        }
    }
}
