-- What a node needs for two-phase commit and for finding deadlocks. The router's role owns all of it.

-- Never holds a row. Commits lock it ROW EXCLUSIVE, and reads of several nodes SHARE.
CREATE TABLE IF NOT EXISTS shardwright.gate ();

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
CREATE OR REPLACE FUNCTION shardwright.enter_gate(preparer name) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role(preparer, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('role %I cannot write to several nodes, since the router could not finish its commit after a crash', preparer),
            HINT = format('Run on every node: GRANT %I TO %I', preparer, current_user);
    END IF;
    PERFORM shardwright.begin_commit();
    LOCK TABLE shardwright.gate IN ROW EXCLUSIVE MODE;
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

REVOKE ALL ON shardwright.gate, shardwright.decision, shardwright.waiter FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.enter_gate, shardwright.decide TO PUBLIC;
