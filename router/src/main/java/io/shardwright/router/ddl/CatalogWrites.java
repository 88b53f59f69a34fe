package io.shardwright.router.ddl;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Row;

/**
 * How many rows of the system catalogs a node's session has written. Within a transaction the counts only grow, so two
 * readings tell whether any DDL has run between them.
 *
 * @param ofRelations in the catalogs that describe relations, their parts and schemas
 * @param ofOthers in those of functions, roles and all else
 * @param lastOid the highest OID of any relation
 */
record CatalogWrites(long ofRelations, long ofOthers, long lastOid) {
    private static final String QUERY = """
            SELECT pg_catalog.sum(writes) FILTER (WHERE followed), pg_catalog.sum(writes) FILTER (WHERE NOT followed),
                   (SELECT pg_catalog.max(oid) FROM pg_catalog.pg_class), pg_catalog.current_setting('track_counts')::boolean
            FROM (SELECT pg_catalog.pg_stat_get_xact_tuples_inserted(oid) + pg_catalog.pg_stat_get_xact_tuples_updated(oid)
                             + pg_catalog.pg_stat_get_xact_tuples_deleted(oid) AS writes,
                         relname IN ('pg_class', 'pg_attribute', 'pg_attrdef', 'pg_constraint', 'pg_index', 'pg_inherits',
                             'pg_partitioned_table', 'pg_type', 'pg_trigger', 'pg_policy', 'pg_rewrite', 'pg_sequence',
                             'pg_namespace', 'pg_description') AS followed
                  FROM pg_catalog.pg_class
                  WHERE oid < 10000 AND relkind = 'r' AND relname NOT IN ('pg_depend', 'pg_shdepend', 'pg_statistic',
                      'pg_statistic_ext_data', 'pg_largeobject', 'pg_largeobject_metadata')) catalogs""";

    static CatalogWrites read(NodeConnection node) {
        Row row = node.select(QUERY).get(0);
        if (!row.isTrue(3)) {
            throw ShardwrightException.refusal(
                    "With track_counts off on " + node.node()
                            + ", DDL that this statement's functions run would go unseen.",
                    "Turn track_counts on, as autovacuum also needs.");
        }
        return new CatalogWrites(
                Long.parseLong(row.string(0)), Long.parseLong(row.string(1)), Long.parseLong(row.string(2)));
    }
}
