-- Which node this is, what it owns, and the version of the layout. AdvisoryLocks has the same lock keys.

CREATE SCHEMA IF NOT EXISTS shardwright;
GRANT USAGE ON SCHEMA shardwright TO PUBLIC;
CREATE TABLE IF NOT EXISTS shardwright.node (
    cluster_id text PRIMARY KEY, format integer NOT NULL, name text NOT NULL, number integer NOT NULL);
CREATE TABLE IF NOT EXISTS shardwright.owned_shard (
    group_name text NOT NULL, shard_id integer NOT NULL, lower_token text NOT NULL, upper_token text NOT NULL);
CREATE INDEX IF NOT EXISTS owned_shard_group_name_shard_id_idx ON shardwright.owned_shard (group_name, shard_id);
ALTER TABLE shardwright.owned_shard REPLICA IDENTITY FULL;
CREATE TABLE IF NOT EXISTS shardwright.target_shard (
    LIKE shardwright.owned_shard, node text NOT NULL, PRIMARY KEY (group_name, shard_id));
CREATE TABLE IF NOT EXISTS shardwright.placed_table (
    relation regclass PRIMARY KEY, relation_oid oid NOT NULL, group_name text,
    key_numbers smallint[] NOT NULL, key_names text[] NOT NULL, pending boolean NOT NULL,
    salt_count smallint NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS shardwright.version (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    number integer NOT NULL, catalog_revision bigint NOT NULL);
INSERT INTO shardwright.version VALUES (true, 1, 0) ON CONFLICT DO NOTHING;
GRANT SELECT ON shardwright.placed_table, shardwright.version TO PUBLIC;
CREATE OR REPLACE FUNCTION shardwright.change_schema() RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changed integer;
    patience text := current_setting('lock_timeout');
BEGIN
    BEGIN
        IF NOT pg_try_advisory_xact_lock_shared(1398231636, 1) THEN
            IF pg_try_advisory_xact_lock_shared(1398231636, 3) THEN
                RAISE lock_not_available;
            END IF;
            SET LOCAL lock_timeout = '5s';
            PERFORM pg_advisory_xact_lock_shared(1398231636, 1);
            PERFORM set_config('lock_timeout', patience, true);
        END IF;
    EXCEPTION WHEN lock_not_available THEN
        RAISE object_in_use USING
            MESSAGE = 'the schema cannot change while the layout of the cluster does',
            HINT = 'Run the statement again when the apply, plan or node add has got further.';
    END;
    UPDATE shardwright.version SET number = number + 1 RETURNING number INTO changed;
    IF EXISTS (SELECT FROM shardwright.rollout) THEN
        RAISE object_in_use USING
            MESSAGE = 'the schema cannot change while another change is rolled out node by node',
            HINT = 'First run "shardwright tenant rollout continue --all", or cancel the rollout.';
    END IF;
    RETURN changed;
END $$;
GRANT EXECUTE ON FUNCTION shardwright.change_schema() TO PUBLIC;
