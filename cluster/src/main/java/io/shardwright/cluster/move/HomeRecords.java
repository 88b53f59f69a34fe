package io.shardwright.cluster.move;

import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.node.NodeSession;
import java.util.List;
import java.util.Set;

/**
 * Carries over the tables of schema {@code shardwright} that only the home node uses: those that every node has but
 * leaves empty, and all that were made there at their first use.
 */
final class HomeRecords {
    private static final Set<String> EMPTY_ELSEWHERE =
            Set.of("shardwright.target_shard", "shardwright.rerouting", "shardwright.tenant_limit");

    private static final String TABLES = """
            SELECT oid::regclass::text FROM pg_class
            WHERE relnamespace = 'shardwright'::regnamespace AND relkind = 'r' ORDER BY oid""";

    private static final String DEFINITION = """
            SELECT command FROM pg_class c, LATERAL (
                SELECT 1, format('CREATE %s TABLE %s (%s)', CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' END, c.oid::regclass,
                    string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
                        'COLLATE ' || nullif(attcollation, 0)::regcollation::text, CASE WHEN attnotnull THEN 'NOT NULL' END,
                        'DEFAULT ' || pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum))
                FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                UNION ALL
                SELECT 2, format('ALTER TABLE %s ADD %s', c.oid::regclass, pg_get_constraintdef(oid))
                FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n'
                UNION ALL
                SELECT 3, pg_get_indexdef(indexrelid) FROM pg_index
                WHERE indrelid = c.oid AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
                UNION ALL
                SELECT 4, format('GRANT %s ON %s TO PUBLIC', privilege_type, c.oid::regclass)
                FROM aclexplode(c.relacl) WHERE grantee = 0) part (place, command)
            WHERE c.oid = ?::regclass ORDER BY place""";

    /** The OID of a table that has been dropped could be another's on the new node. */
    private static final String NAMES_NO_DROPPED_TABLE = """
            SELECT coalesce(string_agg(format('(%1$I IS NULL OR %1$I::oid IN (SELECT oid FROM pg_class))', attname), ' AND '), 'true')
            FROM pg_attribute WHERE attrelid = ?::regclass AND atttypid = 'regclass'::regtype""";

    private final NodeSession from;
    private final NodeSession to;
    private final List<String> present;
    private final List<String> tables;

    HomeRecords(NodeSession from, NodeSession to) {
        this.from = from;
        this.to = to;
        this.present = to.texts(TABLES);
        this.tables = from.texts(TABLES).stream()
                .filter(table -> EMPTY_ELSEWHERE.contains(table) || !present.contains(table))
                .toList();
    }

    List<String> tables() {
        return tables;
    }

    /** Works within both nodes' open transactions. Whoever still uses the old tables afterwards gets an error. */
    void carry() {
        to.execute("DELETE FROM shardwright.placed_table");
        PlacedTables.read(from).forEach(placed -> PlacedTables.put(to, placed));
        for (String table : tables) {
            if (present.contains(table)) {
                to.execute("DELETE FROM " + table);
            } else {
                from.texts(DEFINITION, table).forEach(to::execute);
            }
            String rows = from.text("SELECT coalesce(json_agg(t.*), '[]') FROM %s t WHERE %s"
                    .formatted(table, from.text(NAMES_NO_DROPPED_TABLE, table)));
            to.execute(
                    "INSERT INTO %1$s SELECT * FROM json_populate_recordset(NULL::%1$s, ?::json)".formatted(table),
                    rows);
        }
        // No schema change is open, and the other server's transaction ids mean nothing here.
        to.execute("UPDATE shardwright.rerouting SET transaction = NULL");
        tables.stream()
                .filter(table -> !present.contains(table))
                .forEach(table -> from.execute("DROP TABLE " + table + " CASCADE"));
    }
}
