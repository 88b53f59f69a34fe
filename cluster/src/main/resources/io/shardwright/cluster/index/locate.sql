-- How a router learns which node has the row with some id, and makes sure of it while a statement runs there.

-- This node's share of the hints that RowDirectory.java keeps. Losing them costs only time.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.row_directory (slot integer PRIMARY KEY, hash bigint NOT NULL, node text NOT NULL);
REVOKE ALL ON shardwright.row_directory FROM PUBLIC;

-- Precedes a statement that is sent here because some rows should be here. It takes their versions.
CREATE OR REPLACE FUNCTION shardwright.expect_rows(versions text[], expected integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_catalog.cardinality(versions) OPERATOR(pg_catalog.<>) expected THEN
        RAISE EXCEPTION 'a row is not where the router last saw it, and the router will look for it' USING ERRCODE = '55SW2';
    END IF;
    RETURN pg_catalog.set_config('shardwright.expected_rows', versions::pg_catalog.text, true) IS NOT NULL
       AND pg_catalog.set_config('shardwright.expected_since', pg_catalog.pg_current_snapshot()::pg_catalog.text, true) IS NOT NULL;
END $$;

-- Follows that statement, and says whether the rows were here all the while. They were if their versions are the same, and
-- also if no row of these tables has left the node. A write may have deleted them itself.
CREATE OR REPLACE FUNCTION shardwright.kept_rows(versions text[], tables name[], writes boolean, must boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    earlier pg_catalog.text[] := nullif(pg_catalog.current_setting('shardwright.expected_rows', true), '');
BEGIN
    IF versions OPERATOR(pg_catalog.=) earlier THEN
        RETURN true;
    ELSIF earlier IS NOT NULL AND (writes OR pg_catalog.cardinality(versions) OPERATOR(pg_catalog.=) pg_catalog.cardinality(earlier)) THEN
        IF NOT shardwright.rows_left(pg_catalog.current_setting('shardwright.expected_since')::pg_catalog.pg_snapshot, tables) THEN
            RETURN true;
        END IF;
    END IF;
    IF must THEN
        RAISE EXCEPTION 'a row has left the node while the statement ran, and the router will look for it' USING ERRCODE = '55SW3';
    END IF;
    RETURN false;
END $$;

-- For a client that may add rows to a child table without seeing all their parents. See take.sql for the signature. The
-- payload is JSON in base 64: a table, and the text before and after it in a query for one text[].
CREATE OR REPLACE FUNCTION shardwright.find_parents(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
DECLARE
    request jsonb;
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    request := convert_from(decode(payload, 'base64'), 'UTF8');
    RETURN coalesce(array_to_string(shardwright.ask(ARRAY[(request->>'table')::regclass], request->>'head', request->>'tail',
                                           ARRAY(SELECT jsonb_array_elements_text(request->'values'))), ' '), '');
END $$;

GRANT EXECUTE ON FUNCTION shardwright.expect_rows, shardwright.kept_rows, shardwright.find_parents, shardwright.sees_all_rows TO PUBLIC;
