-- What a node knows of handovers of the home role. A handover writes it on both nodes, in the transaction that moves the role.
CREATE TABLE IF NOT EXISTS shardwright.home (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The node to which this one has given the role.
    successor text,
    -- The earlier home nodes on which the users' types had the OIDs that they have here.
    same_types_as text[] NOT NULL DEFAULT '{}'
);
INSERT INTO shardwright.home DEFAULT VALUES ON CONFLICT DO NOTHING;
GRANT SELECT ON shardwright.home TO PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.require_home() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    heir text := (SELECT successor FROM shardwright.home);
BEGIN
    IF heir IS NOT NULL THEN
        RAISE serialization_failure USING MESSAGE = format('the home role has just passed to %s', heir), HINT = 'Try again.';
    END IF;
    RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION shardwright.require_home TO PUBLIC;

-- Every change of the schema or the layout counts here first, so none can be made by way of a former home node.
CREATE OR REPLACE FUNCTION shardwright.keep_version_at_home() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shardwright.require_home();
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER shardwright_at_home BEFORE UPDATE ON shardwright.version
FOR EACH ROW EXECUTE FUNCTION shardwright.keep_version_at_home();
