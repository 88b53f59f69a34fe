-- The schemas, the types, and all that belongs to the relations named in $1, in an order in which they can be made.
WITH schemas AS (
    SELECT * FROM pg_catalog.pg_namespace
    WHERE nspname NOT IN ('information_schema', 'shardwright') AND NOT starts_with(nspname, 'pg_')
), relations AS (
    SELECT c.*, c.xmin AS version, n.nspname, c.oid::regclass::text AS label,
           CASE c.relkind WHEN 'S' THEN 'SEQUENCE' WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END AS noun,
           (SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
            FROM pg_options_to_table(c.reloptions)) AS options
    FROM pg_catalog.pg_class c JOIN schemas n ON n.oid = c.relnamespace
    WHERE (n.nspname, c.relname) IN (SELECT e ->> 0, e ->> 1 FROM json_array_elements($1::json) e)
), sequences AS (
    SELECT s.seqrelid, s.seqtypid, d.refobjid, d.refobjsubid, d.deptype,
           format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s', seqincrement, seqmin, seqmax, seqstart,
                  seqcache, CASE WHEN seqcycle THEN 'CYCLE' END) AS options
    FROM pg_catalog.pg_sequence s
    LEFT JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = s.seqrelid
        AND d.refclassid = d.classid AND d.deptype IN ('a', 'i')
), columns AS (
    SELECT a.attrelid, a.attnum, a.attname, a.attacl, a.attnotnull,
           CASE a.attgenerated WHEN '' THEN pg_get_expr(f.adbin, f.adrelid) END AS preset, concat_ws(' ',
        quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
        CASE WHEN a.attcollation <> t.typcollation THEN 'COLLATE ' || a.attcollation::regcollation END,
        CASE WHEN a.attgenerated <> '' THEN format('GENERATED ALWAYS AS (%s) %s', pg_get_expr(f.adbin, f.adrelid),
                                                   CASE a.attgenerated WHEN 's' THEN 'STORED' END) END,
        (SELECT format('GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
                       CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, s.seqrelid::regclass, s.options)
         FROM sequences s WHERE s.refobjid = a.attrelid AND s.refobjsubid = a.attnum AND s.deptype = 'i')) AS definition
    FROM relations r
    JOIN pg_catalog.pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_catalog.pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
), tables AS (
    SELECT r.*, format('CREATE %s TABLE %s (', CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END, label) AS opening,
           concat(')', ' PARTITION BY ' || pg_get_partkeydef(oid), options) AS closing,
           coalesce((SELECT string_agg(definition, ', ' ORDER BY attnum) FROM columns WHERE attrelid = r.oid), '') AS columns
    FROM relations r
), copies AS (
    -- A partition's checks must be its parent's to the letter, which they may not be once printed and read again.
    SELECT r.oid, r.opening || format('LIKE %s INCLUDING CONSTRAINTS INCLUDING GENERATED', inhparent::regclass) || r.closing AS make
    FROM tables r JOIN pg_catalog.pg_inherits ON inhrelid = r.oid AND r.relispartition AND inhparent < r.oid
    WHERE ARRAY(SELECT attname FROM columns WHERE attrelid = r.oid ORDER BY attnum) = ARRAY(
        SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = inhparent AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
), grants (relation, target, acl) AS (
    SELECT NULL::oid, 'ON SCHEMA ' || quote_ident(nspname), coalesce(nspacl, acldefault('n', nspowner)) FROM schemas
    UNION ALL
    SELECT oid, 'ON ' || label,
           coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)) FROM relations
    UNION ALL
    SELECT attrelid, format('(%I) ON %s', attname, attrelid::regclass), attacl FROM columns
), objects (stage, kind, relation, name, make, remove) AS (
    SELECT 1, 'SCHEMA', NULL::oid, 'schema ' || quote_ident(nspname),
           format('CREATE SCHEMA %I AUTHORIZATION %s', nspname, nspowner::regrole), NULL
    FROM schemas
    UNION ALL
    SELECT CASE relkind WHEN 'S' THEN 2 WHEN 'v' THEN 4 ELSE 3 END, 'RELATION', oid, label,
           CASE
           WHEN relkind = 'S' THEN (
               SELECT format('CREATE SEQUENCE %s AS %s %s', label, seqtypid::regtype, s.options)
               FROM sequences s WHERE seqrelid = r.oid)
           WHEN relkind = 'v' THEN format('CREATE VIEW %s%s AS %s', label, options, rtrim(pg_get_viewdef(oid), ';'))
           WHEN relkind IN ('r', 'p') AND reloftype = 0 THEN opening || columns || closing
           END,
           -- Its sequences, and its partitions, may have gone with another.
           format('DROP %s IF EXISTS %s', noun, label)
    FROM tables r WHERE oid NOT IN (SELECT seqrelid FROM sequences WHERE deptype = 'i')
    UNION ALL
    SELECT 5, 'PART', r.oid, format('%s of %s.%I', aspect, label, attname),
           format('ALTER TABLE ONLY %s ALTER %I SET %s %s', label, attname, aspect, value),
           format('ALTER TABLE ONLY %s ALTER %I DROP %s', label, attname, aspect)
    FROM relations r JOIN columns ON attrelid = r.oid AND relkind IN ('r', 'p', 'v'),
         LATERAL (VALUES ('DEFAULT', preset), ('NOT NULL', CASE WHEN attnotnull THEN '' END)) v (aspect, value)
    WHERE value IS NOT NULL
    UNION ALL
    SELECT 5, 'PART', oid, format('owner %s of %s', relowner::regrole, label),
           format('ALTER %s %s OWNER TO %s', noun, label, relowner::regrole), NULL
    FROM relations WHERE oid NOT IN (SELECT seqrelid FROM sequences WHERE deptype = 'i')
    UNION ALL
    SELECT 6, 'PART', oid, 'column of sequence ' || label,
           format('ALTER SEQUENCE %s OWNED BY %s.%I', label, refobjid::regclass, attname), NULL
    FROM relations r JOIN sequences ON seqrelid = r.oid AND deptype = 'a'
    JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    UNION ALL
    SELECT CASE contype WHEN 'f' THEN 11 ELSE 7 END, CASE WHEN contype IN ('p', 'u') THEN 'KEY' ELSE 'PART' END, r.oid,
           format('constraint %I on %s', conname, label),
           format('ALTER TABLE %s %s ADD CONSTRAINT %I %s', CASE WHEN contype NOT IN ('c', 'f') THEN 'ONLY' END, label,
                  conname, pg_get_constraintdef(k.oid)),
           format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', label, conname)
    FROM relations r JOIN pg_catalog.pg_constraint k ON conrelid = r.oid
    WHERE contype IN ('p', 'u', 'c', 'x') OR contype = 'f' AND conparentid = 0
    UNION ALL
    SELECT 8, CASE WHEN indisunique THEN 'KEY' ELSE 'PART' END, r.oid, 'index ' || indexrelid::regclass,
           pg_get_indexdef(indexrelid), 'DROP INDEX IF EXISTS ' || indexrelid::regclass
    FROM relations r JOIN pg_catalog.pg_index ON indrelid = r.oid JOIN pg_catalog.pg_class x ON x.oid = indexrelid
    WHERE NOT starts_with(x.relname, 'shardwright_') AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT 9, 'PARENT', r.oid, format('parent %s of %s', inhparent::regclass, label),
           CASE WHEN relispartition
                THEN format('ALTER TABLE %s ATTACH PARTITION %s %s', inhparent::regclass, label, pg_get_expr(relpartbound, 0))
                ELSE format('ALTER TABLE %s INHERIT %s', label, inhparent::regclass) END,
           CASE WHEN relispartition THEN format('ALTER TABLE %s DETACH PARTITION %s', inhparent::regclass, label)
                ELSE format('ALTER TABLE %s NO INHERIT %s', label, inhparent::regclass) END
    FROM relations r JOIN pg_catalog.pg_inherits ON inhrelid = r.oid
    UNION ALL
    SELECT 10, 'PART', r.oid, 'parent of index ' || indexrelid::regclass,
           format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, indexrelid::regclass), NULL
    FROM relations r JOIN pg_catalog.pg_index ON indrelid = r.oid JOIN pg_catalog.pg_inherits ON inhrelid = indexrelid
    WHERE NOT starts_with((SELECT relname FROM pg_catalog.pg_class WHERE oid = inhparent), 'shardwright_')
    UNION ALL
    SELECT 12, 'PART', r.oid, format('trigger %I on %s', tgname, label),
           pg_get_triggerdef(t.oid), format('DROP TRIGGER %I ON %s', tgname, label)
    FROM relations r JOIN pg_catalog.pg_trigger t ON tgrelid = r.oid
    WHERE NOT tgisinternal AND tgparentid = 0
      AND (SELECT pronamespace FROM pg_catalog.pg_proc WHERE oid = tgfoid) <> 'shardwright'::regnamespace
    UNION ALL
    SELECT 12, 'PART', r.oid, format('policy %I on %s', polname, label),
           format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, label,
                  CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
                      ELSE 'ALL' END,
                  (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
                   FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
           format('DROP POLICY %I ON %s', polname, label)
    FROM relations r JOIN pg_catalog.pg_policy ON polrelid = r.oid WHERE NOT starts_with(polname, 'shardwright_')
    UNION ALL
    SELECT 13, 'PART', oid, format('%s row security on %s', lower(verb), label),
           format('ALTER TABLE %s %s ROW LEVEL SECURITY', label, verb), NULL
    FROM relations r, LATERAL (VALUES ('ENABLE', relrowsecurity), ('FORCE', relforcerowsecurity)) v (verb, chosen)
    WHERE chosen AND oid NOT IN (SELECT polrelid FROM pg_catalog.pg_policy WHERE polname = 'shardwright_open')
    UNION ALL
    SELECT DISTINCT 14, 'GRANT', relation, format('grant of %s %s to %s', privilege_type, target, role),
           format('GRANT %s %s TO %s%s', privilege_type, target, role, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END),
           format('REVOKE %s %s FROM %s', privilege_type, target, role)
    FROM grants, aclexplode(nullif(acl, '{}')), LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) g (role)
    UNION ALL
    SELECT 15, 'PART', r.oid, 'comment on ' || target, format('COMMENT ON %s IS %L', target, description),
           format('COMMENT ON %s IS NULL', target)
    FROM relations r JOIN pg_catalog.pg_description d ON classoid = 'pg_catalog.pg_class'::regclass AND objoid = r.oid
    LEFT JOIN columns c ON c.attrelid = r.oid AND c.attnum = d.objsubid,
         concat(CASE objsubid WHEN 0 THEN noun ELSE 'COLUMN' END, ' ', label, '.' || quote_ident(attname)) target
    -- What follows has no DDL here, and must be the same already.
    UNION ALL
    SELECT 16, 'PART', r.oid, format('rule %I on %s', rulename, label), NULL, NULL
    FROM relations r JOIN pg_catalog.pg_rewrite ON ev_class = r.oid AND ev_type <> '1'
    UNION ALL
    SELECT 16, 'PART', r.oid, format('replica identity %s of %s', relreplident, label), NULL, NULL
    FROM relations r WHERE relkind IN ('r', 'p') AND relreplident <> 'd'
    UNION ALL
    -- On a copy of a reference table the users' triggers are always off.
    SELECT 16, 'PART', r.oid, format('state %s of trigger %I on %s', tgenabled, tgname, label), NULL, NULL
    FROM relations r JOIN pg_catalog.pg_trigger ON tgrelid = r.oid AND tgenabled <> 'O' AND NOT tgisinternal
    WHERE NOT EXISTS (
        SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = r.oid AND tgname IN ('shardwright_record', 'shardwright_copy'))
    UNION ALL
    -- A table that was truncated, or dropped and made again, has lost only one node's rows.
    SELECT 16, 'PART', r.oid, 'storage of ' || label, NULL, NULL
    FROM relations r JOIN pg_catalog.pg_trigger ON tgrelid = r.oid AND tgname = 'shardwright_insert'
    WHERE relkind = 'r' AND age(version) <= 0 AND r.oid IN (
        SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock')
    UNION ALL
    SELECT 16, 'PART', NULL, format('type %s', concat_ws(' ', t.oid::regtype, typowner::regrole, typnotnull OR NULL, typdefault,
               (SELECT string_agg(conname, ' ' ORDER BY conname) FROM pg_catalog.pg_constraint WHERE contypid = t.oid))),
           NULL, NULL
    FROM pg_catalog.pg_type t
    WHERE typnamespace IN (SELECT oid FROM schemas) AND typelem = 0
      AND (typrelid = 0 OR typrelid IN (SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'c'))
    UNION ALL
    SELECT 16, 'PART', NULL, 'comment on ' || pg_describe_object(classoid, objoid, 0), NULL, NULL
    FROM pg_catalog.pg_description
    WHERE objoid >= 16384 AND age(xmin) <= 0 AND classoid IN (
        'pg_catalog.pg_proc'::regclass, 'pg_catalog.pg_type'::regclass, 'pg_catalog.pg_namespace'::regclass)
)
SELECT coalesce(json_agg(json_build_object(
    'kind', o.kind, 'schema', r.nspname, 'relation', r.relname, 'name', o.name, 'definition', o.make,
    'make', coalesce(c.make, o.make), 'remove', o.remove)
    ORDER BY o.stage, r.oid, o.name), '[]')::text
FROM objects o LEFT JOIN relations r ON r.oid = o.relation
LEFT JOIN copies c ON c.oid = o.relation AND o.kind = 'RELATION'
