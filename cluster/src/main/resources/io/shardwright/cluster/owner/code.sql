-- Which tables have code that a user chose. PostgreSQL runs such code as whoever uses the table, and not only for a write:
-- to plan any query, it calls the functions that have constant arguments in the table's indexes, statistics and keys.

-- Whether a stored expression is known to do nothing but compute a value: it has only the plainest kinds of nodes, casts
-- to none of the users' types, and calls only immutable functions that are built in or that a superuser has installed.
CREATE OR REPLACE FUNCTION shardwright.is_inert(expression text) RETURNS boolean LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN expression !~ ('\{(?!(VAR|CONST|FUNCEXPR|OPEXPR|SCALARARRAYOPEXPR|DISTINCTEXPR|NULLIFEXPR|BOOLEXPR|NULLTEST|BOOLEANTEST'
                          '|CASE|CASEEXPR|WHEN|CASEWHEN|CASETESTEXPR|COALESCE|COALESCEEXPR|MINMAX|MINMAXEXPR|ARRAY|ARRAYEXPR'
                          '|RELABELTYPE|COERCEVIAIO|ARRAYCOERCEEXPR|COLLATE|COLLATEEXPR|COERCETODOMAINVALUE|SUBSCRIPTINGREF) )')
       AND NOT EXISTS (
           SELECT FROM regexp_matches(expression, ':(funcid|opfuncid|resulttype) (\d+)', 'g') field
           WHERE CASE WHEN field[1] = 'resulttype' THEN field[2]::oid >= 16384 ELSE NOT EXISTS (
               SELECT FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
               WHERE p.oid = field[2]::oid AND provolatile = 'i' AND (p.oid < 16384 OR lanname IN ('c', 'internal'))
               OFFSET 0) END);
END $$;

-- Whether planning a query of a table may run a user's code. Checks count where they could rule out a partition.
CREATE OR REPLACE FUNCTION shardwright.has_planned_code(tables oid[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM (
            SELECT nullif(concat(indexprs, indpred), '') FROM pg_index WHERE indrelid = ANY (tables)
            UNION ALL SELECT stxexprs::text FROM pg_statistic_ext WHERE stxrelid = ANY (tables)
            UNION ALL SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid = ANY (tables)
            UNION ALL SELECT conbin::text FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
                      WHERE conrelid = ANY (tables) AND (relhassubclass OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid))
            OFFSET 0) stored (expression)
        WHERE NOT shardwright.is_inert(expression));
END $$;

-- Whether reading, deleting or storing whole rows of a table may run a user's code, while ordinary triggers are silenced.
CREATE OR REPLACE FUNCTION shardwright.has_code(target regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    tables oid[] := ARRAY(SELECT target UNION SELECT relid FROM pg_partition_tree(target)
                          UNION SELECT relid FROM pg_partition_ancestors(target));
    types oid[] := ARRAY(
        WITH RECURSIVE used (type) AS (
            SELECT atttypid FROM pg_attribute WHERE attrelid = target AND atttypid >= 16384
            UNION
            SELECT part FROM used JOIN pg_type t ON t.oid = used.type, LATERAL (
                VALUES (t.typbasetype), (t.typelem)
                UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid
                UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid
                UNION ALL SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid) parts (part)
            WHERE part >= 16384)
        TABLE used);
BEGIN
    RETURN shardwright.has_planned_code(tables)
        OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (tables) AND tgenabled IN ('A', 'R'))
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (tables) AND ev_enabled IN ('A', 'R'))
        OR EXISTS (SELECT FROM pg_range WHERE rngtypid = ANY (types) AND rngsubdiff::oid >= 16384)
        OR EXISTS (
            SELECT FROM (
                SELECT conbin::text FROM pg_constraint WHERE conrelid = ANY (tables)
                UNION ALL SELECT conbin::text FROM pg_constraint WHERE contypid = ANY (types)
                UNION ALL SELECT adbin::text FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                          WHERE adrelid = ANY (tables) AND attgenerated <> ''
                OFFSET 0) stored (expression)
            WHERE NOT shardwright.is_inert(expression));
END $$;

-- Whether some tables have no code, and can get none that a query would run until the transaction ends. An older
-- snapshot would not show all that the planner sees.
CREATE OR REPLACE FUNCTION shardwright.stays_without_code(tables regclass[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN false;
    END IF;
    EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE NOWAIT', array_to_string(tables, ', '));
    RETURN NOT EXISTS (SELECT FROM unnest(tables) t WHERE shardwright.has_code(t));
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;
