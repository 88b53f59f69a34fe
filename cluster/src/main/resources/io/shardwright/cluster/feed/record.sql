-- The triggers' functions: they record changes for the router to take, or refuse a write.
--
-- Rows travel as text. Every function that writes or reads that text pins the same settings (see the end of apply.sql),
-- so that it is exact whatever the client has set. Nothing here calls nextval, which would change the client's lastval.

-- The transactions that owe other nodes a change, or have received part of one. No row here or below is ever committed,
-- so a transaction sees only its own, and statistics always say that the tables are empty.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.open_feed (
    transaction xid8 NOT NULL,
    incoming boolean NOT NULL,
    taken_up_to bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (transaction, incoming)
);

-- Kinds: a reference table's row, its truncation, or a sharded row that must move. A place is a ctid.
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

-- The argument is the kind of change. format() prints a row without looking for a user's cast to text.
CREATE OR REPLACE FUNCTION shardwright.record_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    change shardwright.outgoing_change;
BEGIN
    IF shardwright.open_feed(false) THEN
        RAISE INFO 'this write has effects on other nodes' USING ERRCODE = '01SW1';
    END IF;
    change.transaction := pg_current_xact_id();
    change.relation := TG_RELID;
    change.kind := TG_ARGV[0];
    change.position := 1 + coalesce((SELECT position FROM shardwright.outgoing_change
                                     WHERE transaction = change.transaction ORDER BY position DESC LIMIT 1), 0);
    IF change.kind = 'truncate' THEN
        DELETE FROM shardwright.outgoing_change WHERE transaction = change.transaction AND relation = TG_RELID;
    ELSIF change.kind = 'move' THEN
        change.new_place := NEW.ctid;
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

-- Called from a trigger's WHEN, so that it refuses before any foreign key complains of the half-moved row.
CREATE OR REPLACE FUNCTION shardwright.may_move(target oid) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle name;
BEGIN
    SELECT conname INTO obstacle FROM pg_constraint c
    WHERE (contype = 'f' AND confrelid = target)
       OR (conrelid = target AND contype IN ('p', 'u', 'x') AND condeferrable)
       OR (conrelid = target AND contype = 'f' AND NOT EXISTS (
               SELECT FROM pg_trigger t
               WHERE t.tgrelid = coalesce(pg_partition_root(c.confrelid), c.confrelid)
                 AND t.tgname = 'shardwright_member' AND t.tgnargs = 0))
    ORDER BY conname LIMIT 1;
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the new shard key of a row of %s belongs on another node, and constraint %I keeps the row from moving',
                             target::regclass, obstacle),
            HINT = 'In one transaction, insert rows with the new key and delete those with the old.';
    END IF;
    IF EXISTS (SELECT FROM shardwright.rollout WHERE kind = 'COLUMN'
               AND to_regclass(format('%I.%I', table_schema, table_name)) = coalesce(pg_partition_root(target), target)) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the new shard key of a row of %s belongs on another node, and a column is being added node by node',
                             target::regclass),
            HINT = 'In one transaction, insert rows with the new key and delete those with the old. Or end the rollout.';
    END IF;
    RETURN true;
END $$;

-- The argument says what the table is.
CREATE OR REPLACE FUNCTION shardwright.refuse_write() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE TG_ARGV[0]
    WHEN 'sharded' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the shard key of a new row of %s belongs on another node', TG_RELID::regclass),
            HINT = 'Write through a Shardwright router. A trigger or function can write only rows with the key that it runs for.';
    WHEN 'unsharded' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s is not sharded, so only the home node can hold its rows', TG_RELID::regclass),
            HINT = 'Write it in a statement of its own through a Shardwright router, or add it to the group of the table whose trigger writes it.';
    ELSE
        IF TG_LEVEL = 'STATEMENT'
           AND (EXISTS (SELECT FROM shardwright.open_feed WHERE transaction = pg_current_xact_id() AND incoming)
                OR pg_trigger_depth() > 1 AND shardwright.awaits_action(TG_RELID)) THEN
            RETURN NULL;
        END IF;
        RAISE feature_not_supported USING
            MESSAGE = format('%s is a reference table, and this node''s copy changes only with the home node''s', TG_RELID::regclass),
            HINT = 'Write it in a statement of its own through a Shardwright router, without reusing a key that the same statement frees.';
    END CASE;
END $$;

REVOKE ALL ON FUNCTION shardwright.open_feed FROM PUBLIC;
-- Whoever adds a partition copies its parent's triggers, and needs this for it.
GRANT EXECUTE ON FUNCTION shardwright.record_change, shardwright.may_move, shardwright.refuse_write TO PUBLIC;
