-- The commit barrier, which keeps statements from seeing half a commit, or a commit without an earlier one.
-- Barrier.java explains the protocol, and AccessSet.java the items. The router's role owns all of it.
--
-- All of it is advisory locks with two keys:
--   (ticket, item)    exclusive, one for each item that a party has published. A ticket is negative, and unique to its party:
--                     a committer's is its transaction id, and a reader's is the moment when its lease ends.
--   (1398231640, 0)   exclusive, while a party publishes its items and looks who is ahead of it
--   (1398231640, 1)   shared by the readers, and (1398231640, 2) by the committers, so that an absent side is seen cheaply
--   (1398231640, 3)   shared by the committers that have revoked the routers' leases
--
-- A SET clause would cost more than the frequent functions do. Those that have none run with their caller's own rights.

-- 0 while routers may take leases, 1 (or nothing, after a crash) while some may be left, and otherwise the time of the last
-- commit that needed them gone. It is a sequence so that a change is seen at once, and outlasts a rollback.
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.leases MINVALUE 0;
GRANT SELECT ON SEQUENCE shardwright.leases TO PUBLIC;

-- 1 while routers may have leases on passing the barrier, and otherwise about the time of the last reader.
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.pass_leases;

CREATE OR REPLACE FUNCTION shardwright.milliseconds() RETURNS bigint LANGUAGE sql
RETURN (date_part('epoch', clock_timestamp()) * 1000)::bigint;

CREATE OR REPLACE FUNCTION shardwright.is_before(deadline bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN shardwright.milliseconds() < deadline;
END $$;

CREATE OR REPLACE FUNCTION shardwright.ticket(number bigint) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN (number % 2147483648 - 2147483648)::integer;

CREATE OR REPLACE FUNCTION shardwright.is_absent(side integer) RETURNS boolean LANGUAGE sql
RETURN CASE WHEN pg_try_advisory_lock(1398231640, side) THEN pg_advisory_unlock(1398231640, side) ELSE false END;

-- The parties of one side that have published any of these items, each with one of them.
CREATE OR REPLACE FUNCTION shardwright.parties(side integer, tested integer[]) RETURNS TABLE (ticket integer, item integer)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT classid::integer, min(objid::integer) FROM pg_locks
  WHERE locktype = 'advisory' AND objsubid = 2 AND mode = 'ExclusiveLock' AND classid::integer < 0
    AND objid::integer = ANY (tested) AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  GROUP BY classid;
END $$;

-- Publishes a party's items until its transaction ends, and lists the other side's parties that came before it. Since this
-- is one step, two parties never wait for each other.
CREATE OR REPLACE FUNCTION shardwright.arrive(side integer, number bigint, published integer[], tested integer[])
RETURNS TABLE (ticket integer, item integer) LANGUAGE plpgsql AS $$
DECLARE
  done boolean;
BEGIN
  -- An assignment costs less than PERFORM.
  done := pg_advisory_lock(1398231640, 0) IS NULL;
  -- Every party of a side has the same first item.
  WHILE NOT pg_try_advisory_xact_lock(shardwright.ticket(number), published[1]) LOOP
    number := number + 1;
  END LOOP;
  FOREACH item IN ARRAY published[2:] LOOP
    done := pg_advisory_xact_lock(shardwright.ticket(number), item) IS NULL;
  END LOOP;
  done := pg_advisory_xact_lock_shared(1398231640, side) IS NULL;
  IF NOT shardwright.is_absent(3 - side) THEN
    RETURN QUERY SELECT * FROM shardwright.parties(3 - side, tested);
  END IF;
  done := pg_advisory_unlock(1398231640, 0);
EXCEPTION WHEN query_canceled OR OTHERS THEN
  PERFORM pg_advisory_unlock(1398231640, 0);
  RAISE;
END $$;

-- Waits for a party for at most this many milliseconds, and says whether it has gone.
CREATE OR REPLACE FUNCTION shardwright.outlast(ticket integer, item integer, patience bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
  IF patience <= 0 THEN
    RETURN false;
  END IF;
  PERFORM set_config('lock_timeout', patience::text, true);
  PERFORM pg_advisory_lock_shared(ticket, item), pg_advisory_unlock_shared(ticket, item);
  RETURN true;
EXCEPTION WHEN lock_not_available THEN
  RETURN false;
END $$;

-- Waits until a reader has its snapshots, or its lease has ended.
CREATE OR REPLACE FUNCTION shardwright.outlast_reader(ticket integer, item integer) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  remaining bigint := (ticket::bigint - shardwright.ticket(shardwright.milliseconds()) + 3221225472) % 2147483648 - 1073741824;
BEGIN
  RETURN shardwright.outlast(ticket, item, least(remaining + 1, 10000));
END $$;

-- For a commit that nothing else has to wait for.
CREATE OR REPLACE FUNCTION shardwright.pass_barrier(tested integer[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT shardwright.is_absent(1) THEN
    PERFORM shardwright.outlast_reader(ticket, item) FROM shardwright.parties(1, tested);
  END IF;
END $$;

-- True grants a lease on passing: a reader that comes later first waits until it has ended. There is none within a second of
-- a reader, so that frequent readers never wait.
CREATE OR REPLACE FUNCTION shardwright.lease_passing() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  state bigint := coalesce(pg_sequence_last_value('shardwright.pass_leases'), 0);
BEGIN
  IF state <> 1 AND abs(shardwright.milliseconds() - state) > 1000 THEN
    PERFORM setval('shardwright.pass_leases', 1);
  END IF;
  IF NOT shardwright.is_absent(1) THEN
    RETURN false;
  END IF;
  -- A reader that has just left may have changed it.
  RETURN pg_sequence_last_value('shardwright.pass_leases') = 1;
END $$;

-- For a commit that readers must wait for. A prepared transaction keeps the locks, also through a crash.
CREATE OR REPLACE FUNCTION shardwright.enter_barrier(published integer[], tested integer[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
  PERFORM shardwright.begin_commit();
  PERFORM shardwright.outlast_reader(ticket, item)
  FROM shardwright.arrive(2, pg_current_xact_id()::text::bigint, published, tested);
END $$;

-- For a reader, which holds the barrier until its transaction or its lease ends. It gives the end of the lease, and the items
-- of the commits in doubt that it has gone past: those that have none of the items needed, and have been prepared for over
-- doubt_after milliseconds. It gives 'doubt' if another commit has been prepared for long, and 'busy' if one is under way.
CREATE OR REPLACE FUNCTION shardwright.hold_barrier(
  published integer[], tested integer[], needed integer[], lease integer, doubt_after integer, may_wait boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  deadline bigint := shardwright.milliseconds() + lease;
  ahead record;
  age double precision;
  items integer[];
  in_doubt integer[] := '{}';
  passing bigint;
  timeout text := set_config('idle_in_transaction_session_timeout', (lease + 2000)::text, true);
BEGIN
  FOR ahead IN SELECT * FROM shardwright.arrive(1, deadline, published, tested) LOOP
    age := (SELECT date_part('epoch', clock_timestamp() - prepared) * 1000 FROM pg_prepared_xact()
            WHERE shardwright.ticket(transaction::text::bigint) = ahead.ticket);
    IF age > doubt_after THEN
      items := ARRAY(SELECT objid::integer FROM pg_locks
                     WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND classid::integer = ahead.ticket);
      IF NOT items && needed THEN
        in_doubt := in_doubt || items;
        CONTINUE;
      END IF;
    END IF;
    IF age > least(lease, doubt_after) THEN
      RETURN 'doubt';
    -- The second half of the lease is for taking the snapshots.
    ELSIF NOT (may_wait AND shardwright.outlast(ahead.ticket, ahead.item, deadline - lease / 2 - shardwright.milliseconds())) THEN
      RETURN 'busy';
    END IF;
  END LOOP;
  passing := coalesce(pg_sequence_last_value('shardwright.pass_leases'), 0);
  IF passing = 1 THEN
    -- Barrier.PASS_LEASE is shorter than this.
    PERFORM pg_sleep(0.011);
  END IF;
  IF abs(shardwright.milliseconds() - passing) > 500 THEN
    PERFORM setval('shardwright.pass_leases', shardwright.milliseconds());
  END IF;
  RETURN array_to_string(deadline || in_doubt::bigint[], ' ');
END $$;

CREATE OR REPLACE FUNCTION shardwright.outlast_commit(ticket integer, item integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT shardwright.outlast(ticket, item, 15000) THEN
    RAISE lock_not_available USING
      MESSAGE = 'a commit has been in doubt for 15 seconds, and this statement must wait for it',
      HINT = 'Bring back any node that is down; the commit is then settled by itself.';
  END IF;
END $$;

-- Precedes a statement, and waits for the prepared transactions that have any of these items. True grants a lease: nothing
-- is prepared, and nothing will be for the time that revoke_leases() waits.
CREATE OR REPLACE FUNCTION shardwright.await_commits(tested integer[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF pg_catalog.pg_sequence_last_value('shardwright.leases') OPERATOR(pg_catalog.=) 0 THEN
    RETURN true;
  ELSIF NOT shardwright.is_absent(2) THEN
    PERFORM shardwright.outlast_commit(ticket, item)
    FROM (SELECT shardwright.ticket(transaction::pg_catalog.text::bigint) FROM pg_catalog.pg_prepared_xact()) prepared (ticket),
         pg_catalog.unnest(tested) item
    WHERE CASE WHEN pg_catalog.pg_try_advisory_lock_shared(ticket, item)
               THEN NOT pg_catalog.pg_advisory_unlock_shared(ticket, item) ELSE true END;
  END IF;
  RETURN false;
END $$;

-- Precedes PREPARE TRANSACTION, and returns once no router has a lease. Barrier.LEASE is shorter than this wait.
CREATE OR REPLACE FUNCTION shardwright.revoke_leases() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
  PERFORM pg_advisory_xact_lock_shared(1398231640, 3);
  IF coalesce(pg_sequence_last_value('shardwright.leases'), 1) <= 1 THEN
    PERFORM setval('shardwright.leases', 1);
    PERFORM pg_sleep(0.025);
  END IF;
  PERFORM setval('shardwright.leases', shardwright.milliseconds());
END $$;

-- Lets routers take leases again once nothing has been prepared for two seconds.
CREATE OR REPLACE FUNCTION shardwright.allow_leases() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  revoked bigint := coalesce(pg_sequence_last_value('shardwright.leases'), 1);
BEGIN
  IF revoked > 0 AND abs(shardwright.milliseconds() - revoked) > 2000 THEN
    PERFORM setval('shardwright.leases', 0) WHERE pg_try_advisory_xact_lock(1398231640, 3);
  END IF;
END $$;

REVOKE ALL ON FUNCTION shardwright.arrive, shardwright.hold_barrier, shardwright.allow_leases FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.milliseconds, shardwright.ticket, shardwright.is_absent, shardwright.parties,
  shardwright.outlast, shardwright.outlast_reader, shardwright.outlast_commit, shardwright.pass_barrier, shardwright.lease_passing,
  shardwright.enter_barrier, shardwright.await_commits, shardwright.revoke_leases TO PUBLIC;
