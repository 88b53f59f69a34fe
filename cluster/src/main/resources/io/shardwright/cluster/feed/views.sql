-- Only its own query can fill a materialized view, and on the home node that sees one node's rows. So such a view is
-- made anew with a query that gives the rows in shardwright.rows instead, whenever a router has put some there.
-- StandIns.original shows the query as it was written.

-- It runs with its caller's rights. The view keeps its name, indexes, privileges and comments, and loses its rows.
CREATE OR REPLACE FUNCTION shardwright.make_fillable(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := target;
    old pg_class := (SELECT c FROM pg_class c WHERE oid = target);
    definition text;
    users text[];
    parts text[];
    command text;
BEGIN
    SELECT format($view$CREATE MATERIALIZED VIEW %s %s %s AS WITH shardwright_query AS (%s)
                      SELECT * FROM shardwright_query WHERE coalesce(current_setting('shardwright.rows', true), '') = ''
                      UNION ALL SELECT %s
                      FROM json_array_elements(nullif(current_setting('shardwright.rows', true), '')::json) shardwright_rows
                      WITH NO DATA$view$,
                  name, 'WITH (' || array_to_string(old.reloptions, ', ') || ')',
                  (SELECT 'TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = old.reltablespace),
                  rtrim(pg_get_viewdef(target), ';'),
                  string_agg(format('(value ->> %s)::%s %s', attnum - 1, format_type(atttypid, atttypmod),
                                    'COLLATE ' || nullif(attcollation, 0)::regcollation), ', ' ORDER BY attnum))
    INTO definition FROM pg_attribute WHERE attrelid = target AND attnum > 0;
    users := ARRAY(
        SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')',
                      pg_get_viewdef(oid))
        FROM pg_class WHERE relkind = 'v' AND oid IN (
            SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
            WHERE refclassid = 'pg_class'::regclass AND refobjid = target));
    parts := ARRAY(
        SELECT part FROM (
            SELECT 1, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = target
            UNION ALL
            SELECT 1, pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = target
            UNION ALL
            SELECT 2, format('ALTER MATERIALIZED VIEW %s CLUSTER ON %I', name, relname)
            FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = target AND indisclustered
            UNION ALL
            SELECT 2, format('COMMENT ON %s %s IS %L', replace(o.type, 'materialized view column', 'column'), o.identity, description)
            FROM pg_description, pg_identify_object(classoid, objoid, objsubid) o
            WHERE classoid = 'pg_class'::regclass
              AND (objoid = target OR objoid IN (SELECT indexrelid FROM pg_index WHERE indrelid = target))
            UNION ALL
            SELECT 2, format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', name,
                             coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
            FROM (SELECT NULL, old.relacl UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = target) a (attname, acl),
                 aclexplode(acl) WHERE grantee <> old.relowner) p (turn, part)
        ORDER BY turn);

    EXECUTE format('ALTER MATERIALIZED VIEW %s RENAME TO %I', name, 'shardwright_' || target::oid);
    EXECUTE definition;
    EXECUTE format('ALTER MATERIALIZED VIEW %s OWNER TO %s', name, old.relowner::regrole);
    -- Default privileges are for new objects.
    FOREACH command IN ARRAY users || ARRAY(
        SELECT format('REVOKE ALL ON %s FROM %s', name, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl) WHERE oid = name::regclass AND grantee <> relowner)
    LOOP
        EXECUTE command;
    END LOOP;
    BEGIN
        EXECUTE format('DROP MATERIALIZED VIEW %s', target);
    EXCEPTION WHEN dependent_objects_still_exist THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s must be made anew before its first refresh, and more than plain views depends on it', name),
            HINT = 'Drop those objects, refresh it once, and create them again.';
    END;
    FOREACH command IN ARRAY parts LOOP
        EXECUTE command;
    END LOOP;
    IF old.relispopulated THEN
        PERFORM set_config('shardwright.rows', '[]', true);
        EXECUTE format('REFRESH MATERIALIZED VIEW %s', name);
        PERFORM set_config('shardwright.rows', '', true);
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION shardwright.make_fillable TO PUBLIC;
