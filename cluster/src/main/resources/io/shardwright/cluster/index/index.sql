-- What all global indexes share on a node. IndexSql writes each index's own tables, functions and triggers.
--
-- A trigger turns a row's change into entries that count +1 or -1. Sums do not depend on order, so a build, a worker and
-- clients can all write to one index at once.

CREATE TABLE IF NOT EXISTS shardwright.global_index (
    id text COLLATE "C" PRIMARY KEY,
    relation regclass NOT NULL,
    ready boolean NOT NULL,
    definition text NOT NULL
);
GRANT SELECT ON shardwright.global_index TO PUBLIC;

-- On the home node, for IndexWork: the work on indexes that has begun and not ended, and the indexes that it found.
CREATE TABLE IF NOT EXISTS shardwright.index_work (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    own_table regclass,
    own_index text NOT NULL,
    valid_before text[] NOT NULL,
    invalid_before text[] NOT NULL
);
REVOKE ALL ON shardwright.index_work FROM PUBLIC;

-- No row of these three is ever committed. A pending entry with no terms says that the table was truncated.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.owed_entries (transaction xid8 PRIMARY KEY);
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.pending_entry (
    transaction xid8 NOT NULL, index_id text COLLATE "C" NOT NULL, n integer NOT NULL,
    terms text[] COLLATE "C", row_key text COLLATE "C");
CREATE INDEX IF NOT EXISTS pending_entry_transaction ON shardwright.pending_entry (transaction);
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.pending_batch (
    transaction xid8, position bigint, entries json NOT NULL, PRIMARY KEY (transaction, position));

CREATE OR REPLACE FUNCTION shardwright.require_entries_taken() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF EXISTS (SELECT FROM shardwright.owed_entries WHERE transaction = NEW.transaction) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'this transaction changed rows that have a global index or an id to check, and the other nodes have not heard of it',
            HINT = 'Write through a Shardwright router, and not from a deferred trigger.',
            CONSTRAINT = 'shardwright_entries_taken';
    END IF;
    RETURN NULL;
END $$;

-- Tells the router that there are entries to take, and keeps the transaction from committing until it has.
CREATE OR REPLACE FUNCTION shardwright.owe_entries() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM shardwright.owed_entries WHERE transaction = pg_current_xact_id()) THEN
        SET CONSTRAINTS shardwright.shardwright_entries_taken DEFERRED;
        INSERT INTO shardwright.owed_entries VALUES (pg_current_xact_id());
        RAISE INFO 'this write changes a global index' USING ERRCODE = '01SW2';
    END IF;
END $$;

-- The table of an index, if the relation is that table or a partition of it. Any role can attach a trigger's function
-- to a table of its own, and a detached partition keeps its statement triggers.
CREATE OR REPLACE FUNCTION shardwright.indexed_table(index_id text, part oid) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
    root oid;
BEGIN
    SELECT relation INTO root FROM shardwright.global_index WHERE id = index_id;
    IF NOT FOUND THEN
        RAISE serialization_failure USING
            MESSAGE = format('%s got a global index after this transaction took its snapshot', part::regclass),
            HINT = 'Run the transaction again.';
    END IF;
    RETURN CASE WHEN root = part OR root = pg_partition_root(part) THEN root END;
END $$;

-- The net effect of the transaction's pending entries, 2,000 at a time and removals first, as JSON in base 64.
CREATE OR REPLACE FUNCTION shardwright.next_entries() RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    me xid8 := pg_current_xact_id();
    batch json;
    truncated text[];
    emptied text;
    more boolean;
BEGIN
    WITH taken AS (DELETE FROM shardwright.pending_entry WHERE transaction = me RETURNING *),
    net AS (
        SELECT json_build_array(index_id, sum(n), terms, row_key) AS entry,
               (row_number() OVER (ORDER BY sum(n) > 0, index_id, terms) - 1) / 2000 AS position
        FROM taken WHERE index_id NOT IN (SELECT index_id FROM taken WHERE terms IS NULL)
        GROUP BY index_id, terms, row_key HAVING sum(n) <> 0),
    batches AS (SELECT position, json_agg(entry) AS entries FROM net GROUP BY position),
    later AS (INSERT INTO shardwright.pending_batch SELECT me, * FROM batches WHERE position > 0)
    SELECT (SELECT entries FROM batches WHERE position = 0), ARRAY(SELECT DISTINCT index_id FROM taken WHERE terms IS NULL)
    INTO batch, truncated;
    FOREACH emptied IN ARRAY truncated LOOP
        EXECUTE format('TRUNCATE shardwright.%I, shardwright.%I', 'index_' || emptied || '_backlog', 'index_' || emptied);
    END LOOP;
    IF batch IS NULL THEN
        DELETE FROM shardwright.pending_batch
        WHERE transaction = me AND position = (SELECT min(position) FROM shardwright.pending_batch WHERE transaction = me)
        RETURNING entries INTO batch;
    END IF;
    more := EXISTS (SELECT FROM shardwright.pending_batch WHERE transaction = me);
    IF NOT more THEN
        DELETE FROM shardwright.owed_entries WHERE transaction = me;
    END IF;
    RETURN encode(convert_to(json_build_object('entries', coalesce(batch, '[]'), 'truncated', truncated, 'more', more)::text,
                             'UTF8'), 'base64');
END $$;

-- The payload is an object in base 64, with a list of entries for each index's id.
CREATE OR REPLACE FUNCTION shardwright.write_entries(payload text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    part record;
BEGIN
    FOR part IN SELECT * FROM jsonb_each(convert_from(decode(payload, 'base64'), 'UTF8')::jsonb) LOOP
        EXECUTE format('SELECT shardwright.%I($1)', 'index_' || part.key || '_write') USING part.value;
    END LOOP;
    RETURN '';
END $$;

-- Removes entries of which a term is NULL, and says how many. No fixed statement could use the index for that.
CREATE OR REPLACE FUNCTION shardwright.remove_with_nulls(entries regclass, terms jsonb, row_key text, most bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    removed bigint;
BEGIN
    EXECUTE format(
        'DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
             SELECT ctid FROM %1$s WHERE %2$s AND row_key = $1 AND n > 0 LIMIT $2 FOR UPDATE SKIP LOCKED))', entries,
        (SELECT string_agg('t' || field || coalesce(' = ' || quote_literal(term), ' IS NULL'), ' AND ')
         FROM jsonb_array_elements_text(terms) WITH ORDINALITY t (term, field))) USING row_key, most;
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;

-- A unique entry that is to be removed cannot be seen. Its row has committed, so it may still be prepared here.
CREATE OR REPLACE FUNCTION shardwright.await_entry(index_id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('read committed', 'read uncommitted') THEN
        PERFORM shardwright.await_prepared();
    ELSIF (SELECT ready FROM shardwright.global_index WHERE id = index_id) THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a concurrent change of a global index';
    END IF;
END $$;

-- Whether the client's role could read every row of a table. Only then may it learn anything from an index.
CREATE OR REPLACE FUNCTION shardwright.sees_all_rows(target oid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_class c, pg_roles r
        WHERE c.oid = target AND r.rolname = coalesce(nullif(current_setting('role'), 'none')::name, session_user)
          AND has_table_privilege(r.oid, c.oid, 'SELECT') AND has_schema_privilege(r.oid, c.relnamespace, 'USAGE')
          AND (NOT c.relrowsecurity OR r.rolsuper OR r.rolbypassrls
               OR NOT c.relforcerowsecurity AND pg_has_role(r.oid, c.relowner, 'USAGE')
               -- Row security that only keeps bound roles to their tenants hides nothing from the others.
               OR EXISTS (SELECT FROM pg_policy, shardwright.member m
                          WHERE polrelid = c.oid AND polname = 'shardwright_open' AND m.relation = c.oid
                            AND shardwright.bound_tenant(m.group_name, r.rolname) IS NULL)));
END $$;

-- Raises PostgreSQL's own error for a duplicate, given the detail of the one that the entry table raised.
CREATE OR REPLACE FUNCTION shardwright.refuse_duplicate(index_id text, constraint_name text, columns text, detail text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    target record;
BEGIN
    SELECT c.oid, c.relname, n.nspname INTO target
    FROM shardwright.global_index i JOIN pg_class c ON c.oid = i.relation JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE i.id = index_id;
    RAISE unique_violation USING
        MESSAGE = format('duplicate key value violates unique constraint "%s"', constraint_name),
        DETAIL = CASE WHEN shardwright.sees_all_rows(target.oid)
                      THEN overlay(detail PLACING columns FROM strpos(detail, '(') + 1 FOR strpos(detail, ')') - strpos(detail, '(') - 1)
                      ELSE 'The key already exists.' END,
        SCHEMA = target.nspname, TABLE = target.relname, CONSTRAINT = constraint_name;
END $$;

-- The shard keys of the entries that pass some tests, each [field, operator, value]. Both are JSON in base 64. The
-- result is empty if more than that many entries pass, or if this role or snapshot cannot use the index.
CREATE OR REPLACE FUNCTION shardwright.look_up(index_id text, tests text, most integer) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    keys text;
    filter text;
BEGIN
    SELECT string_agg(format('t%s %s', (test->>0)::integer, CASE
               WHEN test->>1 = 'in' THEN format('= ANY (%L)', ARRAY(SELECT jsonb_array_elements_text(test->2)))
               WHEN test->>1 IN ('<', '<=', '>', '>=') THEN format('%s %L', test->>1, test->>2) END), ' AND ')
    INTO filter FROM shardwright.global_index, jsonb_array_elements(convert_from(decode(tests, 'base64'), 'UTF8')::jsonb) test
    WHERE id = index_id AND ready AND shardwright.sees_all_rows(relation)
      -- In a session of the router's role, the caller may be some table's code.
      AND session_user <> current_user;
    IF filter IS NULL THEN
        RETURN '';
    END IF;
    EXECUTE format($query$SELECT CASE WHEN count(*) <= $1 THEN '[' || coalesce(string_agg(row_key, ','), '') || ']' END
                          FROM (SELECT row_key FROM shardwright.%I WHERE %s AND n > 0 LIMIT $1 + 1) found$query$,
                   'index_' || index_id, filter) INTO keys USING most;
    RETURN coalesce(encode(convert_to(keys, 'UTF8'), 'base64'), '');
EXCEPTION WHEN undefined_table THEN
    RETURN '';
END $$;

-- Whether rows that an index takes for equal refer to one parent through a link, and so lie on one node.
CREATE OR REPLACE FUNCTION shardwright.contains_link(index oid) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index i JOIN shardwright.link l ON l.child = coalesce(pg_partition_root(i.indrelid), i.indrelid)
        WHERE i.indexrelid = index AND NOT i.indnullsnotdistinct AND l.child_columns::name[] <@ ARRAY(
            SELECT a.attname
            FROM unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[]) k (attnum, class, collation_oid)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, k.attnum)
            WHERE k.class < 16384
              AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = k.collation_oid AND NOT collisdeterministic)));
END $$;

-- The ordinary indexes of some tables and of their partitions, but for those that a partition has from its parent.
CREATE OR REPLACE FUNCTION shardwright.local_indexes(tables regclass[]) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off AS $$
    SELECT encode(convert_to(coalesce(json_agg(json_build_object(
        'oid', x.oid::int8, 'storage', x.relfilenode::int8, 'name', x.relname, 'table', json_build_object('schema', n.nspname, 'name', r.relname),
        'ofPartition', i.indrelid <> r.oid, 'valid', i.indisvalid, 'unique', i.indisunique, 'primary', i.indisprimary,
        'deferrable', NOT i.indimmediate, 'nullsEqual', i.indnullsnotdistinct, 'predicate', pg_get_expr(i.indpred, i.indrelid),
        'linked', i.indisunique AND shardwright.contains_link(x.oid),
        'partitions', ARRAY(SELECT relid::int8 FROM pg_partition_tree(r.oid) WHERE relid <> r.oid),
        'usedColumns', ARRAY(
            SELECT attname FROM pg_attribute WHERE attrelid = i.indrelid AND attnum > 0 AND (attnum = ANY (i.indkey) OR attnum IN (
                SELECT refobjsubid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = x.oid AND refclassid = classid AND refobjid = i.indrelid))
            ORDER BY attnum),
        'callsUserCode', concat(i.indexprs, i.indpred) ~ 'COERCETODOMAIN|:varattno 0 ' OR EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = x.oid
              AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)),
        'elements', (
            SELECT json_agg(json_build_object(
                'text', coalesce(a.attname, pg_get_indexdef(x.oid, k.place::int, false)), 'expression', k.attnum = 0,
                'type', format_type(t.oid, -1),
                'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
                'spelling', CASE WHEN t.typtype = 'e' OR t.oid = ANY ('{inet, cidr, macaddr, macaddr8, time, bit, varbit}'::regtype[])
                                 THEN 'AS_PRINTED' WHEN t.oid = 'bytea'::regtype THEN 'HEX' WHEN is_citext THEN 'LOWER_CASE' END,
                'plainEquality', (k.class < 16384 OR is_citext) AND x.relam = (SELECT oid FROM pg_am WHERE amname = 'btree') AND NOT EXISTS (
                    SELECT FROM pg_collation WHERE oid IN (k.collation_oid, a.attcollation) AND NOT collisdeterministic))
                ORDER BY k.place)
            FROM unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[]) WITH ORDINALITY k (attnum, class, collation_oid, place)
            LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
            JOIN pg_attribute own ON own.attrelid = x.oid AND own.attnum = k.place
            JOIN pg_type t ON t.oid = shardwright.base_type(coalesce(a.atttypid, own.atttypid)),
            LATERAL (SELECT EXISTS (
                SELECT FROM pg_opclass c JOIN pg_depend d ON (d.classid, d.objid) = (c.tableoid, c.oid) JOIN pg_extension e ON e.oid = d.refobjid
                WHERE c.oid = k.class AND c.opcintype = t.oid AND d.deptype = 'e' AND e.extname = 'citext')) citext (is_citext)
            WHERE k.place <= i.indnkeyatts)) ORDER BY x.relname), '[]')::text, 'UTF8'), 'base64')
    FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
    CROSS JOIN LATERAL (SELECT r.oid UNION SELECT relid FROM pg_partition_tree(r.oid)) part (oid)
    JOIN pg_index i ON i.indrelid = part.oid JOIN pg_class x ON x.oid = i.indexrelid AND NOT x.relispartition
    WHERE r.oid = ANY (tables::oid[])
$$;

-- What a router calls on a client's connection. See take.sql for the signature.
CREATE OR REPLACE FUNCTION shardwright.call_for_index(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC'
SET standard_conforming_strings = on SET row_security = off SET client_min_messages = warning SET jit = off AS $$
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    CASE split_part(payload, ':', 1)
    WHEN 'take' THEN
        RETURN shardwright.next_entries();
    WHEN 'write' THEN
        RETURN shardwright.write_entries(split_part(payload, ':', 2));
    WHEN 'define' THEN
        EXECUTE convert_from(decode(split_part(payload, ':', 2), 'base64'), 'UTF8');
        RETURN '';
    END CASE;
END $$;

REVOKE ALL ON shardwright.owed_entries, shardwright.pending_entry, shardwright.pending_batch FROM PUBLIC;
REVOKE ALL ON FUNCTION shardwright.owe_entries, shardwright.indexed_table, shardwright.next_entries, shardwright.write_entries,
    shardwright.remove_with_nulls, shardwright.await_entry, shardwright.refuse_duplicate FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.look_up, shardwright.local_indexes, shardwright.contains_link,
    shardwright.call_for_index TO PUBLIC;
