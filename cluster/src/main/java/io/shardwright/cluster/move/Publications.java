package io.shardwright.cluster.move;

import io.shardwright.cluster.metadata.Scripts;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.Collection;
import java.util.List;

/**
 * The publications of logical replication. Their subscribers take a row that moves for a DELETE on one node and an INSERT
 * on another, so no row of a published table moves until the operator has allowed it for that publication.
 */
public final class Publications {
    private static final String ALLOWED = "shardwright.allowed_publication";

    /** A publication may list a partitioned table, or only some of its partitions. */
    private static final String PUBLISHED = """
            SELECT pubname, min(wanted::text) FROM unnest(?::text[]::regclass[]) wanted
            JOIN (SELECT pubname, c.oid AS listed FROM pg_publication_tables
                  JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
                  WHERE nspname <> 'shardwright') p
                ON coalesce(pg_partition_root(listed), listed) = coalesce(pg_partition_root(wanted), wanted)
            WHERE pubname <> ALL (?::name[]) GROUP BY pubname ORDER BY pubname""";

    private Publications() {}

    /** The publications on one node that stand in the way of moving rows of some tables to or from it. */
    public static List<Obstacle> obstacles(NodeSession home, NodeSession node, Collection<TableName> tables) {
        if (tables.isEmpty() || !node.test("SELECT EXISTS (TABLE pg_publication)")) {
            return List.of();
        }
        return node.query(
                PUBLISHED,
                row -> new Obstacle(
                        "Publication %s on %s has table %s. Its subscribers would see rows that only move as deleted or inserted, and would miss changes on nodes that they do not follow."
                                .formatted(row.getString(1), node.name(), row.getString(2)),
                        "Take the table out of the publication or, if this is meant, run with --dir or --catalog: shardwright publication allow "
                                + forShell(row.getString(1))),
                tables.stream().map(TableName::sql).toArray(String[]::new),
                allowed(home).toArray(String[]::new));
    }

    /** The names of those for which moves are allowed, on whichever nodes they are. */
    public static List<String> allowed(NodeSession home) {
        return home.test("SELECT to_regclass(?) IS NULL", ALLOWED)
                ? List.of()
                : home.texts("SELECT name FROM " + ALLOWED + " ORDER BY name");
    }

    public static void allow(Cluster cluster, String name) {
        if (cluster.state().nodeNames().stream().noneMatch(node -> exists(cluster, node, name))) {
            throw ShardwrightException.badInput(
                    "No node has a publication " + name + ".", "Give its name as pg_publication has it.");
        }
        change(cluster, "INSERT INTO " + ALLOWED + " VALUES (?) ON CONFLICT DO NOTHING", name);
    }

    /** A move that is running goes on. */
    public static void deny(Cluster cluster, String name) {
        change(cluster, "DELETE FROM " + ALLOWED + " WHERE name = ?", name);
    }

    private static boolean exists(Cluster cluster, String node, String name) {
        try (NodeSession session = cluster.session(node)) {
            return session.test("SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = ?::text)", name);
        }
    }

    /** The lock makes such changes take turns, with each other and with a handover of the home role. */
    private static void change(Cluster cluster, String statement, String name) {
        try (NodeSession home = cluster.homeSession()) {
            home.transaction(() -> {
                home.execute("UPDATE shardwright.version SET number = number");
                home.execute(Scripts.ALLOWED_PUBLICATION);
                home.execute(statement, name);
            });
        }
    }

    private static String forShell(String name) {
        return name.matches("\\w+") ? name : "'" + name.replace("'", "'\\''") + "'";
    }
}
