-- How a router proves itself on a client's connection, and takes that transaction's pending changes.

-- Only its currval is used: a value that is private to a session, and that no rollback restores.
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.challenge MINVALUE 0;
REVOKE ALL ON SEQUENCE shardwright.challenge FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.challenge() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT setval('shardwright.challenge', ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::bigint)::text
$$;

-- Uses up the challenge. The secret stays inside one query, since a client can have plans and parameters printed.
CREATE OR REPLACE FUNCTION shardwright.check_signature(message text, signature text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    challenge bigint := currval('shardwright.challenge');
BEGIN
    PERFORM shardwright.challenge();
    IF NOT EXISTS (
        SELECT FROM shardwright.feed_setting
        WHERE signature = encode(sha256(convert_to(
            secret || encode(sha256(convert_to(secret || challenge || ':' || message, 'UTF8')), 'hex'), 'UTF8')), 'hex'))
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a Shardwright router can take or apply changes';
    END IF;
END $$;

-- A challenge if the transaction has changes to take, and otherwise an empty string.
CREATE OR REPLACE FUNCTION shardwright.pending_changes() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT shardwright.challenge() FROM shardwright.open_feed
                     WHERE transaction = pg_current_xact_id_if_assigned() AND NOT incoming), '')
$$;

-- As TableName has it.
CREATE OR REPLACE FUNCTION shardwright.table_name(relation regclass) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('schema', nspname, 'name', relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation
$$;

-- Where the rows that were at some places are now.
CREATE OR REPLACE FUNCTION shardwright.latest_places(target regclass, places tid[]) RETURNS text[] LANGUAGE sql AS $$
    SELECT array_agg(currtid2(target::text, place)::text) FROM unnest(places) place
$$;

-- A row arrives while triggers are silent, and so is the one by which PostgreSQL checks a deferrable key. A deferred
-- trigger of a child row would look for the row's family on the node that it has left.
CREATE OR REPLACE FUNCTION shardwright.require_movable(target regclass) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    obstacle name;
BEGIN
    SELECT conname INTO obstacle FROM pg_constraint
    WHERE conrelid = target AND condeferrable
      AND (contype IN ('p', 'u', 'x') OR contype = 't' AND EXISTS (SELECT FROM shardwright.ancestry(target)))
    ORDER BY conname LIMIT 1;
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the new shard key of a row of %s belongs on another node, and the deferrable constraint %I keeps the row from moving',
                             target, obstacle),
            HINT = 'In one transaction, insert rows with the new key and delete those with the old.';
    END IF;
    IF EXISTS (SELECT FROM shardwright.rollout WHERE kind = 'COLUMN'
               AND to_regclass(format('%I.%I', table_schema, table_name)) = coalesce(pg_partition_root(target), target)) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the new shard key of a row of %s belongs on another node, and a column is being added node by node', target),
            HINT = 'In one transaction, insert rows with the new key and delete those with the old. Or end the rollout.';
    END IF;
END $$;

-- Deletes the rows at some places, unless their own key belongs here after all, and has their children follow. Describes
-- them as ChangeFeed.Departure.
CREATE OR REPLACE FUNCTION shardwright.remove_moved(target regclass, places text[]) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    member shardwright.member := (SELECT m FROM shardwright.member m WHERE relation = coalesce(pg_partition_root(target), target));
    children shardwright.member[] := ARRAY(SELECT m FROM shardwright.member m WHERE parent = member.relation ORDER BY relation::text);
    texts text := $sql$CASE WHEN t.%1$I IS NOT NULL THEN format('%%s', t.%1$I) END$sql$;
    gone jsonb;
    doubts jsonb := '[]';
BEGIN
    gone := (shardwright.quietly_on_table(target, 'WITH gone AS (DELETE FROM', format(
        $query$
            t WHERE t.ctid = ANY ($1::tid[]) AND %2$s
            RETURNING json_build_object('place', t.ctid, 'key', ARRAY[%3$s]::text[], 'row', format('%%s', %1$s),
                                        'referenced', json_build_array(%4$s)) AS move)
        SELECT ARRAY[coalesce(json_agg(move), '[]')::text] FROM gone
        $query$,
        shardwright.row_sql('t', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND NOT attisdropped ORDER BY attnum)),
        CASE WHEN member.parent IS NOT NULL THEN 'true' ELSE format(
            'NOT %s(%s)', shardwright.ownership_test(member.group_name), array_to_string(shardwright.key_sql(target, 't'), ', ')) END,
        (SELECT string_agg(format(texts, name), ', ') FROM unnest(member.key_columns) name),
        (SELECT string_agg((SELECT 'ARRAY[' || string_agg(format(texts, name), ', ') || ']' FROM unnest(c.parent_columns) name), ', ')
         FROM unnest(children) c)), places))[1];
    IF gone <> '[]' THEN
        PERFORM shardwright.require_movable(target), shardwright.note_departure(member.relation);
        FOR n IN 1..cardinality(children) LOOP
            doubts := doubts || shardwright.record_followers(
                children[n].relation, (SELECT jsonb_agg(move->'referenced'->(n - 1)) FROM jsonb_array_elements(gone) move));
        END LOOP;
    END IF;
    RETURN jsonb_build_object(
        'table', shardwright.table_name(member.relation), 'relation', target, 'group', member.group_name, 'doubts', doubts,
        'rows', (SELECT coalesce(jsonb_agg(move - 'referenced'), '[]') FROM jsonb_array_elements(gone) move));
END $$;

-- PostgreSQL reports a row that changes partition as deleted and inserted, and a copy would act on the deletion.
CREATE OR REPLACE FUNCTION shardwright.refuse_partition_change() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    target regclass;
BEGIN
    SELECT root INTO target FROM (
        SELECT pg_partition_root(relation) AS root, bool_or(new_place IS NULL) AS deleted, bool_or(old_place IS NULL) AS inserted
        FROM shardwright.outgoing_change WHERE transaction = pg_current_xact_id() AND kind = 'row' GROUP BY relation) changed
    GROUP BY root
    HAVING count(*) > 1 AND bool_or(deleted) AND bool_or(inserted) AND EXISTS (
        SELECT FROM pg_constraint WHERE confrelid = root AND (confdeltype <> 'a' OR confupdtype <> 'a'));
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('a row of the reference table %s cannot change partition, since a foreign key acts on its changes', target),
            HINT = 'Insert the new row, point the referencing rows at it, and delete the old one.';
    END IF;
END $$;

-- The next batch, of at most 2,000 changes and about a megabyte, as JSON in base 64. "complete" says that the last
-- change for the copies is in it; "challenge" is empty after the last batch.
CREATE OR REPLACE FUNCTION shardwright.take_changes(signature text) RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    me xid8 := pg_current_xact_id();
    after bigint;
    last bigint;
    copies json;
    others json;
    more boolean;
BEGIN
    PERFORM shardwright.check_signature('take', signature);
    SELECT taken_up_to INTO STRICT after FROM shardwright.open_feed WHERE transaction = me AND NOT incoming;
    IF after = 0 THEN
        PERFORM shardwright.refuse_partition_change();
    END IF;
    SELECT max(position) INTO last FROM (
        SELECT position, sum(coalesce(octet_length(old_row), 0) + coalesce(octet_length(new_row), 0)
                             + CASE WHEN kind IN ('move', 'insert', 'new child', 'child', 'follower') THEN 4000 ELSE 0 END)
                         OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
        FROM shardwright.outgoing_change WHERE transaction = me AND position > after ORDER BY position LIMIT 2000) batch
    WHERE coalesce(bytes_before, 0) < 1000000;

    SELECT json_agg(json_build_array(position, relation::regclass, kind, old_place, new_place, old_row, new_row)) INTO copies
    FROM shardwright.outgoing_change WHERE transaction = me AND position > after AND position <= last AND kind IN ('row', 'truncate');
    SELECT json_agg(json_build_object('kind', kind, 'change', CASE
               WHEN kind IN ('move', 'insert') THEN shardwright.remove_moved(relation, shardwright.latest_places(relation, places))
               WHEN kind IN ('new child', 'child', 'follower') THEN shardwright.describe_unplaced(relation, places)
               WHEN kind = 'parent new' THEN jsonb_build_object('link', shardwright.describe_link(relation), 'references', parents)
               ELSE shardwright.record_followers(relation, nullif(parents, '[null]')) END))
    INTO others
    FROM (SELECT relation, kind, array_agg(new_place) AS places, jsonb_agg(DISTINCT new_row::jsonb) AS parents
          FROM shardwright.outgoing_change
          WHERE transaction = me AND position > after AND position <= last AND kind NOT IN ('row', 'truncate')
          GROUP BY relation, kind, new_row IS NULL ORDER BY min(position)) grouped
    WHERE EXISTS (SELECT FROM shardwright.member m WHERE m.relation = coalesce(pg_partition_root(grouped.relation), grouped.relation));

    DELETE FROM shardwright.outgoing_change WHERE transaction = me AND position > after AND position <= last;
    more := EXISTS (SELECT FROM shardwright.outgoing_change WHERE transaction = me AND position > last);
    IF more THEN
        UPDATE shardwright.open_feed SET taken_up_to = last WHERE transaction = me AND NOT incoming;
    ELSE
        DELETE FROM shardwright.open_feed WHERE transaction = me AND NOT incoming;
    END IF;
    RETURN encode(convert_to(json_build_object(
        'copies', coalesce(copies, '[]'),
        'sharded', coalesce(others, '[]'),
        'complete', copies IS NOT NULL AND NOT EXISTS (
            SELECT FROM shardwright.outgoing_change WHERE transaction = me AND position > last AND kind IN ('row', 'truncate')),
        'challenge', CASE WHEN more THEN shardwright.challenge() ELSE '' END)::text, 'UTF8'), 'base64');
END $$;

REVOKE ALL ON FUNCTION shardwright.check_signature, shardwright.latest_places, shardwright.remove_moved,
    shardwright.refuse_partition_change FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.challenge, shardwright.pending_changes, shardwright.take_changes TO PUBLIC;
