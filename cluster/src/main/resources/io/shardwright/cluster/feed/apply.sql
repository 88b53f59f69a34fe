-- How a node applies the changes that a router brings it.
--
-- Changes to reference tables are collected until the last has come, and then written by one statement. Foreign keys
-- fire at its end, when the copies already equal the home node: between reference tables they find nothing left to do,
-- and on sharded tables they check and cascade as on one server. The users' triggers on a copy are disabled.

-- The columns that a statement can write, in order.
CREATE OR REPLACE VIEW shardwright.written_column AS
SELECT attrelid AS relation, attnum AS position, quote_ident(attname) AS name, attidentity = 'a' AS fixed
FROM pg_catalog.pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attgenerated = '';

CREATE OR REPLACE FUNCTION shardwright.operator_sql(operator oid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = operator
$$;

-- What follows the table in an INSERT of the whole rows that are in column "new" of a subquery. It fails if it would change
-- a generated value.
CREATE OR REPLACE FUNCTION shardwright.insert_sql(target oid, source text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('%s OVERRIDING SYSTEM VALUE SELECT %s FROM %s AS c WHERE (SELECT %s FROM (SELECT (c.new).*) given)',
                  '(' || string_agg(name, ', ' ORDER BY position) || ')',
                  string_agg('(c.new).' || name, ', ' ORDER BY position), source, shardwright.keeps_values_sql(target))
    FROM shardwright.written_column WHERE relation = target
$$;

-- Matches a table's row t with c.old by the primary key. NULL if there is none that holds at all times.
CREATE OR REPLACE FUNCTION shardwright.key_match_sql(target oid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('t.%1$I %2$s (c.old).%1$I', a.attname, shardwright.operator_sql(o.amopopr)), ' AND ')
    FROM pg_index i
    CROSS JOIN unnest(i.indkey::int2[], i.indclass::oid[]) AS k (attnum, class)
    JOIN pg_attribute a ON a.attrelid = target AND a.attnum = k.attnum
    JOIN pg_opclass c ON c.oid = k.class
    JOIN pg_amop o ON (o.amopfamily, o.amoplefttype, o.amoprighttype, o.amopstrategy) = (c.opcfamily, c.opcintype, c.opcintype, 3)
    WHERE i.indrelid = target AND i.indisprimary AND i.indimmediate
$$;

-- The WITH queries that change one table, from the old and new rows at some positions of $1 and $2. They end in
-- done<n>, which counts the rows written, and by doing so runs the deletes, the updates and the inserts in order.
CREATE OR REPLACE FUNCTION shardwright.change_sql(target oid, n integer, first bigint, last bigint) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    key_match text := shardwright.key_match_sql(target);
    located text := format('SELECT * FROM change%s', n);
BEGIN
    IF key_match IS NULL THEN
        -- Of rows that are equal in every column, the k-th change takes the k-th.
        key_match := 't.ctid = c.place';
        located := format(
            $query$
            SELECT c.*, t.place
            FROM (SELECT *, row_number() OVER (PARTITION BY old_row) AS k FROM change%1$s WHERE old_row IS NOT NULL) c
            JOIN (SELECT place, old_row, row_number() OVER (PARTITION BY old_row) AS k
                  FROM (SELECT t.ctid AS place, format('%%s', t.*) AS old_row FROM ONLY %2$s AS t) t
                  WHERE old_row IN (SELECT old_row FROM change%1$s)) t USING (old_row, k)
            $query$, n, target::regclass);
    END IF;
    RETURN format(
        $query$
        change%1$s AS MATERIALIZED (
            SELECT old_row, new_row, old_row::%2$s AS old, new_row::%2$s AS new
            FROM unnest($1[%3$s:%4$s], $2[%3$s:%4$s]) AS c (old_row, new_row)),
        located%1$s AS (%5$s),
        deleted%1$s AS (
            DELETE FROM ONLY %2$s AS t USING located%1$s c WHERE c.new_row IS NULL AND %6$s RETURNING 1),
        %7$s,
        inserted%1$s AS (INSERT INTO %2$s %8$s RETURNING 1),
        done%1$s AS (
            SELECT (SELECT count(*) FROM deleted%1$s) + (SELECT count(*) FROM updated%1$s) + (SELECT count(*) FROM inserted%1$s) AS rows)
        $query$,
        n, target::regclass, first, last, located, key_match,
        shardwright.updates_sql(target, n, key_match),
        shardwright.insert_sql(target, format('(SELECT * FROM change%s WHERE old_row IS NULL)', n)));
END $$;

-- A search path for the triggers that a cascade from a copy can fire, which often name tables without a schema. The client's
-- own would let it put its functions in the place of those that the owner's statement calls.
CREATE OR REPLACE FUNCTION shardwright.cascade_path() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN concat_ws(', ', 'pg_catalog', (
        SELECT string_agg(DISTINCT relnamespace::regnamespace::text, ', ') || ', public'
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
        WHERE NOT tgisinternal AND tgenabled <> 'D' AND pronamespace <> 'shardwright'::regnamespace
          AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = tgrelid AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')))),
        'pg_temp');
END $$;

-- Writes the net effect of the collected changes at some positions: one statement for the tables of each owner. Triggers
-- nest, so changes are not always recorded in the order they were made; a row's versions are chained by their places.
CREATE OR REPLACE FUNCTION shardwright.write_changes(first bigint, last bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    work record;
    path text := shardwright.cascade_path();
    written bigint;
BEGIN
    -- Planned anew each time, since a plan made for a few changes would take quadratic time for many.
    FOR work IN EXECUTE $query$
        WITH RECURSIVE change AS MATERIALIZED (
            SELECT * FROM shardwright.incoming_change WHERE transaction = $1 AND position BETWEEN $2 AND $3 AND kind = 'row'),
        version AS (
            SELECT position AS origin, position, relation, old_row, new_place, new_row, 0 AS depth
            FROM (SELECT change.*, count(*) OVER (PARTITION BY relation, e.place) AS mentions, e.is_old
                  FROM change, LATERAL (VALUES (old_place, true), (new_place, false)) AS e (place, is_old)) ends
            WHERE is_old AND (old_place IS NULL OR mentions = 1)
            UNION ALL
            SELECT v.origin, next.position, v.relation, v.old_row, next.new_place, next.new_row, v.depth + 1
            FROM version v, LATERAL (
                SELECT * FROM shardwright.incoming_change c
                WHERE c.old_place = v.new_place AND c.relation = v.relation AND $2 < $3 LIMIT 1) next),
        net AS (
            SELECT v.*, c.relowner AS owner, row_number() OVER (PARTITION BY c.relowner ORDER BY v.relation, v.position) AS index
            FROM (SELECT DISTINCT ON (origin) * FROM version ORDER BY origin, depth DESC) v JOIN pg_class c ON c.oid = v.relation
            WHERE v.old_row IS NOT NULL OR v.new_row IS NOT NULL),
        per_table AS (
            SELECT owner, relation, min(index) AS low, max(index) AS high, row_number() OVER ()::integer AS n
            FROM net GROUP BY owner, relation)
        SELECT rows.*, tables.*
        FROM (SELECT owner, min(origin) AS origin, count(*) AS expected, array_agg(old_row ORDER BY index) AS old_rows,
                     array_agg(new_row ORDER BY index) AS new_rows
              FROM net GROUP BY owner) rows,
             LATERAL (SELECT min(relation) AS relation, string_agg(relation::regclass::text, ', ') AS names,
                             bool_and(shardwright.key_match_sql(relation) IS NOT NULL) AS by_key,
                             format('WITH %s SELECT ARRAY[(%s)::text]',
                                    string_agg(shardwright.change_sql(relation, n, low, high), ', '),
                                    string_agg(format('(SELECT rows FROM done%s)', n), ' + ')) AS query
                      FROM per_table WHERE per_table.owner = rows.owner) tables
        ORDER BY rows.origin
        $query$ USING pg_current_xact_id(), first, last
    LOOP
        -- Triggers get the client's way with times, unless rows must be found by their text.
        IF work.by_key AND path <> 'pg_catalog, pg_temp' THEN
            PERFORM set_config(name, coalesce(nullif(current_setting('shardwright.client_' || name, true), ''), current_setting(name)), true)
            FROM unnest(ARRAY['timezone', 'datestyle']) name;
        END IF;
        SELECT result[1] INTO written FROM shardwright.call_runner(work.owner, work.query, work.old_rows, work.new_rows, false, path) result;
        PERFORM set_config('timezone', 'UTC', true), set_config('datestyle', 'ISO, YMD', true);
        IF written <> work.expected THEN
            RAISE no_data_found USING MESSAGE = work.names;
        END IF;
    END LOOP;
END $$;

-- A transaction commits on the home node first, so the one before this may still be prepared here, its rows unseen.
CREATE OR REPLACE FUNCTION shardwright.await_prepared() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    earlier text[] := ARRAY(SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND gid LIKE 'shardwright%');
    deadline timestamptz := clock_timestamp() + interval '15 seconds';
BEGIN
    WHILE clock_timestamp() < deadline AND EXISTS (SELECT FROM pg_prepared_xacts WHERE gid = ANY (earlier)) LOOP
        PERFORM pg_sleep(0.002);
    END LOOP;
END $$;

-- Whether a row was updated and then changed again, under a foreign key that would act otherwise on the net effect. An
-- update and a delete are not one delete if the update sets the referencing rows to NULL, and the delete removes them.
CREATE OR REPLACE FUNCTION shardwright.steps_matter() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE $query$
        SELECT EXISTS (
            SELECT FROM shardwright.incoming_change earlier,
                 LATERAL (SELECT new_place IS NULL AS deleted FROM shardwright.incoming_change c
                          WHERE c.old_place = earlier.new_place AND c.relation = earlier.relation LIMIT 1) later
            WHERE earlier.old_place IS NOT NULL
              AND (earlier.relation IN (SELECT confrelid FROM pg_constraint WHERE confupdtype IN ('n', 'd'))
                   OR later.deleted AND earlier.relation IN (
                       SELECT confrelid FROM pg_constraint WHERE confupdtype <> 'c' AND confdeltype IN ('c', 'n', 'd'))))
        $query$ INTO result;
    RETURN result;
END $$;

CREATE OR REPLACE FUNCTION shardwright.write_copies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    me xid8 := pg_current_xact_id();
    change record;
    one_by_one boolean := shardwright.steps_matter();
    waited boolean := false;
BEGIN
    FOR change IN SELECT relation FROM shardwright.incoming_change WHERE transaction = me AND kind = 'truncate' LOOP
        -- Not TRUNCATE, which the router has usually run here already, and which foreign keys forbid for one table alone.
        PERFORM shardwright.await_prepared();
        PERFORM shardwright.quietly_as_owner(change.relation, format(
            'WITH gone AS (DELETE FROM ONLY %s) SELECT NULL::text[]', change.relation::regclass), NULL);
    END LOOP;
    LOOP
        BEGIN
            IF one_by_one THEN
                FOR change IN SELECT position FROM shardwright.incoming_change WHERE transaction = me ORDER BY position LOOP
                    PERFORM shardwright.write_changes(change.position, change.position);
                END LOOP;
            ELSE
                PERFORM shardwright.write_changes(0, 9223372036854775807);
            END IF;
            EXIT;
        EXCEPTION
        WHEN unique_violation OR exclusion_violation THEN
            -- Values that rows pass among themselves are unique only in the order that the home node took.
            IF one_by_one THEN
                RAISE;
            END IF;
            one_by_one := true;
        WHEN no_data_found OR foreign_key_violation THEN
            IF waited AND SQLSTATE = '23503' THEN
                RAISE;
            ELSIF waited THEN
                RAISE feature_not_supported USING
                    MESSAGE = format('this node''s copy of %s has no row for a change made on the home node', SQLERRM),
                    HINT = 'A GENERATED ALWAYS identity of a reference table cannot be updated. Otherwise, run shardwright verify.';
            END IF;
            PERFORM shardwright.await_prepared();
            waited := true;
        END;
    END LOOP;
    DELETE FROM shardwright.incoming_change WHERE transaction = me;
    DELETE FROM shardwright.open_feed WHERE transaction = me AND incoming;
END $$;

-- Inserts rows that come from another node. Their triggers have fired there, and silencing those silences foreign keys
-- too, so those are checked anew. The router has locked a child row's parent here, if there is one.
CREATE OR REPLACE FUNCTION shardwright.insert_moved(target regclass, moved text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    member shardwright.member;
    arrived text[];
BEGIN
    SELECT * INTO STRICT member FROM shardwright.member
    WHERE relation = coalesce(pg_partition_root(target), target) AND group_name IS NOT NULL;
    arrived := shardwright.quietly_on_table(target, 'WITH arrived AS (INSERT INTO', format(
        '%s RETURNING ctid AS place, %s AS owned) SELECT ARRAY[bool_and(owned)::text, array_agg(place)::text] FROM arrived',
        shardwright.insert_sql(target, format('(SELECT moved::%s AS new FROM unnest($1) moved OFFSET 0)', target)),
        CASE WHEN member.parent IS NOT NULL THEN 'true' ELSE format('%s(%s)', shardwright.ownership_test(member.group_name),
            (SELECT string_agg(quote_ident(name), ', ') FROM unnest(member.key_columns) name)) END), moved);
    IF arrived[1] <> 'true' THEN
        RAISE serialization_failure USING MESSAGE = format('the shard map of %s changed while a row moved', member.relation);
    END IF;
    PERFORM shardwright.lock_moved_ids(target, moved);
    PERFORM shardwright.check_arrivals(target, arrived[2]::tid[]);
END $$;

-- A changed table of which this node has no copy, if there is one.
CREATE OR REPLACE FUNCTION shardwright.missing_copy(changes jsonb) RETURNS regclass LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT name::regclass FROM (SELECT DISTINCT c->>1 AS name FROM jsonb_array_elements(changes) c) changed
            WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = name::regclass AND tgname = 'shardwright_copy') LIMIT 1);
END $$;

-- Whether this node takes these changes. A node that has just joined does not, since its copies will be made later and
-- hold them. A copy that was made before them may still be committing: it has its table locked, and is waited for.
CREATE OR REPLACE FUNCTION shardwright.takes_copies(changes jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    stranger regclass := shardwright.missing_copy(changes);
BEGIN
    IF stranger IS NULL THEN
        RETURN true;
    ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE serialization_failure USING MESSAGE = format('this node had no copy of %s when the transaction began', stranger);
    END IF;
    PERFORM pg_relation_size(stranger);
    stranger := shardwright.missing_copy(changes);
    IF stranger IS NOT NULL AND NOT (SELECT awaits_copies FROM shardwright.feed_setting) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this node holds no copy of %s', stranger), HINT = 'Run shardwright apply again.';
    END IF;
    RETURN stranger IS NULL;
END $$;

-- Returns whether the transaction now has changes to take here, as when a cascade has changed a shard key.
CREATE OR REPLACE FUNCTION shardwright.apply_changes(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    batch jsonb;
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    batch := convert_from(decode(payload, 'base64'), 'UTF8');
    IF jsonb_array_length(batch->'copies') > 0 AND shardwright.takes_copies(batch->'copies') THEN
        PERFORM shardwright.open_feed(true);
        INSERT INTO shardwright.incoming_change
        SELECT pg_current_xact_id(), (c->>0)::bigint, (c->>1)::regclass, c->>2, (c->>3)::tid, (c->>4)::tid, c->>5, c->>6
        FROM jsonb_array_elements(batch->'copies') c;
        IF (batch->'complete')::boolean THEN
            PERFORM shardwright.write_copies();
        END IF;
    END IF;
    PERFORM shardwright.insert_moved((m->>'relation')::regclass, array_agg(m->>'row'))
    FROM jsonb_array_elements(batch->'moves') m GROUP BY m->>'relation';
    RETURN EXISTS (SELECT FROM shardwright.open_feed WHERE transaction = pg_current_xact_id() AND NOT incoming)::text;
END $$;

-- What a router calls. It notes the client's settings that apply_changes() hides, for the triggers that cascades fire.
CREATE OR REPLACE FUNCTION shardwright.apply_as_client(payload text, signature text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.set_config('shardwright.client_timezone', pg_catalog.current_setting('timezone'), true),
            pg_catalog.set_config('shardwright.client_datestyle', pg_catalog.current_setting('datestyle'), true);
    RETURN shardwright.apply_changes(payload, signature);
END $$;

-- Gives a function the settings under which rows travel as text.
CREATE OR REPLACE FUNCTION shardwright.pin_row_format(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        $sql$ALTER FUNCTION shardwright.%I SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD'
        SET IntervalStyle = postgres SET TimeZone = 'UTC' SET extra_float_digits = 3 SET bytea_output = hex
        SET lc_monetary = 'C' SET xmloption = content SET array_nulls = on SET quote_all_identifiers = off
        SET row_security = off SET jit = off$sql$, name);
END $$;
SELECT shardwright.pin_row_format(name) FROM unnest(ARRAY['record_change', 'take_changes', 'apply_changes']) name;

-- These plans are kept, and must suit a million pending changes although they were made for none.
ALTER FUNCTION shardwright.record_change SET enable_seqscan = off SET enable_sort = off;
ALTER FUNCTION shardwright.take_changes SET enable_seqscan = off SET enable_sort = off;

REVOKE ALL ON FUNCTION shardwright.write_changes, shardwright.write_copies, shardwright.insert_moved,
    shardwright.pin_row_format FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.apply_changes, shardwright.apply_as_client TO PUBLIC;
