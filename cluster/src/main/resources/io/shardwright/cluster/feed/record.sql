-- The triggers' functions: they record changes for the router to take, or refuse a write.
--
-- Rows travel as text. Every function that writes or reads that text pins the same settings (see pin_row_format() in apply.sql),
-- so that it is exact whatever the client has set. Nothing here calls nextval, which would change the client's lastval.

-- The transactions that owe other nodes a change, or have received part of one. No row here or below is ever committed,
-- so a transaction sees only its own, and statistics always say that the tables are empty.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.open_feed (
    transaction xid8 NOT NULL,
    incoming boolean NOT NULL,
    taken_up_to bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (transaction, incoming)
);

-- A place is a ctid. The kinds are:
--   row, truncate             a change of a reference table
--   move, insert              a row that was updated, or that a trigger inserted, with a key of another node
--   new child, child          a row of a child table that was inserted, or updated, and may have its parent elsewhere
--   follower                  one whose parent has moved, come or gone
--   parent new, parent gone   a value that a child table's rows may point at. It is in new_row, and NULL stands for all
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.outgoing_change (
    transaction xid8 NOT NULL,
    position bigint NOT NULL,
    relation oid NOT NULL,
    kind text NOT NULL,
    old_place tid,
    new_place tid,
    old_row text,
    new_row text,
    PRIMARY KEY (transaction, position)
);

CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.incoming_change (LIKE shardwright.outgoing_change INCLUDING ALL);
CREATE INDEX IF NOT EXISTS incoming_change_successor ON shardwright.incoming_change (old_place, relation)
WHERE old_place IS NOT NULL;

REVOKE ALL ON shardwright.open_feed, shardwright.outgoing_change, shardwright.incoming_change FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.require_drained() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM shardwright.open_feed WHERE transaction = NEW.transaction AND incoming = NEW.incoming) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'this transaction changed a reference table or a shard key, and the other nodes have not received the change',
            HINT = 'Write through a Shardwright router, and not from a deferred trigger.';
    END IF;
    RETURN NULL;
END $$;

-- Returns whether the feed was not open yet. Naming the constraint overrides an earlier SET CONSTRAINTS ALL IMMEDIATE.
CREATE OR REPLACE FUNCTION shardwright.open_feed(is_incoming boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM shardwright.open_feed WHERE transaction = pg_current_xact_id() AND incoming = is_incoming) THEN
        RETURN false;
    END IF;
    SET CONSTRAINTS shardwright.shardwright_drained DEFERRED;
    INSERT INTO shardwright.open_feed (transaction, incoming) VALUES (pg_current_xact_id(), is_incoming);
    RETURN true;
END $$;

-- Opens the feed, and gives the position of its last change.
CREATE OR REPLACE FUNCTION shardwright.last_position() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF shardwright.open_feed(false) THEN
        RAISE INFO 'this write has effects on other nodes' USING ERRCODE = '01SW1';
    END IF;
    RETURN coalesce((SELECT position FROM shardwright.outgoing_change
                     WHERE transaction = pg_current_xact_id() ORDER BY position DESC LIMIT 1), 0);
END $$;

-- Records one change of sharded rows for each of some relations, with the place at the same position if there is one.
CREATE OR REPLACE FUNCTION shardwright.record(kind text, relations oid[], places tid[], value text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    last bigint := shardwright.last_position();
BEGIN
    INSERT INTO shardwright.outgoing_change (transaction, position, relation, kind, new_place, new_row)
    SELECT pg_current_xact_id(), last + n, relation, record.kind, place, value
    FROM unnest(relations, places) WITH ORDINALITY c (relation, place, n);
END $$;

-- The argument is the kind of change. format() prints a row without looking for a user's cast to text.
CREATE OR REPLACE FUNCTION shardwright.record_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    change shardwright.outgoing_change;
BEGIN
    change.kind := TG_ARGV[0];
    IF change.kind = 'insert' AND pg_trigger_depth() = 1 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the shard key of a new row of %s belongs on another node', TG_RELID::regclass),
            HINT = 'Write through a Shardwright router. A function can write only rows with the key that it runs for.';
    ELSIF change.kind IN ('move', 'insert') THEN
        PERFORM shardwright.record(change.kind, ARRAY[TG_RELID], ARRAY[NEW.ctid]);
        RETURN NULL;
    ELSIF change.kind = 'parent gone' THEN
        PERFORM shardwright.record_abandoned(TG_RELID);
        RETURN NULL;
    END IF;
    change.position := shardwright.last_position() + 1;
    change.transaction := pg_current_xact_id();
    change.relation := TG_RELID;
    IF change.kind = 'truncate' THEN
        DELETE FROM shardwright.outgoing_change WHERE transaction = change.transaction AND relation = TG_RELID;
    ELSE
        IF TG_OP <> 'INSERT' THEN
            change.old_place := OLD.ctid;
            change.old_row := format('%s', OLD);
        END IF;
        IF TG_OP <> 'DELETE' THEN
            change.new_place := NEW.ctid;
            change.new_row := format('%s', NEW);
        END IF;
    END IF;
    INSERT INTO shardwright.outgoing_change VALUES (change.*);
    RETURN NULL;
END $$;

-- For a copy of a reference table.
CREATE OR REPLACE FUNCTION shardwright.refuse_write() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_LEVEL = 'STATEMENT'
       AND (EXISTS (SELECT FROM shardwright.open_feed WHERE transaction = pg_current_xact_id() AND incoming)
            OR pg_trigger_depth() > 1 AND shardwright.awaits_action(TG_RELID)) THEN
        RETURN NULL;
    END IF;
    RAISE feature_not_supported USING
        MESSAGE = format('%s is a reference table, and this node''s copy changes only with the home node''s', TG_RELID::regclass),
        HINT = 'Write it in a statement of its own through a Shardwright router, without reusing a key that the same statement frees.';
END $$;

REVOKE ALL ON FUNCTION shardwright.open_feed, shardwright.last_position, shardwright.record FROM PUBLIC;
-- Whoever adds a partition copies its parent's triggers, and needs this for it.
GRANT EXECUTE ON FUNCTION shardwright.record_change, shardwright.refuse_write TO PUBLIC;
