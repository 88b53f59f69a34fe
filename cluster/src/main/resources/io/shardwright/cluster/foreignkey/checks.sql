-- What a router asks of the nodes to make the checks and actions that triggers.sql has left. ForeignKeyFeed is its half.

-- Of some terms, those for which a table has a row, or has none. The rows are locked.
CREATE OR REPLACE FUNCTION shardwright.match_terms(key shardwright.known_key, of_parent boolean, terms jsonb, present boolean, strength text DEFAULT 'KEY SHARE')
RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce((shardwright.on_table(relation,
        format('SELECT ARRAY[jsonb_agg(shardwright_term)::text] FROM %s WHERE %s EXISTS (SELECT FROM',
               shardwright.terms_sql(key, other), CASE WHEN NOT present THEN 'NOT' END),
        format('%s WHERE %s FOR %s)', own, key.match, strength), ARRAY[terms::text]))[1], '[]')::jsonb
    FROM (VALUES (true, key.parent, 'p', 'c'), (false, key.child, 'c', 'p')) side (is_parent, relation, own, other)
    WHERE is_parent = of_parent
$$;

-- The foreign key or deferrable unique key of a pending check. NULL if it is gone.
CREATE OR REPLACE FUNCTION shardwright.pending_key(key_id oid) RETURNS shardwright.known_key LANGUAGE sql STABLE AS $$
    SELECT * FROM shardwright.known_key WHERE id = key_id
    UNION ALL SELECT k.* FROM pg_constraint c, shardwright.deferrable_keys(conrelid) k WHERE c.oid = key_id AND k.id = key_id
    LIMIT 1
$$;

-- Waits for the table's other writers, whose rows no query shows. The block is left by an error, which lets go of its lock.
CREATE OR REPLACE FUNCTION shardwright.require_unique(key shardwright.known_key, terms jsonb) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
    duplicate text[];
BEGIN
    BEGIN
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE MODE', key.child);
        RAISE no_data_found;
    EXCEPTION WHEN no_data_found THEN
        NULL;
    WHEN lock_not_available OR deadlock_detected THEN
        RAISE serialization_failure USING
            MESSAGE = format('could not check %I beside the other writers of %s', key.constraint_name, key.child), HINT = 'Run the transaction again.';
    END;
    duplicate := shardwright.on_table(key.child,
        format('SELECT ARRAY(SELECT jsonb_array_elements_text(shardwright_term)) FROM %s WHERE (SELECT count(*) FROM', shardwright.terms_sql(key, 'p')),
        format('c WHERE %s) > 1 LIMIT 1', key.match), ARRAY[terms::text]);
    IF duplicate IS NOT NULL THEN
        RAISE unique_violation USING
            MESSAGE = format('duplicate key value violates unique constraint "%s"', key.constraint_name), CONSTRAINT = key.constraint_name,
            DETAIL = CASE WHEN shardwright.sees_all_rows(key.child)
                THEN format('Key (%s)=(%s) already exists.', array_to_string(key.child_columns, ', '), array_to_string(duplicate, ', '))
                ELSE 'The key already exists.' END;
    END IF;
END $$;

-- What is left of some checks when this node has done all that it can alone.
CREATE OR REPLACE FUNCTION shardwright.check_here(key shardwright.known_key, kind text, terms jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF kind IN ('held', 'needed') THEN
        LOCK TABLE shardwright.all_shards IN ACCESS SHARE MODE;
        RETURN shardwright.match_terms(key, true, terms, false);
    ELSIF kind = 'unique' THEN
        PERFORM shardwright.require_unique(key, terms);
        RETURN '[]';
    ELSIF kind <> 'stray' THEN
        RETURN terms;
    ELSIF NOT shardwright.sees_changes('shardwright.parent_change') THEN
        -- The lock fails if a parent has changed since the snapshot.
        PERFORM shardwright.match_terms(key, true, terms, true, 'SHARE');
    END IF;
    RETURN CASE WHEN key.scope = 'group' AND shardwright.has_strays(key, terms) THEN terms ELSE '[]' END;
END $$;

-- Runs at the commit for each round. Anything is left only if no router has been at work, or a deferred trigger has.
CREATE OR REPLACE FUNCTION shardwright.require_checks_made() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off AS $$
DECLARE
    work record;
BEGIN
    DELETE FROM shardwright.owed_checks WHERE ctid = NEW.ctid;
    FOR work IN
        WITH taken AS (DELETE FROM shardwright.pending_check WHERE transaction = NEW.transaction AND round = NEW.round RETURNING *)
        SELECT k, kind, terms FROM (SELECT key_id, kind, jsonb_agg(DISTINCT term) AS terms FROM taken GROUP BY 1, 2) t
        JOIN shardwright.pending_key(key_id) k ON k.id = key_id ORDER BY kind
    LOOP
        IF shardwright.check_here(work.k, work.kind, work.terms) <> '[]' THEN
            RAISE feature_not_supported USING
                MESSAGE = format('foreign key %I of %s concerns rows that may be on other nodes, and those have not been asked',
                                 (work.k).constraint_name, (work.k).child),
                HINT = 'Write through a Shardwright router, and not from a deferred trigger.';
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- The modes are the transaction's SET CONSTRAINTS commands, each {names: [[schema, name] or [name], ...], deferred}.
CREATE OR REPLACE FUNCTION shardwright.is_deferred(key shardwright.known_key, modes jsonb) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT key.is_deferrable AND coalesce((
        SELECT (mode->'deferred')::boolean FROM jsonb_array_elements(modes) WITH ORDINALITY m (mode, n)
        WHERE mode->'names' = '[]' OR EXISTS (
            SELECT FROM jsonb_array_elements(mode->'names') name, pg_class c JOIN pg_namespace s ON s.oid = relnamespace
            WHERE c.oid = key.child AND name->>-1 = key.constraint_name AND coalesce(name->>-2, nspname) = nspname)
        ORDER BY n DESC LIMIT 1), key.is_deferred)
$$;

-- A key's two tables, by their roots, each with its columns.
CREATE OR REPLACE FUNCTION shardwright.key_sites(key shardwright.known_key) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(side, jsonb_build_object(
        'table', jsonb_build_object('schema', s.nspname, 'name', c.relname),
        'columns', CASE side WHEN 'parent' THEN key.parent_columns ELSE key.child_columns END))
    FROM (VALUES ('child', key.child), ('parent', key.parent)) sides (side, relation)
    JOIN pg_class c ON c.oid = coalesce(pg_partition_root(relation), relation) JOIN pg_namespace s ON s.oid = relnamespace
$$;

-- Takes {modes, all}, and gives the next work of this round, or of all: {work: [...], more, deferred}. Actions come alone.
CREATE OR REPLACE FUNCTION shardwright.take_checks(request jsonb) RETURNS jsonb LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    me xid8 := pg_current_xact_id();
    this_round integer := shardwright.check_round();
    of_kind text COLLATE "C" := '';
    of_key oid := 0;
    key shardwright.known_key;
    room integer := 5000;
    acts boolean := false;
    deferred boolean := false;
    terms jsonb;
    work jsonb := '[]';
BEGIN
    IF (request->'all')::boolean THEN
        UPDATE shardwright.pending_check SET round = this_round WHERE transaction = me AND round >= 0 AND round <> this_round;
    END IF;
    LOOP
        SELECT kind, key_id INTO of_kind, of_key FROM shardwright.pending_check
        WHERE transaction = me AND round = this_round AND (kind, key_id) > (of_kind, of_key) ORDER BY kind, key_id LIMIT 1;
        EXIT WHEN NOT FOUND OR room = 0 OR acts AND of_kind > 'deleted';
        key := shardwright.pending_key(of_key);
        IF of_kind IN ('held', 'needed', 'orphaned', 'unique') AND shardwright.is_deferred(key, request->'modes') THEN
            deferred := true;
            CONTINUE;
        END IF;
        WITH taken AS (
            DELETE FROM shardwright.pending_check WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM shardwright.pending_check
                WHERE transaction = me AND round = this_round AND kind = of_kind AND key_id = of_key LIMIT room)) RETURNING term)
        SELECT jsonb_agg(DISTINCT term), room - count(*) INTO terms, room FROM taken;
        terms := CASE WHEN key.id IS NULL THEN '[]' ELSE shardwright.check_here(key, of_kind, terms) END;
        IF of_kind = 'stray' AND terms <> '[]' THEN
            INSERT INTO shardwright.pending_check VALUES (me, -1, of_kind, of_key, terms);
            terms := CASE WHEN NOT EXISTS (SELECT FROM shardwright.stray_mark WHERE id = of_key AND transaction = me AND tentative) THEN terms ELSE '[]' END;
        END IF;
        IF terms <> '[]' THEN
            acts := of_kind <= 'deleted';
            work := work || (shardwright.key_sites(key) || jsonb_build_object('key', shardwright.key_name(key), 'kind', upper(of_kind), 'terms', terms,
                'action', CASE of_kind WHEN 'changed' THEN key.on_update WHEN 'deleted' THEN key.on_delete ELSE 'a' END));
        END IF;
    END LOOP;
    IF deferred THEN
        PERFORM shardwright.owe_checks();
    END IF;
    IF of_kind IS NULL AND room > 0 THEN
        PERFORM set_config('shardwright.check_round', (this_round + 1)::text, true);
    END IF;
    RETURN jsonb_build_object('work', work, 'more', of_kind IS NOT NULL OR room = 0, 'deferred', deferred);
END $$;

-- Raises PostgreSQL's own error for a term that a child on this node has, and no parent.
CREATE OR REPLACE FUNCTION shardwright.refuse_term(key shardwright.known_key, term jsonb, by_parent boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    leaf oid := CASE WHEN by_parent THEN key.child ELSE coalesce((shardwright.on_table(key.child, 'SELECT ARRAY[c.tableoid::text] FROM',
        format('c WHERE %s LIMIT 1', shardwright.refers_sql(key)), ARRAY[jsonb_build_array(term)::text]))[1]::oid, key.child) END;
    child name := (SELECT relname FROM pg_class WHERE oid = leaf);
    parent name := (SELECT relname FROM pg_class WHERE oid = key.parent);
    shown text := CASE WHEN shardwright.sees_all_rows(CASE WHEN by_parent THEN key.parent ELSE leaf END) THEN format('(%s)=(%s) ',
        array_to_string(CASE WHEN by_parent THEN key.parent_columns ELSE key.child_columns END, ', '),
        array_to_string((ARRAY(SELECT jsonb_array_elements_text(term)))[:cardinality(key.types)], ', ')) END;
BEGIN
    RAISE foreign_key_violation USING
        MESSAGE = CASE WHEN by_parent
            THEN format('update or delete on table "%s" violates foreign key constraint "%s" on table "%s"', parent, key.constraint_name, child)
            ELSE format('insert or update on table "%s" violates foreign key constraint "%s"', child, key.constraint_name) END,
        DETAIL = CASE WHEN by_parent THEN format('Key %sis still referenced from table "%s".', shown, child)
                      ELSE format('Key %sis not present in table "%s".', shown, parent) END,
        SCHEMA = (SELECT nspname FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace WHERE c.oid = leaf),
        TABLE = child, CONSTRAINT = key.constraint_name;
END $$;

-- An action runs as the table's owner, and so do the AFTER triggers that it fires. PostgreSQL runs those as the client.
CREATE OR REPLACE FUNCTION shardwright.refuse_role_readers(key shardwright.known_key) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    reader record;
BEGIN
    IF (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = key.child) = coalesce(nullif(current_setting('role'), 'none'), session_user) THEN
        RETURN;
    END IF;
    WITH RECURSIVE reached (relation) AS (
        SELECT key.child
        UNION SELECT k.child FROM shardwright.known_key k JOIN reached ON k.parent = relation
              WHERE k.on_delete NOT IN ('a', 'r') OR k.on_update NOT IN ('a', 'r'))
    SELECT tgname, relation INTO reader FROM reached JOIN pg_trigger ON tgrelid = relation JOIN pg_proc p ON p.oid = tgfoid
    -- The bits stand for BEFORE, DELETE and UPDATE.
    WHERE tgtype & 2 = 0 AND tgtype & 24 <> 0 AND tgenabled <> 'D' AND NOT prosecdef AND prosrc ~* '\mcurrent_(user|role)\M' LIMIT 1;
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('foreign key %I acts on another node, where trigger %I on %s would take the table''s owner for the current user',
                             key.constraint_name, reader.tgname, reader.relation),
            HINT = 'Use session_user in the trigger, or change the referencing rows first.';
    END IF;
END $$;

-- Cascades to the children of some terms, or clears their references. Their triggers look names up in the client's path.
CREATE OR REPLACE FUNCTION shardwright.act_on_children(key shardwright.known_key, deleted boolean, terms jsonb, path text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    action "char" := CASE WHEN deleted THEN key.on_delete ELSE key.on_update END;
    changes text := (
        SELECT string_agg(format('%I = %s', name, CASE action
            WHEN 'c' THEN format('(p.shardwright_term OPERATOR(pg_catalog.->>) %s)::%s', cardinality(key.types) + n - 1, type)
            WHEN 'n' THEN 'NULL' ELSE 'DEFAULT' END), ', ')
        FROM unnest(key.child_columns, key.types) WITH ORDINALITY k (name, type, n) WHERE NOT deleted OR name = ANY (key.cleared_columns));
BEGIN
    IF action = 'd' AND (SELECT relrowsecurity AND relforcerowsecurity FROM pg_class WHERE oid = key.child) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('foreign key %I cannot set defaults on another node, since %s forces row security', key.constraint_name, key.child),
            HINT = 'Update the referencing rows first.';
    END IF;
    PERFORM shardwright.refuse_role_readers(key);
    PERFORM shardwright.on_table(key.child,
        CASE WHEN deleted AND action = 'c' THEN 'DELETE FROM' ELSE 'UPDATE' END,
        format('c %s %s WHERE %s; SELECT NULL::pg_catalog.text[]',
               CASE WHEN deleted AND action = 'c' THEN 'USING' ELSE format('SET %s FROM', changes) END, shardwright.terms_sql(key, 'p'), key.match),
        ARRAY[terms::text], path);
END $$;

-- In a transaction of its own: the places of the children of some terms that may be too new for the snapshot of another
-- transaction, but for those which that one has removed.
CREATE OR REPLACE FUNCTION shardwright.recent_children(key shardwright.known_key, terms jsonb, horizon xid8, asker xid8) RETURNS jsonb
LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
    RETURN coalesce((shardwright.on_table(key.child, $sql$SELECT ARRAY[jsonb_agg(ARRAY[c.tableoid::text, c.ctid::text])::text] FROM$sql$,
        format('c WHERE age(c.xmin) BETWEEN 0 AND age(%L::xid) AND (c.xmax = %L::xid) IS NOT TRUE AND %s', horizon::xid, asker::xid,
               shardwright.refers_sql(key)), ARRAY[terms::text]))[1], '[]')::jsonb;
EXCEPTION WHEN lock_not_available THEN
    RAISE serialization_failure USING
        MESSAGE = format('could not look for new rows of %s, which is locked', key.child), HINT = 'Run the transaction at READ COMMITTED.';
END $$;

CREATE OR REPLACE FUNCTION shardwright.require_seen(key shardwright.known_key, places jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF shardwright.on_table(key.child,
        $sql$SELECT '{}'::text[] FROM jsonb_array_elements($1[1]::jsonb) place WHERE NOT EXISTS (SELECT FROM$sql$,
        'c WHERE c.ctid = (place->>1)::tid AND c.tableoid = (place->>0)::oid OFFSET 0) LIMIT 1', ARRAY[places::text]) IS NOT NULL THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
    END IF;
END $$;

-- Before the commit: the keys of which the strays that this transaction has reported here are still strays.
CREATE OR REPLACE FUNCTION shardwright.lasting_strays() RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    result jsonb;
BEGIN
    WITH taken AS (DELETE FROM shardwright.pending_check WHERE transaction = pg_current_xact_id_if_assigned() AND round = -1 RETURNING *)
    SELECT coalesce(jsonb_agg(jsonb_build_object('key', shardwright.key_name(k), 'strays', true)), '[]') INTO result FROM shardwright.known_key k
    WHERE scope = 'group' AND EXISTS (SELECT FROM taken WHERE CASE WHEN key_id = k.id THEN shardwright.has_strays(k, term) END);
    RETURN result;
END $$;

-- The payload and the result are JSON objects in base 64. The request's "key" is as key_name() gives it.
CREATE OR REPLACE FUNCTION shardwright.serve_foreign_keys(payload text, path text DEFAULT 'pg_catalog, pg_temp') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    request jsonb := convert_from(decode(payload, 'base64'), 'UTF8');
    key shardwright.known_key := CASE WHEN request ? 'key' THEN shardwright.named_key(request->'key') END;
    terms jsonb := request->'terms';
    result jsonb := '{}';
BEGIN
    PERFORM shardwright.require_current_keys();
    CASE (CASE WHEN request ? 'key' AND key.id IS NULL THEN 'unknown' ELSE request->>'do' END)
    WHEN 'unknown' THEN
        result := jsonb_build_object('terms', CASE WHEN request->>'do' = 'lock' THEN terms END);
    WHEN 'take' THEN
        result := shardwright.take_checks(request);
    WHEN 'lock' THEN
        IF (request->'again')::boolean THEN
            PERFORM shardwright.await_prepared();
        END IF;
        result := jsonb_build_object('terms', shardwright.check_here(key, 'needed', terms));
    WHEN 'children' THEN
        result := jsonb_build_object('terms', shardwright.match_terms(key, false, terms, true));
    WHEN 'refuse' THEN
        PERFORM shardwright.refuse_term(key, terms->0, (request->'byParent')::boolean);
    WHEN 'act' THEN
        -- No statement trigger is to fire for nothing.
        IF shardwright.on_table(key.child, $sql$SELECT '{}'::text[] FROM$sql$, format('c WHERE %s LIMIT 1', shardwright.refers_sql(key)),
                                ARRAY[terms::text]) IS NOT NULL THEN
            PERFORM shardwright.act_on_children(key, (request->'deleted')::boolean, terms, path);
        END IF;
    WHEN 'snapshot' THEN
        result := jsonb_build_object('terms', jsonb_build_array(
            ARRAY[pg_snapshot_xmin(pg_current_snapshot()), pg_current_xact_id_if_assigned()]::text[]));
    WHEN 'recent' THEN
        result := jsonb_build_object('terms', shardwright.recent_children(key, terms, (request#>>'{snapshot,0}')::xid8, (request#>>'{snapshot,1}')::xid8));
    WHEN 'seen' THEN
        PERFORM shardwright.require_seen(key, terms);
    WHEN 'mark' THEN
        INSERT INTO shardwright.stray_mark VALUES (key.id, key.child, true) ON CONFLICT DO NOTHING;
    WHEN 'recheck' THEN
        result := jsonb_build_object('verdicts', shardwright.lasting_strays());
    WHEN 'read' THEN
        result := jsonb_build_object('verdicts', shardwright.read_new_keys());
    WHEN 'judge' THEN
        IF (request->'final')::boolean THEN
            DELETE FROM shardwright.stray_mark WHERE transaction = pg_current_xact_id() AND tentative;
        END IF;
        IF (request->'newVersion')::boolean THEN
            UPDATE shardwright.version SET number = number + 1;
        END IF;
        PERFORM shardwright.set_link(shardwright.named_key(v->'key'), (v->'strays')::boolean) FROM jsonb_array_elements(request->'verdicts') v;
    ELSE
        result := shardwright.serve_lending(request);
    END CASE;
    RETURN encode(convert_to(result::text, 'UTF8'), 'base64');
END $$;

-- What a router calls on a client's connection. See take.sql for the signature. The settings stay the client's, as its
-- triggers may run.
CREATE OR REPLACE FUNCTION shardwright.call_for_foreign_keys(payload text, signature text, path text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    RETURN shardwright.serve_foreign_keys(payload, path);
END $$;

CREATE OR REPLACE FUNCTION shardwright.call_for_foreign_keys(payload text, signature text) RETURNS text LANGUAGE sql
RETURN shardwright.call_for_foreign_keys(payload, signature, pg_catalog.current_setting('search_path'));

REVOKE ALL ON FUNCTION shardwright.match_terms, shardwright.require_unique, shardwright.check_here, shardwright.require_checks_made, shardwright.take_checks,
    shardwright.refuse_term, shardwright.refuse_role_readers, shardwright.act_on_children, shardwright.recent_children, shardwright.require_seen,
    shardwright.lasting_strays, shardwright.serve_foreign_keys FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.call_for_foreign_keys(text, text), shardwright.call_for_foreign_keys(text, text, text) TO PUBLIC;
