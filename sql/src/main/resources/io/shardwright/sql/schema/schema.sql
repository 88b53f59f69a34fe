WITH RECURSIVE namespaces AS (
    SELECT oid, CASE WHEN oid = pg_my_temp_schema() THEN 'pg_temp' ELSE nspname END AS name,
           oid = pg_my_temp_schema()
               OR nspname NOT IN ('information_schema', 'shardwright') AND NOT starts_with(nspname, 'pg_') AS wanted
    FROM pg_catalog.pg_namespace
), domain_chain AS (
    SELECT oid, typbasetype AS base, typtypmod AS modifier FROM pg_catalog.pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT d.oid, t.typbasetype, greatest(d.modifier, t.typtypmod)
    FROM domain_chain d JOIN pg_catalog.pg_type t ON t.oid = d.base AND t.typtype = 'd'
), collations AS (
    SELECT l.oid, json_build_object(
        'name', l.oid::regcollation::text,
        'deterministic', l.collisdeterministic,
        'byteOrdered', CASE l.collprovider
            WHEN 'd' THEN (SELECT datlocprovider = 'b' OR datlocprovider = 'c' AND datcollate IN ('C', 'POSIX')
                           FROM pg_catalog.pg_database WHERE datname = current_database())
            ELSE l.collprovider = 'b' OR l.collprovider = 'c' AND l.collcollate IN ('C', 'POSIX') END) AS facts
    FROM pg_catalog.pg_collation l
    WHERE l.oid IN (SELECT attcollation FROM pg_catalog.pg_attribute)
), relations AS (
    SELECT c.*, n.name AS schema_name
    FROM pg_catalog.pg_class c JOIN namespaces n ON n.oid = c.relnamespace AND n.wanted
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
), columns AS (
    SELECT a.attrelid AS relation, json_agg(json_strip_nulls(json_build_object(
        'name', a.attname,
        'type', format_type(a.atttypid, a.atttypmod),
        'base', (SELECT typname FROM pg_catalog.pg_type WHERE oid = coalesce(d.base, a.atttypid)),
        'baseOid', coalesce(d.base, a.atttypid)::int8,
        'modifier', coalesce(d.modifier, a.atttypmod),
        'collation', l.facts,
        'notNull', a.attnotnull,
        -- Naming the relation would lock it, and only a generated column's expression needs it.
        'default', coalesce(
            pg_get_expr(f.adbin, CASE WHEN a.attgenerated = '' THEN 0 ELSE a.attrelid END),
            CASE WHEN d.oid IS NOT NULL THEN
                (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_catalog.pg_type WHERE oid = a.atttypid) END),
        'identity', a.attidentity,
        'generated', a.attgenerated <> '',
        'sequence', CASE
            WHEN a.attidentity <> '' THEN (
                SELECT min(p.objid::int8)
                FROM pg_catalog.pg_attribute o
                JOIN pg_catalog.pg_depend p ON p.refclassid = 'pg_catalog.pg_class'::regclass
                    AND p.refobjid = o.attrelid AND p.refobjsubid = o.attnum AND p.deptype = 'i'
                    AND p.classid = 'pg_catalog.pg_class'::regclass
                WHERE o.attrelid IN (a.attrelid, pg_partition_root(a.attrelid)) AND o.attname = a.attname)
            WHEN f.oid IS NOT NULL AND a.attgenerated = '' THEN
                CASE WHEN pg_get_expr(f.adbin, 0) ~ '^nextval[(].*::regclass[)]$' THEN (
                    SELECT min(refobjid::int8) FROM pg_catalog.pg_depend
                    WHERE classid = 'pg_catalog.pg_attrdef'::regclass AND objid = f.oid AND deptype = 'n'
                        AND refclassid = 'pg_catalog.pg_class'::regclass) END
            END)) ORDER BY a.attnum) AS list
    FROM relations r
    JOIN pg_catalog.pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN domain_chain d ON d.oid = a.atttypid AND d.base NOT IN (SELECT oid FROM domain_chain)
    LEFT JOIN collations l ON l.oid = a.attcollation
    LEFT JOIN pg_catalog.pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
    GROUP BY a.attrelid
), unique_indexes AS (
    SELECT i.indrelid AS relation, json_agg(json_build_object(
        'name', x.relname,
        'primary', i.indisprimary,
        'deferrable', NOT i.indimmediate,
        'predicate', pg_get_expr(i.indpred, i.indrelid),
        'elements', (
            SELECT json_agg(CASE
                WHEN k.attnum = 0 THEN json_build_object('expression', pg_get_indexdef(i.indexrelid, k.place::int, false))
                WHEN l.oid <> a.attcollation AND NOT l.collisdeterministic THEN json_build_object(
                    'expression', quote_ident(a.attname) || ' COLLATE ' || l.oid::regcollation::text)
                ELSE json_build_object('column', a.attname) END ORDER BY k.place)
            FROM unnest(i.indkey::int2[], i.indcollation::oid[]) WITH ORDINALITY k(attnum, collation_oid, place)
            LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
            LEFT JOIN pg_catalog.pg_collation l ON l.oid = k.collation_oid
            WHERE k.place <= i.indnkeyatts)) ORDER BY x.relname) AS list
    FROM relations r
    JOIN pg_catalog.pg_index i ON i.indrelid = r.oid AND i.indisunique AND i.indisvalid
    JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
    GROUP BY i.indrelid
), constraints AS (
    SELECT k.conrelid AS relation, json_agg(json_build_object(
        'name', k.conname,
        'type', k.contype,
        'check', CASE WHEN k.contype = 'c' THEN pg_get_expr(k.conbin, k.conrelid) END,
        'columns', (
            SELECT json_agg(a.attname ORDER BY place)
            FROM generate_subscripts(k.conkey, 1) place
            JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[place]
            WHERE k.contype = 'f' OR (SELECT oprname = '=' FROM pg_catalog.pg_operator WHERE oid = k.conexclop[place])),
        'target', k.confrelid::int8,
        'targetColumns', (
            SELECT json_agg(a.attname ORDER BY place)
            FROM generate_subscripts(k.confkey, 1) place
            JOIN pg_catalog.pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = k.confkey[place]),
        'onUpdate', k.confupdtype,
        'onDelete', k.confdeltype,
        'deferrable', k.condeferrable) ORDER BY k.conname) AS list
    FROM relations r JOIN pg_catalog.pg_constraint k ON k.conrelid = r.oid AND k.contype IN ('c', 'f', 'x')
    -- A foreign key to a partitioned table is repeated for each partition of that table.
    WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid)
    GROUP BY k.conrelid
), triggers AS (
    SELECT t.tgrelid AS relation, json_agg(json_build_object(
        'name', t.tgname, 'schema', n.name, 'function', p.proname, 'type', t.tgtype,
        'condition', CASE WHEN t.tgqual IS NOT NULL THEN
            substring(pg_get_triggerdef(t.oid) FROM ' FOR EACH (?:ROW|STATEMENT) WHEN (.*) EXECUTE FUNCTION ') END,
        'arguments', encode(t.tgargs, 'hex')) ORDER BY t.tgname) AS list
    FROM pg_catalog.pg_trigger t
    JOIN pg_catalog.pg_proc p ON p.oid = t.tgfoid
    JOIN namespaces n ON n.oid = p.pronamespace AND n.name <> 'shardwright'
    WHERE NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')
    GROUP BY t.tgrelid
), class_functions AS (
    SELECT c.oid, c.opcintype AS type, c.opcdefault AS by_default, f.function
    FROM pg_catalog.pg_opclass c, LATERAL (
        SELECT amproc::oid FROM pg_catalog.pg_amproc WHERE amprocfamily = c.opcfamily
        UNION
        SELECT oprcode::oid FROM pg_catalog.pg_amop JOIN pg_catalog.pg_operator o ON o.oid = amopopr
        WHERE amopfamily = c.opcfamily) f (function)
    -- Compiled functions get only the values that they compare.
    WHERE c.oid >= 12000 AND (SELECT prolang > 13 FROM pg_catalog.pg_proc WHERE oid = f.function)
), index_code AS (
    SELECT coalesce(i.indrelid, d.objid) AS relation, json_agg(DISTINCT f.function::regproc || '()') AS list
    FROM pg_catalog.pg_depend d LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = d.objid, LATERAL (
        SELECT d.refobjid WHERE d.refclassid = 'pg_catalog.pg_proc'::regclass
        UNION ALL
        SELECT oprcode::oid FROM pg_catalog.pg_operator
        WHERE d.refclassid = 'pg_catalog.pg_operator'::regclass AND oid = d.refobjid
        UNION ALL
        SELECT function FROM class_functions
        WHERE d.refclassid = 'pg_catalog.pg_opclass'::regclass AND oid = d.refobjid) f (function)
    WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objsubid = 0 AND d.refclassid IN (
        'pg_catalog.pg_proc'::regclass, 'pg_catalog.pg_operator'::regclass, 'pg_catalog.pg_opclass'::regclass)
    GROUP BY 1
), implied_calls (first_type, second_type, function) AS (
    SELECT castsource, casttarget, castfunc FROM pg_catalog.pg_cast WHERE oid >= 12000 AND castfunc <> 0
    UNION ALL
    -- IN, BETWEEN, CASE, NULLIF, USING, LIKE and SIMILAR TO stand for these.
    SELECT oprleft, oprright, oprcode::oid FROM pg_catalog.pg_operator
    WHERE oid >= 12000 AND oprcode::oid <> 0 AND oprname ~ '^([<>]=?|=|<>|!?~~?[*]?)$'
    UNION ALL
    SELECT type, type, function FROM class_functions WHERE by_default
    UNION ALL
    SELECT rngtypid, rngtypid, unnest(array_remove(ARRAY[rngcanonical::oid, rngsubdiff::oid], 0))
    FROM pg_catalog.pg_range WHERE rngtypid >= 12000
), type_code (type, part, domain_check, implied) AS (
    SELECT oid, typbasetype, NULL, NULL FROM pg_catalog.pg_type WHERE typtype = 'd' AND oid >= 16384
    UNION ALL
    SELECT unnest(ARRAY[rngtypid, rngmultitypid]), unnest(ARRAY[rngsubtype, rngtypid]), NULL, NULL
    FROM pg_catalog.pg_range WHERE rngtypid >= 16384
    UNION ALL
    SELECT c.reltype, a.atttypid, NULL, NULL
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind = 'c' AND NOT a.attisdropped
    UNION ALL
    SELECT contypid, NULL, pg_get_expr(conbin, 0), NULL FROM pg_catalog.pg_constraint WHERE contypid >= 16384 AND contype = 'c'
    UNION ALL
    SELECT CASE WHEN first_type >= 16384 THEN first_type ELSE second_type END, NULL, NULL, function::regproc || '()'
    FROM implied_calls
), type_names AS (
    SELECT t.oid, coalesce(e.typname, t.typname)::text AS name, pg_get_expr(t.typdefaultbin, 0) AS preset
    FROM pg_catalog.pg_type t LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
    WHERE t.oid >= 16384 AND t.oid IN (SELECT unnest(ARRAY[type, part]) FROM type_code)
)
SELECT json_build_object(
    'relations', (
        SELECT json_agg(json_build_object(
            'oid', r.oid::int8,
            'schema', r.schema_name,
            'name', r.relname,
            'kind', r.relkind,
            'temporary', r.relpersistence = 't',
            'partition', r.relispartition,
            'parents', (SELECT json_agg(inhparent::int8 ORDER BY inhseqno) FROM pg_catalog.pg_inherits WHERE inhrelid = r.oid),
            'columns', c.list,
            'uniqueIndexes', u.list,
            'constraints', k.list,
            'triggers', t.list,
            'indexCode', x.list,
            'hasRules', r.oid IN (SELECT ev_class FROM pg_catalog.pg_rewrite WHERE ev_type <> '1'),
            -- What keeps roles to their tenants reads no table, and is the same for a view's owner as for its user.
            'rowSecurity', r.relrowsecurity AND r.oid NOT IN (
                SELECT polrelid FROM pg_catalog.pg_policy WHERE polname = 'shardwright_open'),
            'forced', r.relforcerowsecurity,
            'policies', CASE WHEN r.oid IN (SELECT polrelid FROM pg_catalog.pg_policy) THEN (
                SELECT json_agg(pg_get_expr(e, r.oid) ORDER BY p.polname)
                FROM pg_catalog.pg_policy p, LATERAL (VALUES (p.polqual), (p.polwithcheck)) v(e)
                WHERE p.polrelid = r.oid AND e IS NOT NULL AND p.polname NOT IN ('shardwright_open', 'shardwright_tenant')) END,
            'view', CASE WHEN r.relkind IN ('v', 'm') THEN (
                SELECT json_build_object(
                    'definition', pg_get_viewdef(r.oid),
                    'barrier', bool_or(CASE WHEN option_name = 'security_barrier' THEN option_value::bool END),
                    'invoker', bool_or(CASE WHEN option_name = 'security_invoker' THEN option_value::bool END),
                    'checkOption', bool_or(option_name = 'check_option'))
                FROM pg_options_to_table(r.reloptions)) END,
            'owner', pg_get_userbyid(r.relowner),
            'rows', r.reltuples::int8) ORDER BY r.schema_name, r.relname)
        FROM relations r
        LEFT JOIN columns c ON c.relation = r.oid
        LEFT JOIN unique_indexes u ON u.relation = r.oid
        LEFT JOIN constraints k ON k.relation = r.oid
        LEFT JOIN triggers t ON t.relation = r.oid
        LEFT JOIN index_code x ON x.relation = r.oid),
    'types', (
        SELECT json_agg(types ORDER BY name) FROM (
            SELECT coalesce(t.name, '') AS name, json_agg(DISTINCT p.name) AS parts,
                   json_agg(DISTINCT domain_check) AS checks, json_agg(DISTINCT t.preset) AS defaults,
                   json_agg(DISTINCT implied) AS implied
            FROM type_code LEFT JOIN type_names t ON t.oid = type LEFT JOIN type_names p ON p.oid = part
            GROUP BY 1) types),
    'routines', (
        SELECT json_agg(json_build_object(
            'schema', n.name,
            'name', p.proname,
            'kind', p.prokind,
            'language', (SELECT lanname FROM pg_catalog.pg_language WHERE oid = p.prolang),
            'volatility', p.provolatile,
            'returnType', format_type(p.prorettype, NULL),
            'returnsSet', p.proretset,
            'securityDefiner', p.prosecdef,
            'strict', p.proisstrict,
            'types', ARRAY(SELECT format_type(a, NULL) FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])) a),
            'names', p.proargnames,
            'modes', p.proargmodes,
            'defaults', p.pronargdefaults,
            'argumentDefaults', pg_get_expr(p.proargdefaults, 0),
            'variadic', p.provariadic <> 0,
            'body', CASE
                WHEN p.prokind = 'a' THEN (
                    SELECT string_agg(support::text || '()', ', ')
                    FROM pg_catalog.pg_aggregate, LATERAL (VALUES (aggtransfn), (aggfinalfn), (aggcombinefn),
                        (aggmtransfn), (aggminvtransfn), (aggmfinalfn)) v(support)
                    WHERE aggfnoid = p.oid AND support::oid <> 0)
                WHEN p.prosqlbody IS NULL THEN p.prosrc
                ELSE pg_get_function_sqlbody(p.oid) END,
            'settings', p.proconfig,
            'extension', (
                SELECT extname FROM pg_catalog.pg_depend JOIN pg_catalog.pg_extension e ON e.oid = refobjid
                WHERE classid = 'pg_catalog.pg_proc'::regclass AND objid = p.oid AND deptype = 'e'))
            ORDER BY n.name, p.proname, oidvectortypes(p.proargtypes))
        FROM pg_catalog.pg_proc p JOIN namespaces n ON n.oid = p.pronamespace
        -- Those below 12000 are built in, and those below 16384 come from initdb.
        WHERE n.wanted AND p.oid >= 12000 OR n.name = 'pg_catalog' AND p.oid >= 16384),
    'operators', (
        SELECT json_agg(json_build_object('schema', n.name, 'symbol', o.oprname, 'functionSchema', f.name,
            'function', p.proname) ORDER BY n.name, o.oprname, p.proname)
        FROM pg_catalog.pg_operator o
        JOIN namespaces n ON n.oid = o.oprnamespace AND (n.wanted OR n.name = 'pg_catalog')
        JOIN pg_catalog.pg_proc p ON p.oid = o.oprcode
        JOIN namespaces f ON f.oid = p.pronamespace
        WHERE o.oid >= 12000),
    'builtIns', (
        SELECT json_build_object(
            'aggregates', json_agg(proname) FILTER (WHERE prokind = 'a'),
            'setReturning', json_agg(proname) FILTER (WHERE proretset),
            'volatiles', json_agg(proname) FILTER (WHERE provolatile = 'v'),
            'stables', json_agg(proname) FILTER (WHERE provolatile = 's'),
            'immutables', json_agg(DISTINCT proname) FILTER (WHERE provolatile = 'i'))
        FROM pg_catalog.pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND oid < 16384)
)::text
