package io.shardwright.cluster.metadata;

import com.google.common.collect.Maps;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.ddl.Addition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A node's schema as a list of objects, for comparing nodes. Expressions are compared only by their presence, as a dump
 * and restore may respell them.
 */
public record SchemaFacts(Map<String, Fact> facts) {
    private static final int SHOWN = 5;

    private static final String QUERY = """
            WITH schemas AS (
                SELECT * FROM pg_namespace
                WHERE nspname NOT IN ('information_schema', 'shardwright') AND NOT starts_with(nspname, 'pg_')
            ), relations AS (
                SELECT c.*, c.oid::regclass::text AS label, coalesce(pg_partition_root(c.oid), c.oid) AS root
                FROM pg_class c WHERE relnamespace IN (SELECT oid FROM schemas) AND relkind NOT IN ('i', 'I')
            ), facts (root, object, definition, grants) AS (
                SELECT NULL::oid, 'schema ' || quote_ident(nspname), '', coalesce(nspacl, acldefault('n', nspowner)) FROM schemas
                UNION ALL
                SELECT NULL, 'extension ' || extname, '', NULL FROM pg_extension
                UNION ALL
                SELECT root, CASE relkind WHEN 'S' THEN 'sequence ' WHEN 'v' THEN 'view ' WHEN 'm' THEN 'view '
                        WHEN 'c' THEN 'type ' ELSE 'table ' END || label,
                    concat_ws(' ', relkind, relowner::regrole, relforcerowsecurity, relrowsecurity
                        AND oid NOT IN (SELECT polrelid FROM pg_policy WHERE polname = 'shardwright_open')), NULL FROM relations
                UNION ALL
                SELECT NULL, 'the list of grants on ' || label, '',
                    coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)) FROM relations
                UNION ALL
                SELECT root, 'column ' || label || '.' || quote_ident(attname),
                    concat_ws(' ', row_number() OVER (PARTITION BY attrelid ORDER BY attnum), format_type(atttypid, atttypmod),
                        attcollation::regcollation, attnotnull, atthasdef, attidentity, attgenerated), attacl
                FROM relations r JOIN pg_attribute ON attrelid = r.oid WHERE attnum > 0 AND NOT attisdropped AND relkind <> 'S'
                UNION ALL
                SELECT root, 'constraint ' || quote_ident(conname) || ' on ' || label,
                    CASE WHEN contype IN ('p', 'u', 'f') THEN pg_get_constraintdef(k.oid) ELSE '' END, NULL
                FROM relations r JOIN pg_constraint k ON conrelid = r.oid
                WHERE conparentid = 0 AND contype IN ('p', 'u', 'f', 'c', 'x')
                UNION ALL
                SELECT root, 'index ' || indexrelid::regclass, indisunique::text, NULL
                FROM relations r JOIN pg_index ON indrelid = r.oid JOIN pg_class x ON x.oid = indexrelid
                WHERE indisunique AND NOT x.relispartition
                UNION ALL
                SELECT root, 'trigger ' || quote_ident(tgname) || ' on ' || label, concat_ws(' ', tgfoid::regproc, tgtype), NULL
                FROM relations r JOIN pg_trigger ON tgrelid = r.oid JOIN pg_proc p ON p.oid = tgfoid
                WHERE NOT tgisinternal AND pronamespace IS DISTINCT FROM to_regnamespace('shardwright')
                UNION ALL
                SELECT root, 'policy ' || quote_ident(polname) || ' on ' || label, concat_ws(' ', polcmd, polpermissive), NULL
                FROM relations r JOIN pg_policy ON polrelid = r.oid
                WHERE polname NOT IN ('shardwright_open', 'shardwright_tenant')
                UNION ALL
                SELECT NULL, 'function ' || oid::regprocedure, concat_ws(' ', prorettype::regtype, prosecdef, prosrc), NULL
                FROM pg_proc WHERE pronamespace IN (SELECT oid FROM schemas)
                UNION ALL
                SELECT NULL, 'type ' || t.oid::regtype, concat_ws(' ', typtype, typbasetype::regtype,
                    ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)), NULL
                FROM pg_type t WHERE typnamespace IN (SELECT oid FROM schemas) AND typtype IN ('d', 'e', 'r')
            )
            SELECT object, nspname, relname,
                definition || ARRAY(SELECT DISTINCT split_part(item::text, '/', 1) FROM unnest(grants) item ORDER BY 1)::text
            FROM facts LEFT JOIN pg_class c ON c.oid = root LEFT JOIN pg_namespace n ON n.oid = relnamespace
            ORDER BY object !~ '^(schema|table) ', object""";

    /** @param table the table that the object belongs to, by its root */
    private record Fact(String object, Optional<TableName> table, String definition) {}

    public static SchemaFacts of(NodeSession node) {
        Map<String, Fact> facts = new LinkedHashMap<>();
        node.query(
                        QUERY,
                        row -> new Fact(
                                row.getString(1),
                                row.getString(2) == null
                                        ? Optional.empty()
                                        : Optional.of(new TableName(row.getString(2), row.getString(3))),
                                StandIns.original(row.getString(4))))
                .forEach(fact -> facts.put(fact.object(), fact));
        return new SchemaFacts(facts);
    }

    public boolean hasRelations() {
        return facts.values().stream().anyMatch(fact -> fact.table().isPresent());
    }

    /** Phrases such as "table public.orders is missing". */
    public List<String> differencesFrom(SchemaFacts home) {
        List<String> differences = new ArrayList<>();
        home.facts.forEach((object, expected) -> {
            Fact found = facts.get(object);
            if (!expected.equals(found)) {
                differences.add(object + (found == null ? " is missing" : " differs"));
            }
        });
        facts.keySet().stream()
                .filter(object -> !home.facts.containsKey(object))
                .forEach(object -> differences.add(object + " is extra"));
        return differences;
    }

    public List<String> differencesFrom(SchemaFacts home, TableName table) {
        return only(table).differencesFrom(home.only(table));
    }

    /** Leaves out what a rollout is adding, which some nodes have and others lack. */
    public SchemaFacts without(Addition addition) {
        String names =
                "(%s|%s)".formatted(Pattern.quote(addition.name()), Pattern.quote(Quoting.identifier(addition.name())));
        Pattern added = Pattern.compile(
                switch (addition.kind()) {
                    case COLUMN -> "column .*\\." + names;
                    case CONSTRAINT -> "constraint " + names + " on .*";
                    case INDEX -> "";
                },
                Pattern.DOTALL);
        return new SchemaFacts(Maps.filterValues(
                facts,
                fact -> !fact.table().equals(Optional.of(addition.table()))
                        || !added.matcher(fact.object()).matches()));
    }

    private SchemaFacts only(TableName table) {
        return new SchemaFacts(Maps.filterValues(facts, fact -> fact.table().equals(Optional.of(table))));
    }

    /** The first few differences, as the end of a sentence. */
    public static String summarize(List<String> differences) {
        return String.join("; ", differences.subList(0, Math.min(SHOWN, differences.size())))
                + (differences.size() > SHOWN ? "; and " + (differences.size() - SHOWN) + " more." : ".");
    }
}
