-- What id keys and foreign keys share, and the one trigger by which a table follows the rules of both.

-- The sharded tables and their partitions, with the columns of the shard key but not those of the salt.
CREATE OR REPLACE VIEW shardwright.sharded_part AS
SELECT p.relation, p.root, p.key_columns[:(
           SELECT min(pronargs) FROM pg_catalog.pg_proc
           WHERE pronamespace = 'shardwright'::regnamespace
             AND proname = split_part(shardwright.ownership_test(p.group_name), '.', 2)::name)] AS key_columns
FROM shardwright.member_part p WHERE p.group_name IS NOT NULL;

-- The type below all domains.
CREATE OR REPLACE FUNCTION shardwright.base_type(type oid) RETURNS oid LANGUAGE sql STABLE STRICT AS $$
    WITH RECURSIVE base AS (
        SELECT oid, typbasetype FROM pg_type WHERE oid = type
        UNION ALL SELECT t.oid, t.typbasetype FROM base JOIN pg_type t ON t.oid = base.typbasetype)
    SELECT oid FROM base WHERE typbasetype = 0
$$;

-- Whether a column is a generated id, as Column.isGeneratedId() has it. Its default is trusted as random, or as drawing
-- from a sequence, only if no partition has another.
CREATE OR REPLACE FUNCTION shardwright.id_source(root regclass, column_name name, OUT generated boolean, OUT sequence regclass, OUT random boolean)
LANGUAGE sql STABLE AS $$
    WITH part AS (
        SELECT a.attrelid = root AS is_root, shardwright.base_type(a.atttypid) AS type, expression,
               expression ~ '^\(?([\w"]+\.)?(gen_random_uuid|uuid_generate_v(1|1mc|4|7)|uuidv[47])\(\)(\)::[\w ()]+)?$' AS random,
               CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(root::text, column_name)::regclass::oid
                    WHEN expression ~ '^(shardwright\.)?nextval\(''[^()]*''::regclass\)$' THEN (
                        SELECT min(refobjid) FROM pg_depend
                        WHERE (classid, objid, refclassid, deptype) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass, 'n'))
               END AS sequence
        FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum),
             coalesce(pg_get_expr(d.adbin, 0), pg_get_expr(t.typdefaultbin, 0)) expression
        WHERE a.attrelid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) AND a.attname = column_name AND a.attgenerated = '')
    SELECT coalesce(bool_or(random OR sequence IS NOT NULL OR expression ~ '^(shardwright\.)?nextval\(.*::regclass\)$'), false),
           (SELECT seqrelid::regclass FROM pg_sequence WHERE seqrelid = min(sequence) AND NOT seqcycle
              AND has_table_privilege(seqrelid, 'SELECT')
              AND bool_and(type IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype))
              AND min(sequence) = max(sequence) AND bool_and(sequence IS NOT NULL OR expression IS NULL AND NOT is_root)),
           coalesce(bool_and(random IS TRUE OR expression IS NULL AND NOT is_root), false)
    FROM part
$$;

-- Equal whatever the client has set. format() prints a value without looking for a user's cast to text.
CREATE OR REPLACE FUNCTION shardwright.value_text(value anyelement) RETURNS text LANGUAGE plpgsql STABLE STRICT
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC' SET extra_float_digits = 3 SET lc_monetary = 'C' AS $$
BEGIN
    RETURN format('%s', value);
END $$;

CREATE OR REPLACE FUNCTION shardwright.columns_sql(alias text, columns text[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('%s.%I', alias, name), ', ' ORDER BY n) FROM unnest(columns) WITH ORDINALITY c (name, n)
$$;

CREATE OR REPLACE FUNCTION shardwright.row_sql(alias text, columns text[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'ROW(' || shardwright.columns_sql(alias, columns) || ')'
$$;

CREATE OR REPLACE FUNCTION shardwright.texts_sql(alias text, columns text[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'ARRAY[' || string_agg(format('shardwright.value_text(%s.%I)', alias, name), ', ' ORDER BY n) || ']'
    FROM unnest(columns) WITH ORDINALITY c (name, n)
$$;

CREATE OR REPLACE FUNCTION shardwright.is_read_committed() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT current_setting('transaction_isolation') IN ('read committed', 'read uncommitted')
$$;

-- Whether planning a query of a table may call a user's function, as one in an index's expression.
CREATE OR REPLACE FUNCTION shardwright.plans_code(target regclass) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    tables oid[] := ARRAY(SELECT target UNION SELECT relid FROM pg_partition_tree(target));
BEGIN
    RETURN EXISTS (
        SELECT FROM (SELECT nullif(concat(indexprs, indpred), '') FROM pg_index WHERE indrelid = ANY (tables)
                     UNION ALL SELECT stxexprs::text FROM pg_statistic_ext WHERE stxrelid = ANY (tables)
                     UNION ALL SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid = ANY (tables) OFFSET 0) stored (expression)
        WHERE NOT shardwright.is_inert(expression));
END $$;

-- Guards a query whose plan is kept. As it claims to be immutable, it runs whenever that is planned, before the table's code.
CREATE OR REPLACE FUNCTION shardwright.plans_no_code(target regclass) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF shardwright.plans_code(target) THEN
        RAISE prohibited_sql_statement_attempted;
    END IF;
    RETURN true;
END $$;

-- The one value of the query "head tables tail", in which the first tables are p and perhaps c. Their code runs as its owner,
-- who gets the rows through passing views if it would not see them all. Unlike rows_as_owner(), this suits a client's
-- connection, whose settings and cursors must stay.
CREATE OR REPLACE FUNCTION shardwright.ask(tables regclass[], head text, tail text, parameters text[], joint text = ',')
RETURNS text[] LANGUAGE plpgsql SET constraint_exclusion = off AS $$
DECLARE
    executor regclass := (SELECT t FROM unnest(tables) t WHERE shardwright.plans_code(t) LIMIT 1);
    role regrole := (SELECT relowner FROM pg_class WHERE oid = executor);
    sources text[] := tables;
    passing text[] := '{}';
    columns text := '*, tableoid AS shardwright_part, ctid AS shardwright_place, xmin AS shardwright_xmin, xmax AS shardwright_xmax';
    result text[];
BEGIN
    FOR n IN 1..cardinality(tables) LOOP
        IF executor IS NOT NULL AND (SELECT relowner <> role OR relforcerowsecurity FROM pg_class WHERE oid = tables[n]) THEN
            sources[n] := format('shardwright.passing_%s_%s', pg_backend_pid(), n);
            passing := passing || sources[n];
            EXECUTE format('CREATE VIEW %1$s AS SELECT %4$s FROM %2$s;
                            GRANT SELECT, UPDATE ON %1$s TO %3$s', sources[n], tables[n], role, columns);
        ELSE
            sources[n] := format('(SELECT %s FROM %s)', columns, tables[n]);
        END IF;
    END LOOP;
    head := head || sources[1] || ' p' || coalesce(joint || ' ' || sources[2] || ' c', '') || ' ' || tail;
    IF executor IS NULL THEN
        EXECUTE head INTO result USING parameters;
    ELSE
        result := shardwright.as_owner(executor, head, parameters, NULL);
    END IF;
    IF cardinality(passing) > 0 THEN
        EXECUTE 'DROP VIEW ' || array_to_string(passing, ', ');
    END IF;
    RETURN result;
END $$;

-- A sequence is outside all snapshots, so it can tell an old one that there is a change which it does not show. It holds
-- the highest transaction id that has made one. The block is left by an error, which lets go of its lock.
CREATE OR REPLACE FUNCTION shardwright.announce_change(kind regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    me bigint := pg_current_xact_id()::text;
BEGIN
    PERFORM pg_advisory_xact_lock(1398231660, -1);
    PERFORM setval(kind, greatest(me, pg_sequence_last_value(kind)));
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
    NULL;
END $$;

CREATE OR REPLACE FUNCTION shardwright.sees_changes(kind regclass) RETURNS boolean LANGUAGE sql AS $$
    SELECT shardwright.is_read_committed()
        OR coalesce(pg_sequence_last_value(kind), 0) < pg_snapshot_xmin(pg_current_snapshot())::text::bigint
$$;

-- Brings the id keys, the foreign keys and their triggers up to date with the schema. A function is named after its table,
-- so that a node which copies the schema can be given it first. A trigger's name has it fire before PostgreSQL's own.
CREATE OR REPLACE FUNCTION shardwright.refresh_keys() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    rule record;
BEGIN
    WITH wanted AS MATERIALIZED (SELECT * FROM shardwright.wanted_id_keys()),
    gone AS (DELETE FROM shardwright.id_key k WHERE (name, relation) NOT IN (SELECT name, relation FROM wanted) RETURNING token),
    forgotten AS (DELETE FROM shardwright.suspect_id WHERE token IN (TABLE gone) RETURNING 1)
    INSERT INTO shardwright.id_key (name, relation, constraint_name, columns, exact, sequence, random, match)
    SELECT name, relation, constraint_name, columns, exact, sequence, random, match FROM wanted
    WHERE (name, relation) NOT IN (SELECT name, relation FROM shardwright.id_key) AND (SELECT count(*) FROM forgotten) >= 0;
    PERFORM shardwright.refresh_foreign_keys();
    FOR rule IN
        WITH code (relation, name, text) AS (
            SELECT relation, name, shardwright.id_key_code(k) FROM shardwright.id_key k
            UNION ALL SELECT * FROM shardwright.placement_code()
            UNION ALL SELECT * FROM shardwright.foreign_key_code()),
        wanted AS (
            -- Any role can attach a trigger's function to a table of its own.
            SELECT relation, 'keys_' || left(md5(relation::text), 16) AS name, format($code$
                DECLARE
                    due boolean;
                    away boolean := false;
                BEGIN
                    IF TG_RELID <> %1$L::regclass THEN
                        IF NOT EXISTS (SELECT FROM pg_partition_ancestors(TG_RELID) a WHERE a.relid = %1$L::regclass) THEN
                            RETURN NULL;
                        END IF;
                    END IF;%2$s
                    RETURN NULL;
                END$code$, relation, string_agg(text, '' ORDER BY name COLLATE "C")) AS body
            FROM code GROUP BY relation)
        SELECT coalesce(w.name, p.proname) AS name, w.relation, w.body, p.prosrc,
               EXISTS (SELECT FROM pg_trigger WHERE tgrelid = w.relation AND tgfoid = p.oid) AS attached
        FROM wanted w
        FULL JOIN (SELECT oid, proname::text, prosrc FROM pg_proc
                   WHERE pronamespace = 'shardwright'::regnamespace AND proname >= 'keys_' AND proname < 'keyt') p
            ON p.proname = w.name COLLATE "C"
        ORDER BY w.name IS NOT NULL, w.relation::text
    LOOP
        IF rule.body IS NULL THEN
            EXECUTE format('DROP FUNCTION shardwright.%I CASCADE', rule.name);
            CONTINUE;
        ELSIF rule.body IS DISTINCT FROM rule.prosrc THEN
            PERFORM shardwright.define_key_trigger(rule.name, rule.body);
        END IF;
        IF NOT rule.attached THEN
            -- Two tables may have exchanged their names.
            EXECUTE coalesce((SELECT string_agg(format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass), ';') FROM pg_trigger
                              WHERE tgname = '0 shardwright_' || rule.name AND tgparentid = 0
                                AND tgrelid IN (SELECT relation::oid FROM shardwright.user_relation)), '');
            PERFORM shardwright.create_trigger(rule.relation, format(
                'CREATE TRIGGER %I AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION shardwright.%I()',
                '0 shardwright_' || rule.name, rule.relation, rule.name));
        END IF;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shardwright.define_key_trigger(name text, body text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION shardwright.%1$I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
                    SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off
                    SET constraint_exclusion = off AS %2$L;
                    GRANT EXECUTE ON FUNCTION shardwright.%1$I TO PUBLIC', name, body);
END $$;

REVOKE ALL ON FUNCTION shardwright.ask, shardwright.announce_change, shardwright.refresh_keys, shardwright.define_key_trigger FROM PUBLIC;
