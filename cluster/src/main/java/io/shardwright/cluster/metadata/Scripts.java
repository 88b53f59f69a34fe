package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.text.Resource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * The SQL scripts that define schema {@code shardwright}. Each lies in the resource folder of the package that uses it.
 * An upgrade runs them again, so each must be repeatable. Only the tables of each global index are written by Java.
 */
public final class Scripts {
    // The home node gets these tables at their first use.
    public static final String HOME_TABLES = read("load/home-tables.sql");
    public static final String CACHED_TABLE = read("cache/cached-table.sql");
    public static final String ALLOWED_PUBLICATION = read("move/allowed-publication.sql");
    static final String CATALOG_COPY = read("metadata/catalog-copy.sql");

    /** In order: a script may use what an earlier one defines. */
    private static final List<String> ON_EVERY_NODE = List.of(
            "metadata/node.sql",
            "metadata/parents.sql",
            "ownership/guard.sql",
            "ownership/rerouting.sql",
            "metadata/home.sql",
            "commit/commit.sql",
            "commit/barrier.sql",
            "owner/code.sql",
            "owner/generated.sql",
            "feed/members.sql",
            "feed/record.sql",
            "feed/take.sql",
            "feed/rows.sql",
            "feed/apply.sql",
            "feed/relay.sql",
            "feed/refresh.sql",
            "feed/sequences.sql",
            "feed/clock.sql",
            "feed/stand-ins.sql",
            "feed/views.sql",
            "tenant/tenants.sql",
            "owner/owners.sql",
            "index/keys.sql",
            "index/index.sql",
            "index/ids.sql",
            "index/locate.sql",
            "foreignkey/links.sql",
            "foreignkey/triggers.sql",
            "foreignkey/checks.sql",
            "foreignkey/lending.sql",
            "feed/children.sql",
            "metadata/sizes.sql",
            "migration/place.sql",
            "metadata/commit-checks.sql");

    private Scripts() {}

    /** Creates the tables that a node lacks, and creates or replaces every function and view. It changes no row. */
    public static void define(Connection connection) throws SQLException {
        for (String script : ON_EVERY_NODE) {
            TextStatements.execute(connection, read(script));
        }
    }

    private static String read(String script) {
        return Resource.text(Scripts.class, "/io/shardwright/cluster/" + script);
    }
}
