-- How a client's transaction places a table: what a migration can ask for, and the steps by which a router does it.

-- A router opens the setting shardwright.placements before a statement that names one of the procedures below, and takes
-- the requests from it afterwards.
CREATE OR REPLACE FUNCTION shardwright.request_placement(kind text, target regclass, group_name text, parent regclass, columns text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    earlier jsonb := nullif(current_setting('shardwright.placements', true), '');
BEGIN
    IF NOT shardwright.is_home() THEN
        RETURN;
    ELSIF earlier IS NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'a table cannot be placed from here',
            HINT = 'Send the CALL to a Shardwright router, as a statement of its own or in a DO block that does not commit.';
    ELSIF target IS NULL OR array_position(columns, NULL) IS NOT NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the names of a table and its columns cannot be NULL';
    END IF;
    PERFORM set_config('shardwright.placements', (earlier || jsonb_build_object(
        'kind', kind, 'table', target::oid, 'group', group_name, 'parent', parent::oid, 'columns', columns))::text, true);
END $$;

CREATE OR REPLACE PROCEDURE shardwright.shard_by_key(target regclass, group_name text, VARIADIC key_columns text[])
LANGUAGE sql AS $$ SELECT shardwright.request_placement('BY_KEY', target, group_name, NULL, key_columns) $$;

CREATE OR REPLACE PROCEDURE shardwright.shard_with_parent(target regclass, parent regclass, VARIADIC by_columns text[] DEFAULT '{}')
LANGUAGE sql AS $$ SELECT shardwright.request_placement('WITH_PARENT', target, NULL, parent, by_columns) $$;

CREATE OR REPLACE PROCEDURE shardwright.make_reference(target regclass)
LANGUAGE sql AS $$ SELECT shardwright.request_placement('REFERENCE', target, NULL, NULL, '{}') $$;

CREATE OR REPLACE PROCEDURE shardwright.make_unsharded(target regclass)
LANGUAGE sql AS $$ SELECT shardwright.request_placement('UNSHARDED', target, NULL, NULL, '{}') $$;

-- For a reference table of which each node has computed a column in its own way.
CREATE OR REPLACE PROCEDURE shardwright.renew_copies(target regclass)
LANGUAGE sql AS $$ SELECT shardwright.request_placement('NEW_COPIES', target, NULL, NULL, '{}') $$;

CREATE OR REPLACE FUNCTION shardwright.name_json(relation oid) RETURNS json LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT json_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = relation
$$;

-- The requests, as JSON in base 64. A client can write the setting itself, so its rights are checked here.
CREATE OR REPLACE FUNCTION shardwright.take_placements() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    request record;
    requests jsonb := '[]';
BEGIN
    FOR request IN
        SELECT r.*, c.relowner, c.relname
        FROM ROWS FROM (jsonb_to_recordset(nullif(current_setting('shardwright.placements', true), '')::jsonb)
                        AS (kind text, "table" oid, "group" text, parent oid, columns text[])) WITH ORDINALITY r
        JOIN pg_class c ON c.oid = r."table" ORDER BY ordinality
    LOOP
        IF NOT pg_has_role(request.relowner, 'USAGE') THEN
            RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', request.relname);
        ELSIF NOT has_table_privilege(request.parent, 'REFERENCES') THEN
            RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', request.parent::regclass);
        END IF;
        requests := requests || jsonb_build_object('kind', request.kind, 'table', shardwright.name_json(request."table"),
            'group', request."group", 'parent', shardwright.name_json(request.parent), 'columns', request.columns);
    END LOOP;
    PERFORM set_config('shardwright.placements', '', true);
    RETURN encode(convert_to(requests::text, 'UTF8'), 'base64');
END $$;

-- PostgreSQL changes the type of no column that a trigger or policy names, and a trigger's function keeps the types that
-- it first met. So the table's owner drops ours before such a change, and makes them again after it. refresh() makes the policies.
CREATE OR REPLACE FUNCTION shardwright.set_rules_aside(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts oid[] := ARRAY(SELECT target UNION SELECT relid FROM pg_partition_tree(target));
    drops text;
    definitions text;
BEGIN
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = target), 'USAGE') THEN
        -- The change itself will say so.
        RETURN;
    END IF;
    SELECT string_agg(format('DROP TRIGGER %I ON %s;', tgname, tgrelid::regclass), ''), string_agg(pg_get_triggerdef(oid) || ';', '')
    INTO drops, definitions FROM pg_trigger
    WHERE tgrelid = ANY (parts) AND tgparentid = 0 AND tgname ~ '^([0-9] )?shardwright_' AND (tgtype & 1 = 1 OR tgname = 'shardwright_member');
    EXECUTE concat(drops, (
        SELECT string_agg(DISTINCT format('DROP POLICY shardwright_tenant ON %s;', polrelid::regclass), '')
        FROM pg_policy p JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
        WHERE polname = 'shardwright_tenant' AND refclassid = 'pg_class'::regclass AND refobjid = ANY (parts)));
    PERFORM set_config('shardwright.rules_aside', coalesce(definitions, ''), true);
END $$;

CREATE OR REPLACE FUNCTION shardwright.restore_rules() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE coalesce(current_setting('shardwright.rules_aside', true), '');
    PERFORM set_config('shardwright.rules_aside', '', true);
END $$;

-- Follows ADD COLUMN of a serial or identity column. Each node has numbered its rows from its own new sequence, so all
-- but the home node number them again from the home node's.
CREATE OR REPLACE FUNCTION shardwright.renumber(target regclass, column_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := pg_get_serial_sequence(target::text, column_name);
BEGIN
    IF NOT shardwright.is_home() AND pg_sequence_last_value(sequence) IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s ALTER %I TYPE %s USING shardwright.nextval(%L)', target, column_name,
                       (SELECT atttypid::regtype FROM pg_attribute WHERE (attrelid, attname) = (target, column_name)), sequence);
    END IF;
END $$;

-- Takes {table, columns, most}. Answers {rows, bytes, nulls}: how many rows this node has, counted up to the most, and
-- how many of those have a NULL in one of the columns.
CREATE OR REPLACE FUNCTION shardwright.measure_table(request jsonb) RETURNS json LANGUAGE sql AS $$
    SELECT json_build_object('rows', counts[1]::bigint, 'nulls', counts[2]::bigint, 'bytes', (
               SELECT sum(pg_table_size(part)) FROM (SELECT target UNION SELECT relid FROM pg_partition_tree(target)) parts (part)))
    FROM CAST(request->>'table' AS regclass) target,
         shardwright.ask(ARRAY[target], format(
             'SELECT ARRAY[count(*), count(*) FILTER (WHERE lacking)]::text[] FROM (SELECT num_nulls(%s) > 0 AS lacking FROM ',
             coalesce((SELECT string_agg(format('p.%I', name), ', ') FROM jsonb_array_elements_text(request->'columns') name), '0')),
             format('LIMIT %s) counted', (request->'most')::bigint), NULL) counts
$$;

-- Takes {table}. Answers [{table, pages, step}] for it or its partitions, as far as they may have rows here. So many
-- pages as the step hold about a megabyte. It refuses if the rows could not travel unseen and whole.
CREATE OR REPLACE FUNCTION shardwright.filled_parts(request jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    target regclass := request->>'table';
    parts oid[] := ARRAY(SELECT target UNION SELECT relid FROM pg_partition_tree(target));
    filled oid[] := ARRAY(SELECT part FROM unnest(parts) part WHERE pg_relation_size(part) > 0);
    culprit name;
BEGIN
    IF cardinality(filled) = 0 THEN
        RETURN '[]';
    ELSIF NOT shardwright.is_read_committed() THEN
        RAISE feature_not_supported USING
            MESSAGE = format('The rows of %s cannot go to other nodes at this isolation level, which could miss some.', target),
            HINT = 'Run the statement at READ COMMITTED.';
    END IF;
    SELECT tgname INTO culprit FROM pg_trigger WHERE tgrelid = ANY (parts) AND tgenabled IN ('A', 'R')
    UNION ALL SELECT rulename FROM pg_rewrite WHERE ev_class = ANY (parts) AND ev_enabled IN ('A', 'R');
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%I on %s would fire for rows that only move.', culprit, target),
            HINT = 'Enable it without ALWAYS or REPLICA.';
    END IF;
    SELECT pubname INTO culprit FROM pg_publication_tables WHERE to_regclass(format('%I.%I', schemaname, tablename)) = ANY (parts);
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('Subscribers of publication %I would see rows of %s that only move as deleted or inserted.', culprit, target),
            HINT = 'Take the table out of the publication, or place it with shardwright apply.';
    END IF;
    RETURN (SELECT json_agg(json_build_object(
                'table', shardwright.name_json(part), 'pages', pg_relation_size(part) / current_setting('block_size')::integer,
                'step', greatest(1, 128 * pg_relation_size(part) / pg_table_size(part))))
            FROM unnest(filled) part);
END $$;

-- Whether a row with the columns of a sharded table belongs on this node. A child row belongs with its parent or, if its
-- reference is NULL, on the node that has the NULL key. One whose parent is missing belongs nowhere.
CREATE OR REPLACE FUNCTION shardwright.belongs_sql(model regclass, alias text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN parent IS NULL THEN owned ELSE (
        SELECT format('CASE WHEN num_nulls(%s) > 0 THEN %s ELSE EXISTS (SELECT FROM %s parent WHERE %s) END',
                      string_agg(format('%s.%I', alias, own), ', '), owned, parent,
                      string_agg(format('parent.%I = %s.%I', theirs, alias, own), ' AND '))
        FROM unnest(link_columns, parent_columns) k (own, theirs)) END
    FROM shardwright.member,
         format('%s(%s)', shardwright.ownership_test(group_name), array_to_string(shardwright.key_sql(model, alias), ', ')) owned
    WHERE relation = model
$$;

-- Takes {table, from, to, model, removes}, and answers with the rows on those pages. With a model, it leaves out those
-- that would belong here in that table.
CREATE OR REPLACE FUNCTION shardwright.take_rows(request jsonb) RETURNS json LANGUAGE sql AS $$
    SELECT to_json(shardwright.quietly_as_owner(target, format(
        CASE WHEN (request->'removes')::boolean
             THEN $sql$WITH gone AS (DELETE FROM ONLY %s t WHERE %s RETURNING format('%%s', t.*) AS text) SELECT ARRAY(TABLE gone)$sql$
             ELSE $sql$SELECT ARRAY(SELECT format('%%s', t.*) FROM ONLY %s t WHERE %s)$sql$ END,
        target, concat('t.ctid >= $1[1]::tid AND t.ctid < $1[2]::tid', ' AND NOT ' || shardwright.belongs_sql((request->>'model')::regclass, 't'))),
        ARRAY[format('(%s,0)', request->'from'), format('(%s,0)', request->'to')]))
    FROM CAST(request->>'table' AS regclass) target
$$;

-- Takes {table, rows, model}. It stores the rows, but with a model only those that would belong here in that table, and
-- answers with the others.
CREATE OR REPLACE FUNCTION shardwright.offer_rows(request jsonb) RETURNS json LANGUAGE sql AS $$
    SELECT to_json(shardwright.quietly_as_owner(target, format(
        $query$
        WITH offered AS MATERIALIZED (
            SELECT text, new, %s AS belongs FROM (SELECT text, text::%s AS new FROM unnest($1) text OFFSET 0) shardwright_given),
        stored AS (INSERT INTO %2$s %3$s)
        SELECT ARRAY(SELECT text FROM offered WHERE NOT belongs)
        $query$,
        coalesce(shardwright.belongs_sql((request->>'model')::regclass, '(shardwright_given.new)'), 'true'), target,
        shardwright.insert_sql(target, '(SELECT new FROM offered WHERE belongs)')),
        ARRAY(SELECT jsonb_array_elements_text(request->'rows'))))
    FROM CAST(request->>'table' AS regclass) target
$$;

-- Takes {table}, and answers with the statements that enable the users' triggers as they are here. A copy has them disabled.
CREATE OR REPLACE FUNCTION shardwright.enabling_sql(request jsonb) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT to_json(coalesce(string_agg(format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I;', tgrelid::regclass,
                                              CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname), ''), ''))
    FROM CAST(request->>'table' AS regclass) target, pg_trigger
    WHERE tgrelid IN (SELECT target UNION SELECT relid FROM pg_partition_tree(target))
      AND NOT tgisinternal AND tgenabled <> 'D' AND tgname !~ '^([0-9] )?shardwright_| shardwright$'
$$;

-- What a router calls on a client's connection. See take.sql for the signature, and record.sql for the settings. The
-- payload and the result are JSON in base 64.
CREATE OR REPLACE FUNCTION shardwright.call_for_placement(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres
SET TimeZone = 'UTC' SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET xmloption = content
SET array_nulls = on SET quote_all_identifiers = off SET row_security = off SET jit = off AS $$
DECLARE
    request jsonb;
    result json;
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    request := convert_from(decode(payload, 'base64'), 'UTF8');
    CASE request->>'do'
    WHEN 'measure' THEN
        result := shardwright.measure_table(request);
    WHEN 'parts' THEN
        result := shardwright.filled_parts(request);
    WHEN 'take' THEN
        result := shardwright.take_rows(request);
    WHEN 'offer' THEN
        result := shardwright.offer_rows(request);
    WHEN 'triggers' THEN
        result := shardwright.enabling_sql(request);
    END CASE;
    RETURN encode(convert_to(result::text, 'UTF8'), 'base64');
END $$;

REVOKE ALL ON FUNCTION shardwright.measure_table, shardwright.filled_parts, shardwright.take_rows, shardwright.offer_rows FROM PUBLIC;
GRANT EXECUTE ON ROUTINE shardwright.request_placement, shardwright.shard_by_key, shardwright.shard_with_parent,
    shardwright.make_reference, shardwright.make_unsharded, shardwright.renew_copies, shardwright.name_json,
    shardwright.take_placements, shardwright.set_rules_aside, shardwright.restore_rules, shardwright.renumber,
    shardwright.call_for_placement, shardwright.mark_member TO PUBLIC;
