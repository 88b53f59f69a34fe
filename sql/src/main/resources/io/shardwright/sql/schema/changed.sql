-- The lasting tables, views and sequences that this transaction may have changed, and the names of all that there are.
WITH relations AS (
    SELECT c.oid, c.xmin AS version, format('%I.%I', n.nspname, c.relname) AS name, n.nspname, c.relname
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') AND c.oid >= 16384
      AND n.nspname NOT IN ('information_schema', 'shardwright') AND NOT starts_with(n.nspname, 'pg_')
), changed AS (
    SELECT relation FROM pg_catalog.pg_locks
    WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')
    UNION
    -- GRANT takes no lock. A row of age 0 or less is this transaction's, or a later one's.
    SELECT oid FROM relations WHERE age(version) <= 0
    UNION
    SELECT attrelid FROM pg_catalog.pg_attribute WHERE attacl IS NOT NULL AND age(xmin) <= 0
)
SELECT coalesce(json_agg(json_build_object(
    'schema', nspname, 'name', relname, 'oid', oid::int8,
    'changed', oid IN (
        SELECT coalesce(i.indrelid, relation) FROM changed LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = relation))), '[]')::text
FROM relations
