-- What a node needs for two-phase commit and for finding deadlocks. The router's role owns all of it.

CREATE TABLE IF NOT EXISTS shardwright.decision (
    id text COLLATE "C" PRIMARY KEY,
    committed boolean NOT NULL,
    decided_in xid8 NOT NULL DEFAULT pg_current_xact_id(),
    decided_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- This node's backends that belong to a waiting transaction of several nodes, as each router last said.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.waiter (
    router text NOT NULL,
    pid integer NOT NULL,
    local_transaction text NOT NULL,
    transaction text NOT NULL,
    reported_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- For the rest of the transaction: the commit is as durable as the server can make it, and a router that freezes loses
-- its connection, and so its locks.
CREATE OR REPLACE FUNCTION shardwright.begin_commit() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true);
END $$;
REVOKE ALL ON FUNCTION shardwright.begin_commit FROM PUBLIC;

-- Only the role that prepared a transaction can finish it, so recovery must be able to become that role.
CREATE OR REPLACE FUNCTION shardwright.require_recoverable(preparer name) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF pg_has_role(preparer, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END) THEN
    RETURN;
  ELSIF EXISTS (SELECT FROM pg_roles WHERE rolsuper AND pg_has_role(preparer, oid, 'MEMBER')) THEN
    RAISE feature_not_supported USING
      MESSAGE = format('role %I is or can become a superuser, and so cannot write to several nodes', preparer),
      DETAIL = 'The router could not finish its commit after a crash.',
      HINT = 'Log in as an ordinary role, such as the owner of the tables.';
  END IF;
  RAISE insufficient_privilege USING
    MESSAGE = format('role %I cannot write to several nodes, since the router could not finish its commit after a crash', preparer),
    HINT = format('Run on every node: GRANT %I TO %I', preparer, current_user);
END $$;

-- The id is a hash of the secret, so the public name of a prepared transaction does not let anyone decide it.
CREATE OR REPLACE FUNCTION shardwright.decide(secret text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardwright.begin_commit();
    INSERT INTO shardwright.decision (id, committed)
    VALUES (left(encode(sha256(convert_to(secret, 'UTF8')), 'hex'), 32), true)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE serialization_failure USING
            MESSAGE = 'the commit took so long that recovery rolled it back',
            HINT = 'Run the transaction again.';
    END IF;
END $$;

REVOKE ALL ON shardwright.decision, shardwright.waiter FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.require_recoverable, shardwright.decide TO PUBLIC;
