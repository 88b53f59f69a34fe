-- What the steps of a plan use to share a snapshot, and to follow the rows that they lock. Clients' own roles call these.

-- All rows of a cursor. A query that reads its inputs so can take its snapshot before they exist.
CREATE OR REPLACE FUNCTION shardwright.cursor_rows(name text) RETURNS SETOF record LANGUAGE plpgsql ROWS 100 AS $$
BEGIN
    EXECUTE pg_catalog.format('MOVE ABSOLUTE 0 IN %I', name);
    RETURN QUERY EXECUTE pg_catalog.format('FETCH ALL FROM %I', name);
END $$;

-- The transactions that have written and not ended. A snapshot would leave out the newest. A lock has only the low 32 bits
-- of an id, so the others come from the snapshot's.
CREATE OR REPLACE FUNCTION shardwright.running_writers() RETURNS xid8[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    near bigint := pg_snapshot_xmax(pg_current_snapshot())::text;
BEGIN
    RETURN ARRAY(SELECT (near + ((transactionid::text::bigint - near + 2147483648) & 4294967295) - 2147483648)::text::xid8
                 FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted);
END $$;

-- The next of the values that a query is being handed while it runs, in the type of a sample.
CREATE OR REPLACE FUNCTION shardwright.next_argument(sample anyelement) RETURNS anyelement LANGUAGE plpgsql AS $$
DECLARE
    arguments pg_catalog.refcursor := 'shardwright_arguments';
    result pg_catalog.text;
BEGIN
    FETCH arguments INTO result;
    RETURN result;
END $$;

-- Hands a query its arguments, and gives the value that it makes of them.
CREATE OR REPLACE FUNCTION shardwright.fetch_value(portal text, given text[], sample anyelement) RETURNS anyelement LANGUAGE plpgsql AS $$
DECLARE
    query pg_catalog.refcursor := portal;
    arguments pg_catalog.refcursor := 'shardwright_arguments';
    answer record;
BEGIN
    OPEN arguments FOR SELECT pg_catalog.unnest(given);
    FETCH query INTO answer;
    CLOSE arguments;
    RETURN answer.value;
END $$;

-- A role that may read a table can read its partitions through it, without rights on them.
CREATE OR REPLACE FUNCTION shardwright.latest_place_in_partition(relation regclass, place tid) RETURNS tid
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT currtid2(relation::text, place)
    WHERE EXISTS (SELECT FROM pg_partition_ancestors(relation) WHERE has_table_privilege(
        coalesce(nullif(current_setting('role'), 'none'), session_user), relid, 'SELECT'))
$$;

-- Where the latest committed version of a row is. It is called STABLE so that it can drive a scan by ctid. When a lock has
-- waited for an update, PostgreSQL checks the query's conditions on the new version, and so calls it again.
CREATE OR REPLACE FUNCTION shardwright.latest_place(relation oid, place tid) RETURNS tid LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_catalog.has_table_privilege(relation, 'SELECT') THEN
        RETURN pg_catalog.currtid2(relation::pg_catalog.regclass::pg_catalog.text, place);
    END IF;
    RETURN coalesce(shardwright.latest_place_in_partition(relation, place), place);
END $$;

-- For a DELETE by a role that may not lock rows, and so cannot follow them.
CREATE OR REPLACE FUNCTION shardwright.unchanged_place(relation oid, place tid) RETURNS tid LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF shardwright.latest_place(relation, place) OPERATOR(pg_catalog.<>) place THEN
        RAISE serialization_failure USING
            MESSAGE = 'a row to be deleted was updated while the statement ran', HINT = 'Run the transaction again.';
    END IF;
    RETURN place;
END $$;

-- The latest transactions that took rows from this node by changing their shard keys. A table goes by its name alone.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.departure (
    table_name name NOT NULL,
    transaction xid8 NOT NULL,
    PRIMARY KEY (table_name, transaction)
);
REVOKE ALL ON shardwright.departure FROM PUBLIC;

-- A snapshot that misses an earlier departure misses this one too, so the earlier ones can go.
CREATE OR REPLACE FUNCTION shardwright.note_departure(target oid) RETURNS void LANGUAGE sql AS $$
    DELETE FROM shardwright.departure WHERE ctid = ANY (ARRAY(
        SELECT d.ctid FROM shardwright.departure d JOIN pg_class c ON c.relname = d.table_name
        WHERE c.oid = target AND d.transaction <> pg_current_xact_id()
          AND current_setting('transaction_isolation') = 'read committed'
        FOR UPDATE OF d SKIP LOCKED));
    INSERT INTO shardwright.departure SELECT relname, pg_current_xact_id() FROM pg_class WHERE oid = target
    ON CONFLICT DO NOTHING
$$;

-- Whether another transaction has taken rows of these tables from this node since a snapshot.
CREATE OR REPLACE FUNCTION shardwright.rows_left(since pg_snapshot, tables name[]) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM shardwright.departure
                   WHERE table_name = ANY (tables) AND NOT pg_visible_in_snapshot(transaction, since)
                     AND transaction IS DISTINCT FROM pg_current_xact_id_if_assigned());
END $$;

-- For a query that locks its tables one after another, and finds so many rows.
CREATE OR REPLACE FUNCTION shardwright.is_within_limit(found_rows bigint, most bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF found_rows OPERATOR(pg_catalog.>) most THEN
        RAISE feature_not_supported USING
            MESSAGE = 'this query locks rows of tables on different nodes, and could not lock just those that its LIMIT leaves',
            HINT = 'Lock one table with FOR UPDATE OF.';
    END IF;
    RETURN true;
END $$;

REVOKE ALL ON FUNCTION shardwright.note_departure FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.cursor_rows, shardwright.running_writers,
    shardwright.next_argument, shardwright.fetch_value, shardwright.is_within_limit,
    shardwright.latest_place_in_partition, shardwright.latest_place, shardwright.unchanged_place, shardwright.rows_left TO PUBLIC;
