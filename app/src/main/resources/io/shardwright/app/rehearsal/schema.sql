-- The commands that make a database's own objects again, with no owners or grants. Those that are "late" follow the rows.
-- It must run with an empty search_path, so that every name comes with its schema.
WITH own_schema AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'shardwright')
), of_extension AS (
    SELECT objid FROM pg_depend WHERE deptype = 'e'
), own_type AS (
    SELECT * FROM pg_type WHERE typnamespace IN (SELECT oid FROM own_schema) AND oid NOT IN (SELECT * FROM of_extension)
), extension_type AS (
    SELECT oid FROM pg_type WHERE typtype IN ('b', 'd', 'e') AND typcategory <> 'A' AND oid IN (SELECT * FROM of_extension)
), own_relation AS (
    SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM own_schema) AND oid NOT IN (SELECT * FROM of_extension)
), own_routine AS (
    SELECT * FROM pg_proc p WHERE pronamespace IN (SELECT oid FROM own_schema)
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype IN ('e', 'i'))
), sequence_user AS (
    SELECT objid AS sequence, refobjid AS relation, refobjsubid AS number, deptype = 'i' AS identity FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND refobjsubid > 0
        AND objid IN (SELECT seqrelid FROM pg_sequence)
), sequence_option AS (
    SELECT seqrelid AS sequence, seqtypid AS type, format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s %s',
        seqincrement, seqmin, seqmax, seqstart, CASE WHEN seqcycle THEN 'CYCLE' END) AS options
    FROM pg_sequence WHERE seqrelid IN (SELECT oid FROM own_relation)
), column_list AS (
    SELECT attrelid AS relation, string_agg(concat_ws(' ', quote_ident(attname),
        format_type(atttypid, CASE WHEN coalesce(nullif(typelem, 0), atttypid) NOT IN (SELECT oid FROM extension_type) THEN atttypmod END),
        'COLLATE ' || nullif(attcollation, typcollation)::regcollation::text,
        CASE WHEN attnotnull THEN 'NOT NULL' END,
        CASE WHEN attgenerated <> '' THEN format('GENERATED ALWAYS AS (%s) STORED', pg_get_expr(adbin, adrelid))
            ELSE 'DEFAULT ' || pg_get_expr(adbin, adrelid) END,
        (SELECT format('GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
                CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence::regclass, options)
            FROM sequence_user JOIN sequence_option USING (sequence) WHERE identity AND (relation, number) = (attrelid, attnum))
        ), ', ' ORDER BY attnum) AS columns
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT oid FROM own_relation WHERE relkind IN ('r', 'p', 'c'))
    GROUP BY attrelid
), parent_list AS (
    SELECT inhrelid AS relation, string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) AS parents FROM pg_inherits GROUP BY 1
), command (place, id, sql) AS (
    SELECT 1, oid, format('CREATE SCHEMA IF NOT EXISTS %I', nspname) FROM own_schema
    UNION ALL
    SELECT 2, oid, format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace)
    FROM pg_extension WHERE extname <> 'pg_stat_statements'
    UNION ALL
    -- Text stands in for the types of an extension that cannot be made, so that their tables can.
    SELECT 3, oid, format('DO %L', format('BEGIN IF to_regtype(%L) IS NULL THEN CREATE DOMAIN %1$s AS text; END IF; END', oid::regtype))
    FROM extension_type
    UNION ALL
    SELECT 3, oid, format('CREATE COLLATION %s (provider = icu, locale = %L, deterministic = %s)', oid::regcollation,
        coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate::text), collisdeterministic::text)
    FROM pg_collation c WHERE collnamespace IN (SELECT oid FROM own_schema)
    UNION ALL
    SELECT 4, t.oid, CASE typtype
        WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype,
            (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
        WHEN 'r' THEN format('CREATE TYPE %s AS RANGE (subtype = %s)', t.oid::regtype,
            (SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = t.oid))
        WHEN 'd' THEN concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, format_type(typbasetype, typtypmod),
            'DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN 'NOT NULL' END,
            (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
        ELSE format('CREATE TYPE %s AS (%s)', t.oid::regtype, (SELECT columns FROM column_list WHERE relation = typrelid)) END
    FROM own_type t WHERE typtype IN ('e', 'r', 'd') OR typrelid IN (SELECT oid FROM own_relation WHERE relkind = 'c')
    UNION ALL
    SELECT 5, sequence, format('CREATE SEQUENCE %s AS %s %s', sequence::regclass, type::regtype, options)
    FROM sequence_option WHERE sequence NOT IN (SELECT sequence FROM sequence_user WHERE identity)
    UNION ALL
    SELECT 6, oid, pg_get_functiondef(oid) FROM own_routine WHERE prokind IN ('f', 'p')
    UNION ALL
    SELECT 7, p.oid, format('CREATE AGGREGATE %s.%I (%s) (%s)', pronamespace::regnamespace, proname,
        coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
        concat_ws(', ', 'sfunc = ' || aggtransfn::text, 'stype = ' || aggtranstype::regtype::text,
            'finalfunc = ' || nullif(aggfinalfn::text, '-'), 'combinefunc = ' || nullif(aggcombinefn::text, '-'),
            'initcond = ' || quote_literal(agginitval)))
    FROM own_routine p JOIN pg_aggregate ON aggfnoid = p.oid
    UNION ALL
    SELECT 8, oid, format('CREATE OPERATOR %s.%s (%s)', oprnamespace::regnamespace, oprname, concat_ws(', ',
        'function = ' || oprcode::text, 'leftarg = ' || nullif(oprleft, 0)::regtype::text, 'rightarg = ' || oprright::regtype::text))
    FROM pg_operator WHERE oprnamespace IN (SELECT oid FROM own_schema) AND oid NOT IN (SELECT * FROM of_extension)
    UNION ALL
    SELECT 9, oid, concat_ws(' ', 'CREATE TABLE', oid::regclass,
        CASE WHEN relispartition THEN format('PARTITION OF %s %s', parents, pg_get_expr(relpartbound, oid))
            ELSE concat('(', columns, ')', ' INHERITS (' || parents || ')') END,
        'PARTITION BY ' || pg_get_partkeydef(oid))
    FROM own_relation LEFT JOIN column_list ON column_list.relation = oid LEFT JOIN parent_list ON parent_list.relation = oid
    WHERE relkind IN ('r', 'p')
    UNION ALL
    SELECT 10, sequence, format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence::regclass, relation::regclass, attname)
    FROM sequence_user JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    WHERE NOT identity AND relation IN (SELECT oid FROM own_relation)
    UNION ALL
    -- A partition gets its share of its parent's constraints, indexes and triggers by itself.
    SELECT CASE contype WHEN 'f' THEN 102 ELSE 100 END, oid,
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid IN (SELECT oid FROM own_relation) AND contype IN ('p', 'u', 'x', 'c', 'f')
        AND conislocal AND conparentid = 0 AND conname !~ '^shardwright_'
    UNION ALL
    SELECT 101, indexrelid, replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ') FROM pg_index
    WHERE indisvalid AND indexrelid IN (SELECT oid FROM own_relation WHERE NOT relispartition AND relname !~ '^shardwright_')
        AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT 103, oid, concat_ws(' ', CASE relkind WHEN 'v' THEN 'CREATE VIEW' ELSE 'CREATE MATERIALIZED VIEW' END, oid::regclass,
        'WITH (' || array_to_string(reloptions, ', ') || ')', 'AS', pg_get_viewdef(oid))
    FROM own_relation WHERE relkind IN ('v', 'm')
    UNION ALL
    SELECT 104, oid, pg_get_triggerdef(oid) FROM pg_trigger
    WHERE tgrelid IN (SELECT oid FROM own_relation) AND NOT tgisinternal AND tgparentid = 0 AND tgenabled <> 'D'
        AND pg_get_triggerdef(oid) !~ ' EXECUTE FUNCTION shardwright\.'
    UNION ALL
    SELECT 105, oid, pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM own_relation) AND rulename <> '_RETURN'
    UNION ALL
    SELECT 106, oid, concat_ws(' ', format('CREATE POLICY %I ON %s', polname, polrelid::regclass),
        CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
        'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
        'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE polrelid IN (SELECT oid FROM own_relation) AND polname !~ '^shardwright_'
    UNION ALL
    SELECT 107, oid, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', oid::regclass) FROM own_relation WHERE relrowsecurity
    UNION ALL
    SELECT 108, 0, format('SELECT setval(%L, %s)', format('%I.%I', schemaname, sequencename), last_value)
    FROM pg_sequences WHERE last_value IS NOT NULL AND schemaname IN (SELECT nspname FROM own_schema)
)
SELECT place >= 100 AS late, sql FROM command ORDER BY place, id
