-- What keeps a client's transaction and a move apart on one node. The router's role owns all of it.

-- Every guarded transaction holds a lock on this table until it ends.
CREATE TABLE IF NOT EXISTS shardwright.guard (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Grows with each change of the node's ownership list.
    ownership bigint NOT NULL,
    -- The oldest version of the layout that a statement may be planned with.
    required_version bigint NOT NULL,
    -- Whether connections may go unguarded.
    quiet boolean NOT NULL
);
INSERT INTO shardwright.guard VALUES (true, 0, 0, true) ON CONFLICT DO NOTHING;

-- Never holds a row. A transaction that may use any of the node's shards locks it ACCESS SHARE, and a move ACCESS
-- EXCLUSIVE. It is a table because LOCK, unlike a function call, takes no snapshot before it waits.
CREATE TABLE IF NOT EXISTS shardwright.all_shards ();
GRANT SELECT ON shardwright.guard, shardwright.all_shards TO PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.count_ownership_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE shardwright.guard SET ownership = ownership + 1;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER shardwright_counted AFTER INSERT OR UPDATE OR DELETE ON shardwright.owned_shard
FOR EACH STATEMENT EXECUTE FUNCTION shardwright.count_ownership_change();
ALTER TABLE shardwright.owned_shard ENABLE ALWAYS TRIGGER shardwright_counted;

CREATE OR REPLACE FUNCTION shardwright.shard_lock(group_name text, id integer) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(group_name, id);

-- Whether a statement that was planned with this version may run here, and, unless the group is NULL, whether the
-- shard is here. If so, both hold until the transaction ends. At READ COMMITTED each check sees what its lock waited for.
CREATE OR REPLACE FUNCTION shardwright.guard_shard(
    version bigint, of_group text, id integer, lower text, upper text, must boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK TABLE shardwright.guard IN ACCESS SHARE MODE;
    IF of_group IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock_shared(shardwright.shard_lock(of_group, id));
        -- A fresh lock on any table makes an open transaction notice that the ownership triggers have changed.
        PERFORM pg_relation_size('shardwright.node');
    END IF;
    PERFORM FROM shardwright.guard WHERE required_version <= version AND (of_group IS NULL OR EXISTS (
        SELECT FROM shardwright.owned_shard
        WHERE (group_name, shard_id, lower_token, upper_token) = (of_group, id, lower, upper)));
    IF must AND NOT FOUND THEN
        RAISE EXCEPTION 'the router''s map is out of date, and it will try again' USING ERRCODE = '55SW1';
    END IF;
    RETURN FOUND;
END $$;

-- No row if moves are going on. Otherwise the session holds a lock that keeps them from starting.
CREATE OR REPLACE FUNCTION shardwright.enter_quiet() RETURNS TABLE (ownership bigint, required_version bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_advisory_lock_shared(1398231636, 100);
    RETURN QUERY SELECT g.ownership, g.required_version FROM shardwright.guard g WHERE g.quiet;
    IF NOT FOUND THEN
        PERFORM pg_advisory_unlock_shared(1398231636, 100);
    END IF;
END $$;

-- For a standby, where no lock holds a move back: the check counts because the read that follows shares its snapshot.
CREATE OR REPLACE FUNCTION shardwright.guard_standby(version bigint, list bigint, replayed numeric, lag text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM shardwright.guard
    WHERE required_version <= version AND ownership = coalesce(list, ownership)
        AND pg_catalog.current_setting('transaction_isolation') = 'repeatable read'
        AND pg_catalog.pg_is_in_recovery() AND pg_catalog.pg_last_wal_replay_lsn() - '0/0' >= replayed;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'this standby does not match the router''s map, and the primary will answer' USING ERRCODE = '55SW1';
    END IF;
    PERFORM pg_catalog.set_config('shardwright.standby_lag', lag, true);
END $$;

GRANT EXECUTE ON FUNCTION shardwright.guard_shard, shardwright.enter_quiet, shardwright.guard_standby TO PUBLIC;
