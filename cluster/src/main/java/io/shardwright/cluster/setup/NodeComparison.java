package io.shardwright.cluster.setup;

import com.google.common.collect.ImmutableMap;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds where a database would read, compare or print a value otherwise than the home node does. */
final class NodeComparison {
    /** The columns for the provider's locale differ between releases. */
    private static final String DATABASE = """
            SELECT concat_ws(' ', format('ENCODING %L LC_COLLATE %L LC_CTYPE %L', pg_encoding_to_char(encoding), datcollate, datctype),
                CASE datlocprovider WHEN 'i' THEN 'LOCALE_PROVIDER icu ICU_LOCALE ' WHEN 'b' THEN 'LOCALE_PROVIDER builtin BUILTIN_LOCALE ' END
                    || quote_literal(coalesce(to_json(d) ->> 'datlocale', to_json(d) ->> 'daticulocale')),
                'ICU_RULES ' || quote_literal(to_json(d) ->> 'daticurules')),
                coalesce(pg_database_collation_actual_version(oid), 'none')
            FROM pg_database d WHERE datname = current_database()""";

    private NodeComparison() {}

    static List<Obstacle> differences(NodeSession home, NodeSession other, Passwords passwords) {
        List<Obstacle> found = new ArrayList<>();
        if (majorVersion(home) != majorVersion(other)) {
            found.add(new Obstacle(
                    "The server is PostgreSQL %d, and the home node %d."
                            .formatted(majorVersion(other), majorVersion(home)),
                    "Use the same major version on every node."));
        }
        String database = Quoting.identifier(other.node().address().database());
        List<String> homeLocale = home.row(DATABASE, NodeSession::columns);
        List<String> otherLocale = other.row(DATABASE, NodeSession::columns);
        if (!homeLocale.get(0).equals(otherLocale.get(0))) {
            found.add(new Obstacle(
                    "The database has %s, and the home node's has %s.".formatted(otherLocale.get(0), homeLocale.get(0)),
                    "Make it anew: CREATE DATABASE " + database + " TEMPLATE template0 " + homeLocale.get(0) + ";"));
        } else if (!homeLocale.equals(otherLocale)) {
            found.add(new Obstacle(
                    "The default collation's library is of version %s, and the home node's of %s, so they may sort differently."
                            .formatted(otherLocale.get(1), homeLocale.get(1)),
                    "Run every node on the same release of the operating system or of ICU."));
        }
        Map<String, String> otherDefaults = ServerDefaults.of(other.node(), passwords);
        ImmutableMap<String, String> homeDefaults = ServerDefaults.of(home.node(), passwords);
        homeDefaults.forEach((name, value) -> {
            if (!same(name, value, Objects.requireNonNullElse(otherDefaults.get(name), ""))) {
                found.add(new Obstacle(
                        "%s is %s, and on the home node %s.".formatted(name, otherDefaults.get(name), value),
                        "ALTER DATABASE %s SET %s = %s;"
                                .formatted(
                                        database, name, name.equals("search_path") ? value : Quoting.literal(value))));
            }
        });
        return found;
    }

    private static boolean same(String setting, String one, String other) {
        return one.equals(other)
                || (setting.equals("TimeZone") && one.replace("Etc/", "").equals(other.replace("Etc/", "")));
    }

    private static long majorVersion(NodeSession node) {
        return node.number("SHOW server_version_num") / 10_000;
    }
}
