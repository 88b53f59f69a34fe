-- Keeps unique across nodes the keys that have a generated id and no global index, called id keys. IdCheck is the
-- router's half, and explains the design.

-- Derived from the schema by refresh_keys(). The name is the same on every node. The token is this node's own, and a key
-- that is dropped and made again gets another.
CREATE TABLE IF NOT EXISTS shardwright.id_key (
    name text COLLATE "C" PRIMARY KEY,
    token bigint NOT NULL DEFAULT ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::bigint,
    relation regclass NOT NULL,
    constraint_name text NOT NULL,
    -- The id comes first. If nodes cannot compare the whole key, it is the only one, and the key is not exact.
    columns text[] NOT NULL,
    exact boolean NOT NULL,
    -- NULL unless the default draws from it in such a way that no value comes twice.
    sequence regclass,
    random boolean NOT NULL,
    -- Compares row p with the JSON array e.terms.
    match text NOT NULL
);

-- The ids that a row may have although the sequence is free to give them. Until it is complete, that is every id.
-- Only the router's own connections write it, so that no client's rollback takes anything away.
CREATE TABLE IF NOT EXISTS shardwright.suspect_id (token bigint PRIMARY KEY, ids nummultirange NOT NULL, complete boolean NOT NULL);
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.suspect_change;

-- Never holds a row. A row that is inserted and deleted blocks an equal one until its transaction ends, which makes it a
-- lock that takes no place in the lock table.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.id_lock (token bigint, id text COLLATE "C", PRIMARY KEY (token, id));

REVOKE ALL ON shardwright.id_key, shardwright.suspect_id, shardwright.suspect_change, shardwright.id_lock FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.wanted_id_keys() RETURNS SETOF shardwright.id_key LANGUAGE sql STABLE AS $$
    WITH element AS (
        SELECT i.indexrelid, i.indrelid, x.relname, k.place, a.attname::text,
               i.indimmediate AND i.indpred IS NULL AND NOT i.indnullsnotdistinct AND k.attnum > 0
                   AND k.collation_oid = a.attcollation
                   -- Reading any other type could run a domain's check, which is a user's code.
                   AND (t.oid < 16384 OR t.typtype IN ('b', 'e') AND t.typelem = 0) AS comparable,
               t.oid AS type, shardwright.operator_sql(o.amopopr) AS equals, source.*
        FROM shardwright.sharded_part p LEFT JOIN shardwright.member m ON m.relation = p.root
        JOIN pg_index i ON i.indrelid = p.relation AND i.indisunique AND i.indisready
        JOIN pg_class x ON x.oid = i.indexrelid AND NOT x.relispartition
        CROSS JOIN unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[]) WITH ORDINALITY k (attnum, class, collation_oid, place)
        JOIN pg_opclass c ON c.oid = k.class
        JOIN pg_amop o ON (o.amopfamily, o.amoplefttype, o.amoprighttype, o.amopstrategy) = (c.opcfamily, c.opcintype, c.opcintype, 3)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, k.attnum)
        LEFT JOIN pg_type t ON t.oid = shardwright.base_type(a.atttypid)
        LEFT JOIN LATERAL shardwright.id_source(p.root, a.attname) source ON true
        WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.relation AND attname = ANY (coalesce(m.link_columns, p.key_columns)::name[])
                                                 AND attnum <> ALL ((i.indkey::int2[])[0:i.indnkeyatts - 1]))
          AND NOT EXISTS (SELECT FROM shardwright.global_index g
                          WHERE g.relation = p.root AND g.ready AND (g.definition::json #>> '{options,unique}')::boolean
                            AND g.definition::json #>> '{source,localIndex}' = x.relname)),
    whole AS (
        SELECT *, bool_and(comparable IS TRUE) OVER its AS exact, min(place) FILTER (WHERE generated) OVER its AS id_place
        FROM element WINDOW its AS (PARTITION BY indexrelid)),
    compared AS (
        SELECT *, row_number() OVER (PARTITION BY indexrelid ORDER BY place <> id_place, place) - 1 AS n
        FROM whole WHERE place = id_place OR exact AND id_place IS NOT NULL),
    key AS (
        SELECT indrelid::regclass AS relation, relname::text, array_agg(attname ORDER BY n) AS columns, exact,
               (min(sequence::oid) FILTER (WHERE n = 0))::regclass AS sequence, bool_or(random AND n = 0) AS random,
               string_agg(format('p.%1$I::%2$s %3$s (e.terms->>%4$s)::%2$s', attname, format_type(type, -1), equals, n), ' AND ' ORDER BY n) AS match
        FROM compared GROUP BY indrelid, relname, exact)
    SELECT 'id_' || left(md5(format('%s', key.*)), 16), 0::bigint, key.* FROM key
$$;

-- As JSON in base 64. Any role may ask.
CREATE OR REPLACE FUNCTION shardwright.id_key_names() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT encode(convert_to(coalesce(json_agg(constraint_name ORDER BY name), '[]')::text, 'UTF8'), 'base64') FROM shardwright.id_key
$$;

CREATE OR REPLACE FUNCTION shardwright.lock_ids(of_token bigint, ids text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    places tid[];
BEGIN
    WITH locked AS (
        INSERT INTO shardwright.id_lock SELECT DISTINCT of_token, id FROM unnest(ids) id WHERE id IS NOT NULL ORDER BY id RETURNING ctid)
    SELECT array_agg(ctid) INTO places FROM locked;
    DELETE FROM shardwright.id_lock WHERE ctid = ANY (places);
END $$;

-- For rows whose shard key has changed, as they arrive. A check that had passed this node would miss them on both.
CREATE OR REPLACE FUNCTION shardwright.lock_moved_ids(target regclass, moved text[]) RETURNS void LANGUAGE sql AS $$
    SELECT shardwright.lock_ids(token, shardwright.as_owner(target, format(
        'SELECT array_agg(shardwright.value_text((moved::%s).%I)) FROM unnest($1) moved', target, columns[1]), moved, NULL))
    FROM shardwright.id_key WHERE relation IN (SELECT target UNION SELECT relid FROM pg_partition_ancestors(target))
$$;

-- From here to the end of the transaction, the node trusts no sequence. See may_be_reset().
CREATE OR REPLACE FUNCTION shardwright.distrust_sequences() RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(1398231660, slot) FROM generate_series(0, 7) slot
$$;

-- Two sessions that ask at the same instant can take each other for one that resets, which only costs a check.
CREATE OR REPLACE FUNCTION shardwright.may_be_reset() RETURNS boolean LANGUAGE sql AS $$
    SELECT NOT (pg_try_advisory_lock(1398231660, pg_backend_pid() % 8) AND pg_advisory_unlock(1398231660, pg_backend_pid() % 8))
$$;

-- Locks an id that the sequence gave, and says whether no other node can have it. A suspect id is not locked here, as the
-- check will lock it on all nodes in their order. One that becomes suspect later has its check wait for this lock.
CREATE OR REPLACE FUNCTION shardwright.accept_generated(of_token bigint, value numeric) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    place tid;
BEGIN
    PERFORM FROM shardwright.suspect_id WHERE token = of_token AND complete AND NOT ids @> value;
    IF NOT FOUND OR shardwright.may_be_reset() THEN
        RETURN false;
    END IF;
    INSERT INTO shardwright.id_lock VALUES (of_token, value::text) RETURNING ctid INTO place;
    DELETE FROM shardwright.id_lock WHERE ctid = place;
    PERFORM FROM shardwright.suspect_id WHERE token = of_token AND NOT ids @> value;
    RETURN FOUND AND shardwright.sees_changes('shardwright.suspect_change');
END $$;

-- The part of a table's trigger that leaves the ids to check among the transaction's pending entries.
CREATE OR REPLACE FUNCTION shardwright.id_key_code(key shardwright.id_key) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format($code$
        IF TG_OP = 'INSERT' THEN
            due := (current_setting('shardwright.ids_given', true) = 'on') IS TRUE;
            %2$s
        ELSE
            due := TG_OP = 'UPDATE' AND NOT record_image_eq(%3$s, %4$s);
        END IF;
        IF due AND NEW.%1$I IS NOT NULL THEN
            INSERT INTO shardwright.pending_entry VALUES (pg_current_xact_id(), %5$L, 1, %6$s, '');
            PERFORM shardwright.owe_entries();
        END IF;$code$,
        key.columns[1],
        CASE WHEN key.random THEN '' WHEN key.sequence IS NULL THEN 'due := true;'
             ELSE format('due := due OR NOT shardwright.accept_generated(%s, NEW.%I);', key.token, key.columns[1]) END,
        shardwright.row_sql('OLD', key.columns), shardwright.row_sql('NEW', key.columns), key.name,
        shardwright.texts_sql('NEW', key.columns))
$$;

-- Does the trigger's work for some rows of a table that were inserted while triggers were silent.
CREATE OR REPLACE FUNCTION shardwright.note_ids(root regclass, condition text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    key shardwright.id_key;
BEGIN
    FOR key IN SELECT * FROM shardwright.id_key WHERE coalesce(pg_partition_root(relation), relation) = root LOOP
        INSERT INTO shardwright.pending_entry SELECT pg_current_xact_id(), key.name, 1, terms, ''
        FROM shardwright.rows_as_owner(key.relation || ARRAY(SELECT parent FROM shardwright.ancestry(root)),
                                       format('SELECT %s FROM (SELECT * FROM ', shardwright.texts_sql('t', key.columns)),
                                       key.relation::text, ') t', NULL, false, condition) terms WHERE terms[1] IS NOT NULL;
        PERFORM shardwright.owe_entries();
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shardwright.id_range(id numeric) RETURNS numrange LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT numrange(id, id + 1)
$$;

-- The positions of those of some values that a row p has.
CREATE OR REPLACE FUNCTION shardwright.find_ids(key shardwright.id_key, terms jsonb, rest text) RETURNS text[] LANGUAGE sql AS $$
    SELECT shardwright.ask(ARRAY[key.relation],
        'SELECT ARRAY(SELECT (e.n - 1)::text FROM jsonb_array_elements($1[1]::jsonb) WITH ORDINALITY e (terms, n) WHERE EXISTS (SELECT FROM ',
        format('WHERE %s %s))', key.match, rest), ARRAY[terms::text])
$$;

-- Takes {key, terms: [[...], ...], recorded}. Unless the ids are suspect here, answers {unrecorded: {token, ids, complete}}.
-- Otherwise locks them, and answers {found: [...]} with the positions of those that a row has.
CREATE OR REPLACE FUNCTION shardwright.check_ids(request jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    key shardwright.id_key;
    known shardwright.suspect_id;
    wanted nummultirange;
BEGIN
    SELECT * INTO key FROM shardwright.id_key WHERE name = request->>'key';
    IF NOT FOUND AND NOT shardwright.is_read_committed() THEN
        RAISE serialization_failure USING
            MESSAGE = 'a primary key changed after this transaction took its snapshot', HINT = 'Run the transaction again.';
    ELSIF NOT FOUND THEN
        -- The table is being sharded, and no row can have come here yet.
        RETURN '{"found": []}';
    END IF;
    IF key.sequence IS NOT NULL AND NOT (request->'recorded')::boolean THEN
        SELECT range_agg(shardwright.id_range((terms->>0)::numeric)) INTO wanted FROM jsonb_array_elements(request->'terms') terms;
        SELECT * INTO known FROM shardwright.suspect_id WHERE token = key.token;
        IF (known.complete AND known.ids @> wanted) IS NOT TRUE THEN
            RETURN json_build_object('unrecorded', json_build_object('token', key.token, 'ids', wanted, 'complete', known.complete IS TRUE));
        END IF;
    END IF;
    PERFORM shardwright.lock_ids(key.token, ARRAY(SELECT terms->>0 FROM jsonb_array_elements(request->'terms') terms));
    -- The row lock waits for a transaction that is deleting the row, as an insert on one server does.
    RETURN json_build_object('found', shardwright.find_ids(key, request->'terms', 'FOR KEY SHARE'));
END $$;

-- The positions of the ids that a row has which was committed too late for a snapshot with this xmin. A row that is
-- locked may have been deleted by the snapshot's own transaction, and is listed only as doubtful.
CREATE OR REPLACE FUNCTION shardwright.newer_ids(request jsonb) RETURNS json LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
DECLARE
    key shardwright.id_key;
BEGIN
    SELECT * INTO STRICT key FROM shardwright.id_key WHERE name = request->>'key';
    RETURN (SELECT json_object_agg(field, shardwright.find_ids(key, request->'terms', format(
                       'AND age(shardwright_xmin) BETWEEN 0 AND age(%L::xid8::xid) %s', request->>'horizon', locking)))
            FROM (VALUES ('doubtful', ''), ('found', 'FOR KEY SHARE SKIP LOCKED')) way (field, locking));
EXCEPTION WHEN no_data_found OR lock_not_available THEN
    -- The asking transaction has altered the table, and so keeps all other writers off it.
    RETURN '{"found": []}';
END $$;

-- Takes {key, terms: [...]}, and raises PostgreSQL's own error.
CREATE OR REPLACE FUNCTION shardwright.refuse_id(request jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    key record;
BEGIN
    SELECT k.*, c.relname, n.nspname INTO STRICT key
    FROM shardwright.id_key k JOIN pg_class c ON c.oid = k.relation JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE k.name = request->>'key';
    IF NOT key.exact THEN
        RAISE feature_not_supported USING
            MESSAGE = format('a row of %s on another node has the same %I, and %I cannot be checked across nodes for such rows',
                             key.relation, key.columns[1], key.constraint_name),
            HINT = 'Give the row another id, or add the shard key''s columns to the unique key.';
    END IF;
    RAISE unique_violation USING
        MESSAGE = format('duplicate key value violates unique constraint "%s"', key.constraint_name),
        DETAIL = CASE WHEN shardwright.sees_all_rows(key.relation) THEN (
                     SELECT format('Key (%s)=(%s) already exists.', string_agg(quote_ident(c.name), ', ' ORDER BY a.attnum),
                                   string_agg(request->'terms'->>(c.n::int - 1), ', ' ORDER BY a.attnum))
                     FROM unnest(key.columns) WITH ORDINALITY c (name, n), pg_attribute a
                     WHERE a.attname = c.name AND a.attrelid = to_regclass(format('%I.%I', key.nspname, key.constraint_name)))
                 ELSE 'The key already exists.' END,
        SCHEMA = key.nspname, TABLE = key.relname, CONSTRAINT = key.constraint_name;
END $$;

-- On the home node: for one key or all, the ids that its sequence has passed. The block is left by an error, which lets
-- go of its locks.
CREATE OR REPLACE FUNCTION shardwright.passed_ids(only_key text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    key record;
    passed nummultirange;
    result jsonb := '{}';
BEGIN
    FOR key IN SELECT name, sequence, seqincrement > 0 AS ascends FROM shardwright.id_key JOIN pg_sequence ON seqrelid = sequence
               WHERE name = coalesce(only_key, name) LOOP
        EXECUTE format('SELECT nummultirange(CASE WHEN $1 THEN numrange(NULL, last_value::numeric + is_called::int)
                                                  ELSE numrange(last_value::numeric + (NOT is_called)::int, NULL) END) FROM %s', key.sequence)
        INTO passed USING key.ascends;
        result := result || jsonb_build_object(key.name, passed);
    END LOOP;
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
    RETURN result;
END $$;

-- The ids that this node's rows have or point at as children, as far as the sequence has not passed them.
-- NULL if they cannot be read now.
CREATE OR REPLACE FUNCTION shardwright.ids_ahead(of_key text, passed nummultirange) RETURNS nummultirange
LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
DECLARE
    key shardwright.id_key;
    nearest numeric[];
    last numeric;
BEGIN
    SELECT * INTO STRICT key FROM shardwright.id_key WHERE name = of_key;
    nearest := shardwright.ask(ARRAY[key.relation], format('SELECT ARRAY(SELECT p.%I::numeric::text FROM ', key.columns[1]), format(
        'WHERE p.%1$I %2$s ORDER BY p.%1$I LIMIT 1000)', key.columns[1], coalesce('> ' || upper(passed) - 1, 'IS NOT NULL')), NULL);
    last := (shardwright.ask(ARRAY[key.relation], format('SELECT ARRAY[max(p.%I)::numeric::text] FROM ', key.columns[1]), '', NULL))[1];
    RETURN coalesce((SELECT range_agg(shardwright.id_range(id)) + nummultirange(numrange(max(id), greatest(max(id), last) + 1))
                     FROM unnest(nearest) id), '{}')
           + shardwright.references_ahead(key.relation, key.columns, upper(passed) - 1);
EXCEPTION WHEN no_data_found OR lock_not_available THEN
    RETURN NULL;
END $$;

-- Adds suspect ids. Beyond the first hundred ranges, the gaps between them become suspect too.
CREATE OR REPLACE FUNCTION shardwright.add_suspects(of_token bigint, more nummultirange, completes boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF of_token IS NULL
       OR EXISTS (SELECT FROM shardwright.suspect_id WHERE token = of_token AND ids @> more AND complete >= completes) THEN
        RETURN;
    END IF;
    PERFORM shardwright.begin_commit(), shardwright.announce_change('shardwright.suspect_change');
    INSERT INTO shardwright.suspect_id AS s VALUES (of_token, '{}', false) ON CONFLICT DO NOTHING;
    UPDATE shardwright.suspect_id SET complete = complete OR completes, ids = (
        SELECT coalesce(range_agg(piece) FILTER (WHERE n <= 100), '{}')
               + coalesce(multirange(range_merge(range_agg(piece) FILTER (WHERE n > 100))), '{}')
        FROM unnest(ids + more) WITH ORDINALITY p (piece, n))
    WHERE token = of_token;
END $$;

-- What a router calls on a client's connection. See take.sql for the signature.
CREATE OR REPLACE FUNCTION shardwright.call_for_keys(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    RETURN shardwright.serve_keys(payload);
END $$;

-- The payload and the result are JSON objects in base 64.
CREATE OR REPLACE FUNCTION shardwright.serve_keys(payload text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off SET enable_seqscan = off
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET lc_monetary = 'C' SET array_nulls = on AS $$
DECLARE
    request jsonb := convert_from(decode(payload, 'base64'), 'UTF8');
    result json := '{}';
BEGIN
    CASE request->>'do'
    WHEN 'check' THEN
        result := shardwright.check_ids(request)::jsonb || jsonb_build_object('horizon',
            CASE WHEN NOT shardwright.is_read_committed() THEN pg_snapshot_xmin(pg_current_snapshot())::text END);
    WHEN 'newer' THEN
        result := shardwright.newer_ids(request);
    WHEN 'refuse' THEN
        result := shardwright.refuse_id(request);
    WHEN 'distrust' THEN
        PERFORM shardwright.distrust_sequences();
    WHEN 'passed' THEN
        result := json_build_object('ids', shardwright.passed_ids(request->>'key'));
    WHEN 'ahead' THEN
        result := json_build_object('ids', json_strip_nulls(json_build_object(
            request->>'key', shardwright.ids_ahead(request->>'key', (request->>'passed')::nummultirange))));
    WHEN 'suspect' THEN
        -- A key that the client's transaction has just made is known here only by its token.
        PERFORM shardwright.add_suspects(
            coalesce((request->>'token')::bigint, (SELECT token FROM shardwright.id_key WHERE name = s.key)),
            coalesce((SELECT range_agg(piece) FROM jsonb_array_elements_text(s.value) part, unnest(part::nummultirange) piece), '{}'),
            (request->'completes')::boolean)
        FROM (SELECT * FROM jsonb_each(request->'ids') ORDER BY key) s;
    END CASE;
    RETURN encode(convert_to(result::text, 'UTF8'), 'base64');
END $$;

REVOKE ALL ON FUNCTION shardwright.wanted_id_keys, shardwright.lock_ids, shardwright.lock_moved_ids,
    shardwright.distrust_sequences,
    shardwright.accept_generated, shardwright.note_ids, shardwright.find_ids,
    shardwright.check_ids, shardwright.newer_ids, shardwright.refuse_id,
    shardwright.passed_ids, shardwright.ids_ahead, shardwright.add_suspects, shardwright.serve_keys FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.id_key_names, shardwright.call_for_keys TO PUBLIC;
