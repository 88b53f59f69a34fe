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

-- Deletes the rows at some places, and describes each. A row that changed again is no longer at its old place.
CREATE OR REPLACE FUNCTION shardwright.remove_moved(target oid, places text[]) RETURNS SETOF json LANGUAGE plpgsql AS $$
DECLARE
    member shardwright.member;
BEGIN
    SELECT * INTO STRICT member FROM shardwright.member WHERE relation = coalesce(pg_partition_root(target), target);
    PERFORM shardwright.note_departure(member.relation);
    RETURN QUERY SELECT unnest(shardwright.quietly_as_owner(target, format(
        $query$
        WITH gone AS (
            DELETE FROM ONLY %1$s AS t WHERE t.ctid = ANY ($1::tid[])
            RETURNING json_build_object('relation', %1$L, 'group', %2$L, 'key', ARRAY[%3$s], 'row', format('%%s', t.*)) AS move)
        SELECT array_agg(move::text) FROM gone
        $query$,
        target::regclass, member.group_name,
        (SELECT string_agg(format($key$CASE WHEN t.%1$I IS NOT NULL THEN format('%%s', t.%1$I) END$key$, name), ', ')
         FROM unnest(member.key_columns) name)), places))::json;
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
    moves json;
    more boolean;
BEGIN
    PERFORM shardwright.check_signature('take', signature);
    SELECT taken_up_to INTO STRICT after FROM shardwright.open_feed WHERE transaction = me AND NOT incoming;
    IF after = 0 THEN
        PERFORM shardwright.refuse_partition_change();
    END IF;
    SELECT max(position) INTO last FROM (
        SELECT position, sum(coalesce(octet_length(old_row), 0) + coalesce(octet_length(new_row), 0)
                             + CASE WHEN kind = 'move' THEN 4000 ELSE 0 END)
                         OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
        FROM shardwright.outgoing_change WHERE transaction = me AND position > after ORDER BY position LIMIT 2000) batch
    WHERE coalesce(bytes_before, 0) < 1000000;

    SELECT json_agg(json_build_array(position, relation::regclass, kind, old_place, new_place, old_row, new_row)) INTO copies
    FROM shardwright.outgoing_change WHERE transaction = me AND position > after AND position <= last AND kind <> 'move';
    SELECT json_agg(move) INTO moves
    FROM (SELECT relation, array_agg(new_place::text) AS places FROM shardwright.outgoing_change
          WHERE transaction = me AND position > after AND position <= last AND kind = 'move' GROUP BY relation) moved,
         shardwright.remove_moved(relation, places) move;

    DELETE FROM shardwright.outgoing_change WHERE transaction = me AND position > after AND position <= last;
    more := EXISTS (SELECT FROM shardwright.outgoing_change WHERE transaction = me AND position > last);
    IF more THEN
        UPDATE shardwright.open_feed SET taken_up_to = last WHERE transaction = me AND NOT incoming;
    ELSE
        DELETE FROM shardwright.open_feed WHERE transaction = me AND NOT incoming;
    END IF;
    RETURN encode(convert_to(json_build_object(
        'copies', coalesce(copies, '[]'),
        'moves', coalesce(moves, '[]'),
        'complete', copies IS NOT NULL AND NOT EXISTS (
            SELECT FROM shardwright.outgoing_change WHERE transaction = me AND position > last AND kind <> 'move'),
        'challenge', CASE WHEN more THEN shardwright.challenge() ELSE '' END)::text, 'UTF8'), 'base64');
END $$;

REVOKE ALL ON FUNCTION shardwright.check_signature, shardwright.remove_moved, shardwright.refuse_partition_change FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.challenge, shardwright.pending_changes, shardwright.take_changes TO PUBLIC;
