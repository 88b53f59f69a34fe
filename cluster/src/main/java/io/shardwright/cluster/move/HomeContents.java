package io.shardwright.cluster.move;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.GeneratedValues;
import io.shardwright.core.balance.Weight;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;

/**
 * What of the users' lives on the home node alone.
 *
 * @param tables the unsharded tables and partitions that can hold rows
 * @param views the materialized views that are filled, each after those that it reads
 * @param weight an estimate for the tables and views
 */
public record HomeContents(List<TableName> tables, List<TableName> sequences, List<TableName> views, Weight weight) {
    /** The users' relations. Of an extension's own, only those count whose contents a dump would keep. */
    private static final String KEPT = """
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND n.nspname NOT IN ('shardwright', 'information_schema')
              AND c.oid NOT IN (SELECT relation::oid FROM shardwright.member_part)
              AND (c.oid IN (SELECT unnest(extconfig) FROM pg_extension) OR NOT EXISTS (
                SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
            """;

    private static final String NAMES = "SELECT n.nspname, c.relname " + KEPT;

    private static final String VIEWS = """
            WITH RECURSIVE reader (oid, depth) AS (
                SELECT oid, 0 FROM pg_class WHERE relkind = 'm'
                UNION SELECT r.ev_class, depth + 1 FROM reader
                    JOIN pg_depend d ON d.refobjid = reader.oid AND d.refclassid = 'pg_class'::regclass
                    JOIN pg_rewrite r ON r.oid = d.objid AND d.classid = 'pg_rewrite'::regclass
                    WHERE r.ev_class <> reader.oid AND depth < 100)
            %s AND c.relkind = 'm' AND c.relispopulated
            ORDER BY (SELECT max(depth) FROM reader WHERE oid = c.oid), c.oid""".formatted(NAMES);

    /** Rows that no ANALYZE has counted are taken for narrow ones. */
    private static final String WEIGHT = """
            SELECT coalesce(sum(pg_relation_size(c.oid) / current_setting('block_size')::float8
                       * CASE WHEN c.relpages > 0 AND c.reltuples > 0 THEN c.reltuples / c.relpages ELSE 100 END), 0)::int8,
                   coalesce(sum(pg_table_size(c.oid)), 0)
            %s AND c.relkind IN ('r', 'm')""".formatted(KEPT);

    private static final String OBSTACLES = """
            WITH own AS (SELECT c.* %s AND c.relkind IN ('r', 'S', 'm'))
            SELECT format('The router''s role lacks the rights of %%s, which owns %%s.', relowner::regrole, min(oid::regclass::text)),
                   format('Run on every node: GRANT %%s TO %%I;', relowner::regrole, current_user)
            FROM own WHERE NOT pg_has_role(relowner, 'USAGE') GROUP BY relowner
            UNION ALL
            SELECT format('The router''s role may not use schema %%s.', relnamespace::regnamespace),
                   format('Run: GRANT USAGE ON SCHEMA %%s TO %%I;', relnamespace::regnamespace, current_user)
            FROM own WHERE NOT has_schema_privilege(relnamespace, 'USAGE')
            UNION ALL
            SELECT format('Row security hides rows of %%s from the router''s role.', oid::regclass),
                   format('Run on every node: ALTER ROLE %%I BYPASSRLS;', current_user)
            FROM own WHERE relforcerowsecurity AND row_security_active(oid)
            UNION ALL
            SELECT format('Trigger %%I on %%s would fire for rows that only move.', tgname, tgrelid::regclass),
                   format('Run: ALTER TABLE %%s ENABLE TRIGGER %%I;', tgrelid::regclass, tgname)
            FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM own) AND tgenabled IN ('A', 'R') AND tgtype & 4 <> 0
            UNION ALL
            SELECT 'The home node has large objects, which cannot be moved.',
                   'Keep their data in bytea columns, and remove them with lo_unlink. Or replace the server by promoting a standby.'
            WHERE EXISTS (SELECT FROM pg_largeobject_metadata)""".formatted(KEPT);

    public static HomeContents of(NodeSession home) {
        return new HomeContents(
                names(home, NAMES + " AND c.relkind = 'r' ORDER BY c.oid"),
                names(home, NAMES + " AND c.relkind = 'S' ORDER BY c.oid"),
                names(home, VIEWS),
                home.row(WEIGHT, row -> new Weight(row.getLong(1), row.getLong(2), 0)));
    }

    /** Refuses, with every obstacle, if the home node has anything that a handover could not take along. */
    public static void requireMovable(NodeSession home, NodeSession successor) {
        requireRights(home);
        List<TableName> tables = of(home).tables();
        List<Obstacle> obstacles = new ArrayList<>(Publications.obstacles(home, home, tables));
        obstacles.addAll(Publications.obstacles(home, successor, tables));
        tables.forEach(table -> obstacles.addAll(GeneratedValues.obstacles(home, table, "true")));
        refuseIfAny(home, obstacles);
    }

    /** The part of {@link #requireMovable} that reads no rows. */
    static void requireRights(NodeSession home) {
        refuseIfAny(home, home.query(OBSTACLES, row -> new Obstacle(row.getString(1), row.getString(2))));
    }

    private static void refuseIfAny(NodeSession home, List<Obstacle> obstacles) {
        Obstacle.refuseIfAny("hand over the home role of " + home.name(), obstacles);
    }

    public int size() {
        return tables.size() + sequences.size() + views.size();
    }

    private static List<TableName> names(NodeSession home, String query) {
        return home.query(query, row -> new TableName(row.getString(1), row.getString(2)));
    }
}
