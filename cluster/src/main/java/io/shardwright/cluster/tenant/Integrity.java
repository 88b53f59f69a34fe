package io.shardwright.cluster.tenant;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The constraints that PostgreSQL enforces by triggers, and so not in a {@link TenantTransaction}: foreign keys, and
 * deferrable unique and exclusion constraints. It looks at one node, and {@code SilentWrites} at the others.
 */
record Integrity(NodeSession node, Tenant tenant, List<TenantTable> tables) {
    /** The conditions call the referencing row c and the referenced row p. */
    private static final String FOREIGN_KEYS = """
            SELECT quote_ident(c.conname), c.conrelid::regclass, c.confrelid::regclass, n.nspname, root.relname,
                string_agg(format('p.%%I %%s c.%%I%%s', p.attname, shardwright.operator_sql(k.operator), a.attname,
                    CASE WHEN p.attcollation <> a.attcollation THEN ' COLLATE ' || p.attcollation::regcollation END),
                    ' AND '),
                string_agg(format('c.%%I IS DISTINCT FROM NULL', a.attname),
                    CASE c.confmatchtype WHEN 'f' THEN ' OR ' ELSE ' AND ' END),
                array_agg(a.attname::text ORDER BY k.place), array_agg(p.attname::text ORDER BY k.place)
            FROM pg_constraint c
            CROSS JOIN unnest(c.conkey, c.confkey, c.conpfeqop) WITH ORDINALITY k (own, other, operator, place)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.conrelid, k.own)
            JOIN pg_attribute p ON (p.attrelid, p.attnum) = (c.confrelid, k.other)
            JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.conrelid), c.conrelid)
            JOIN pg_namespace n ON n.oid = root.relnamespace
            WHERE c.contype = 'f' AND c.conparentid = 0 AND coalesce(pg_partition_root(c.%1$s), c.%1$s) = ?::regclass
                AND ('%1$s' = 'confrelid' OR c.oid NOT IN (
                    SELECT id FROM shardwright.known_key WHERE scope IN ('group', 'cluster') AND NOT shardwright.is_link(id)))
            GROUP BY c.oid, c.conname, c.conrelid, c.confrelid, n.nspname, root.relname ORDER BY 1""";

    /** A query for each, to be completed by a filter, which counts the rows of {@code source} that conflict with another. */
    private static final String DEFERRABLE = """
            SELECT quote_ident(c.conname), format(
                'SELECT count(*) FROM (%1$s AND ', rows.query), format(
                ') a WHERE EXISTS (SELECT FROM (%1$s) b WHERE a.ctid <> b.ctid AND %2$s)', rows.query, rows.conflict),
                c.conrelid::regclass
            FROM pg_constraint c JOIN pg_index i ON i.indexrelid = c.conindid JOIN pg_class t ON t.oid = c.conrelid,
                LATERAL (
                    SELECT format('SELECT ctid, %s FROM source WHERE (%s)',
                               string_agg(format('%s AS k%s', pg_get_indexdef(i.indexrelid, k, false), k), ', '),
                               coalesce(pg_get_expr(i.indpred, i.indrelid), 'true')) AS query,
                           string_agg(format('(a.k%1$s %2$s b.k%1$s%3$s)', k,
                               shardwright.operator_sql(coalesce(c.conexclop[k], (
                                   SELECT amopopr FROM pg_opclass o JOIN pg_amop ON
                                       (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
                                   WHERE o.oid = i.indclass[k - 1]))),
                               CASE WHEN i.indnullsnotdistinct THEN format(' OR a.k%1$s IS NULL AND b.k%1$s IS NULL', k) END),
                               ' AND ') AS conflict
                    FROM generate_series(1, i.indnkeyatts) k) rows
            WHERE c.contype IN ('p', 'u', 'x') AND c.condeferrable AND t.relkind = 'r'
                AND coalesce(pg_partition_root(c.conrelid), c.conrelid) = ?::regclass""";

    private record ForeignKey(
            String name,
            String child,
            String parent,
            TableName childRoot,
            String match,
            String applies,
            List<String> columns,
            List<String> parentColumns) {}

    /** Rows that are not the tenant's, and would be left pointing at nothing if its rows went. */
    List<Obstacle> referencesFromOthers() {
        List<Obstacle> obstacles = new ArrayList<>();
        for (TenantTable table : tables) {
            for (ForeignKey key : foreignKeys("confrelid", table)) {
                Optional<TenantTable> child = tables.stream()
                        .filter(other -> other.name().equals(key.childRoot()))
                        .findFirst();
                if (child.filter(holder -> keepsToTenant(key, holder, table)).isPresent()) {
                    continue;
                }
                String parents = "SELECT * FROM " + key.parent() + " WHERE " + table.belongsTo(tenant);
                // Other tenants' clients are not locked out, and could add a reference after the count.
                count(key, List.of(table), "SELECT count(*) FROM (" + parents + " FOR UPDATE) locked");
                long count = count(
                        key,
                        Stream.concat(Stream.of(table), child.stream()).toList(),
                        "SELECT count(*) FROM (SELECT * FROM %s WHERE (%s) IS NOT TRUE) c, (%s) p WHERE %s"
                                .formatted(
                                        key.child(),
                                        child.map(holder -> holder.belongsTo(tenant))
                                                .orElse("false"),
                                        parents,
                                        key.match()));
                if (count > 0) {
                    obstacles.add(new Obstacle(
                            "By foreign key %s, the tenant's rows of %s are referenced by %s of %s that it does not own."
                                    .formatted(key.name(), table.name(), rows(count), key.childRoot()),
                            "Delete those rows, or point them elsewhere."));
                }
            }
        }
        return obstacles;
    }

    /** Whether a foreign key pairs the columns that hold the tenant, or is the child's placing link. */
    private static boolean keepsToTenant(ForeignKey key, TenantTable child, TenantTable parent) {
        return child.placed()
                .parent()
                .map(link -> link.parent().equals(parent.name())
                        && link.columns().equals(key.columns())
                        && link.parentColumns().equals(key.parentColumns()))
                .orElseGet(() -> !parent.ancestry().isChild()
                        && IntStream.range(0, key.columns().size())
                                .anyMatch(n -> key.columns().get(n).equals(child.tenantColumn())
                                        && key.parentColumns().get(n).equals(parent.tenantColumn())));
    }

    /** What the tenant's rows violate. The rows that they reference stay locked. */
    List<Obstacle> violations() {
        List<Obstacle> obstacles = new ArrayList<>();
        for (TenantTable table : tables) {
            String own = table.belongsTo(tenant);
            for (ForeignKey key : foreignKeys("conrelid", table)) {
                long count = count(
                        key,
                        List.of(table),
                        "SELECT count(*) FROM (SELECT * FROM %s WHERE %s) c WHERE (%s) AND NOT EXISTS (SELECT FROM %s p WHERE %s FOR KEY SHARE)"
                                .formatted(key.child(), own, key.applies(), key.parent(), key.match()));
                if (count > 0) {
                    obstacles.add(new Obstacle(
                            "Foreign key %s fails for %s of %s, as %s lacks what is referenced."
                                    .formatted(key.name(), rows(count), table.name(), key.parent()),
                            "Put the referenced rows back first."));
                }
            }
            for (String[] check : node.query(
                    DEFERRABLE,
                    row -> new String[] {
                        row.getString(1), row.getString(2) + "shardwright_own" + row.getString(3), row.getString(4)
                    },
                    table.sql())) {
                long count = node.number(new AsOwner(
                                tablesRead(List.of(check[2]), List.of(table)),
                                "(SELECT ctid, *, %s AS shardwright_own FROM %s)".formatted(own, check[2]),
                                false)
                        .query(check[1], "bigint"));
                if (count > 0) {
                    obstacles.add(
                            new Obstacle(
                                    "Constraint %s fails for %s of %s.".formatted(check[0], rows(count), table.name()),
                                    "Drop the constraint, restore the tenant and mend its rows, then add the constraint again."));
                }
            }
        }
        return obstacles;
    }

    /** @param filtered the tables whose rows the query picks by their tenant */
    private long count(ForeignKey key, List<TenantTable> filtered, String query) {
        return node.number(AsOwner.select(tablesRead(List.of(key.child(), key.parent()), filtered), query, "bigint"));
    }

    private static List<String> tablesRead(List<String> named, List<TenantTable> filtered) {
        return Stream.concat(
                        named.stream(),
                        filtered.stream()
                                .flatMap(table ->
                                        table.ancestry().tablesSql().stream().skip(1)))
                .toList();
    }

    /** @param side the column of {@code pg_constraint} that is to name the table or one of its partitions */
    private List<ForeignKey> foreignKeys(String side, TenantTable table) {
        return node.query(
                FOREIGN_KEYS.formatted(side),
                row -> new ForeignKey(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        new TableName(row.getString(4), row.getString(5)),
                        row.getString(6),
                        row.getString(7),
                        List.of((String[]) row.getArray(8).getArray()),
                        List.of((String[]) row.getArray(9).getArray())),
                table.sql());
    }

    private static String rows(long count) {
        return count == 1 ? "1 row" : count + " rows";
    }
}
