-- What keeps statements from running by routing that a schema change has made wrong. The router's role owns all of it.

-- On the home node: the latest such change.
CREATE TABLE IF NOT EXISTS shardwright.rerouting (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    number bigint NOT NULL,
    -- The transaction that makes the change.
    transaction xid8,
    names text[] NOT NULL,
    -- The routers that run no statement with those names until that transaction has ended.
    ready integer[] NOT NULL
);
INSERT INTO shardwright.rerouting VALUES (true, 0, NULL, '{}', '{}') ON CONFLICT DO NOTHING;

-- On every node: that number. It is a sequence so that even a transaction with an old snapshot reads the latest.
CREATE SEQUENCE IF NOT EXISTS shardwright.rerouting_number MINVALUE 0;

-- Marks the session as a router's, and only then reads the number. So a change either finds the session, or the session
-- learns of the change. The router also says which format of this schema it knows, and is turned away if that is another.
CREATE OR REPLACE FUNCTION shardwright.introduce(router integer, known_format integer) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_advisory_lock_shared(1398231639, router);
    IF known_format <> (SELECT format FROM shardwright.node) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this router and this node are of different releases of Shardwright',
            HINT = 'Run "shardwright upgrade" with the newer release, and use that release for every router and driver.';
    END IF;
    RETURN (SELECT last_value FROM shardwright.rerouting_number);
END $$;
GRANT EXECUTE ON FUNCTION shardwright.introduce TO PUBLIC;

-- On the home node: the tables that a waiting statement is about to lock on every node. Routers hold new users of them
-- back. Nothing but that statement's progress depends on these rows.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.lock_claim (
    claimant uuid,
    schema_name text,
    table_name text,
    blocks_reads boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (claimant, schema_name, table_name)
);
