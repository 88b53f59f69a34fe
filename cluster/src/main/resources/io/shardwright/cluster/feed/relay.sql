-- What code on another node has for the home node: notifications, and rows appended to unsharded tables. The router
-- turns shardwright.relay on for a statement whose code it has found fit for that, and takes them when it has ended.

-- No row is ever committed. It has either a relation and the place of a row in it, or a channel and a payload.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.relayed (
    transaction xid8 NOT NULL,
    position bigint NOT NULL,
    relation oid,
    place tid,
    channel text,
    payload text,
    PRIMARY KEY (transaction, position)
);
REVOKE ALL ON shardwright.relayed FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.require_relayed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM shardwright.relayed WHERE transaction = NEW.transaction) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'this transaction has a notification or a row for the home node, which has not received it',
            HINT = 'Write through a Shardwright router, and not from a deferred trigger.';
    END IF;
    RETURN NULL;
END $$;

-- Only a first row needs the check, and the router takes all or none.
DO $$
BEGIN
    CREATE CONSTRAINT TRIGGER shardwright_relayed AFTER INSERT ON shardwright.relayed DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.position = 1) EXECUTE FUNCTION shardwright.require_relayed();
    ALTER TABLE shardwright.relayed ENABLE ALWAYS TRIGGER shardwright_relayed;
EXCEPTION WHEN duplicate_object THEN
    NULL;
END $$;

CREATE OR REPLACE FUNCTION shardwright.relay(relation oid, place tid, channel text, payload text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    last bigint := (SELECT r.position FROM shardwright.relayed r WHERE r.transaction = pg_current_xact_id()
                    ORDER BY r.position DESC LIMIT 1);
BEGIN
    IF last IS NULL THEN
        SET CONSTRAINTS shardwright.shardwright_relayed DEFERRED;
    END IF;
    INSERT INTO shardwright.relayed VALUES (pg_current_xact_id(), coalesce(last, 0) + 1, relation, place, channel, payload);
END $$;

CREATE OR REPLACE FUNCTION shardwright.pg_notify(channel text, payload text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- PostgreSQL raises its own error for a channel or payload that it does not accept.
    IF (current_setting('shardwright.relay', true) = 'on' OR pg_trigger_depth() > 0 AND NOT shardwright.is_home())
        AND octet_length(channel) BETWEEN 1 AND 63 AND coalesce(octet_length(payload), 0) < 8000 THEN
        PERFORM shardwright.relay(NULL, NULL, channel, coalesce(payload, ''));
    ELSE
        PERFORM pg_catalog.pg_notify(channel, payload);
    END IF;
END $$;

-- Stands in for the command that it is given: NOTIFY, a name, and perhaps a comma and a string.
CREATE OR REPLACE FUNCTION shardwright.notify(command text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    parts text[] := regexp_match(command, $re$^\w+\s+("(?:[^"]|"")*"|[\w$]+)\s*(?:,\s*'(.*)')?\s*$$re$);
BEGIN
    PERFORM shardwright.pg_notify((parse_ident(parts[1]))[1]::name, replace(parts[2], '''''', ''''));
END $function$;

-- The trigger of an unsharded table on any node but the home node.
CREATE OR REPLACE FUNCTION shardwright.relay_row() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('shardwright.relay', true) IS DISTINCT FROM 'on' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s is not sharded, so only the home node can hold its rows', TG_RELID::regclass),
            HINT = 'Write it in a statement of its own through a Shardwright router, or add it to the group of the table whose trigger writes it.';
    END IF;
    PERFORM shardwright.relay(TG_RELID, NEW.ctid, NULL, NULL);
    RETURN NULL;
END $$;

-- Removes the next batch, and gives it as JSON in base 64, in order. It is empty after the last.
CREATE OR REPLACE FUNCTION shardwright.take_relayed(message text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    batch shardwright.relayed[];
    appended json;
BEGIN
    PERFORM shardwright.check_signature(message, signature);
    WITH gone AS (
        DELETE FROM shardwright.relayed r WHERE transaction = pg_current_xact_id() AND position IN (
            SELECT position FROM shardwright.relayed WHERE transaction = pg_current_xact_id() ORDER BY position LIMIT 1000)
        RETURNING r)
    SELECT array_agg(r ORDER BY (r).position) INTO batch FROM gone;
    SELECT json_agg(json_build_object(
               'relation', relation::regclass, 'root', coalesce(pg_partition_root(relation), relation::regclass),
               'rows', shardwright.quietly_as_owner(relation, format($query$
                   WITH gone AS (DELETE FROM ONLY %s t WHERE t.ctid = ANY ($1::tid[]) RETURNING t.ctid, format('%%s', t.*))
                   SELECT array_agg(line ORDER BY array_position($1::tid[], place)) FROM gone AS gone (place, line)$query$,
                   relation::regclass), places)))
    INTO appended
    FROM (SELECT relation, array_agg(place::text ORDER BY position) AS places FROM unnest(batch)
          WHERE relation IS NOT NULL GROUP BY relation) tables;
    RETURN encode(convert_to(json_build_object(
        'tables', coalesce(appended, '[]'),
        'notifications', coalesce((SELECT json_agg(json_build_array(channel, payload) ORDER BY position)
                                   FROM unnest(batch) WHERE channel IS NOT NULL), '[]'),
        'more', EXISTS (SELECT FROM shardwright.relayed WHERE transaction = pg_current_xact_id()))::text, 'UTF8'), 'base64');
END $$;

-- The table's triggers have fired where the rows were made.
CREATE OR REPLACE FUNCTION shardwright.append_relayed(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    batch json;
    target regclass;
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    batch := convert_from(decode(payload, 'base64'), 'UTF8');
    target := batch->>'relation';
    PERFORM shardwright.quietly_as_owner(target, format($query$
        WITH added AS (INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM unnest($1::%1$s[]))
        SELECT NULL::text[]$query$, target, string_agg(quote_ident(attname), ', ')),
        ARRAY(SELECT json_array_elements_text(batch->'rows')))
    FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND NOT attisdropped AND attgenerated = '';
    RETURN '';
END $$;

-- Whether this transaction has taken rows from this node by changing their shard keys.
CREATE OR REPLACE FUNCTION shardwright.has_moved_rows() RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM shardwright.departure WHERE transaction = pg_current_xact_id_if_assigned())
$$;

-- Rows travel as text under the same settings as in the rest of the feed.
DO $$
BEGIN
    EXECUTE (SELECT format('ALTER FUNCTION shardwright.take_relayed %1$s; ALTER FUNCTION shardwright.append_relayed %1$s',
                           string_agg(format(CASE name WHEN 'search_path' THEN 'SET %I = %s' ELSE 'SET %I = %L' END, name, value), ' '))
             FROM pg_proc, pg_options_to_table(proconfig) setting (name, value) WHERE oid = 'shardwright.apply_changes'::regproc);
END $$;

REVOKE ALL ON FUNCTION shardwright.relay FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.pg_notify, shardwright.notify, shardwright.relay_row, shardwright.take_relayed,
    shardwright.append_relayed, shardwright.has_moved_rows TO PUBLIC;
