-- Runs statements as the owner of a table, so that the table's code never has the router's rights.
--
-- SET ROLE would not do, as the code could undo it. Each owner has a runner instead: a SECURITY DEFINER function, within
-- which PostgreSQL lets nothing change the role. Only the router's role, as a member of the owner, has a use for it.

CREATE OR REPLACE VIEW shardwright.runner AS
SELECT oid::regproc AS name, proowner AS owner FROM pg_catalog.pg_proc
WHERE pronamespace = 'shardwright'::regnamespace AND proname >= 'run_as_' AND proname < 'run_at';

-- Its owner could make a runner SECURITY INVOKER but cannot change its body, so the body refuses to run as the router's role.
CREATE OR REPLACE FUNCTION shardwright.make_runner(owner regrole) RETURNS regproc LANGUAGE plpgsql AS $$
DECLARE
    runner text := 'shardwright.run_as_' || left(md5(gen_random_uuid()::text), 16);
BEGIN
    IF NOT pg_has_role(owner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('the router''s role lacks the rights of %s, which owns a table that it must use', owner),
            HINT = format('Run on every node: GRANT %s TO %I', owner, current_user);
    END IF;
    EXECUTE format(
        $sql$CREATE FUNCTION %1$s(text[], text[], text, name, boolean) RETURNS SETOF text[]
        LANGUAGE plpgsql SECURITY DEFINER AS $body$
        DECLARE
            result pg_catalog.text[];
        BEGIN
            IF current_user OPERATOR(pg_catalog.=) $4 THEN
                RAISE insufficient_privilege USING MESSAGE = 'function %1$s must be SECURITY DEFINER';
            ELSIF $5 THEN
                RETURN QUERY EXECUTE $3 USING $1, $2;
            ELSE
                EXECUTE $3 INTO result USING $1, $2;
                RETURN NEXT result;
            END IF;
        END $body$;
        REVOKE ALL ON FUNCTION %1$s FROM PUBLIC$sql$, runner);
    IF owner <> to_regrole(quote_ident(current_user)) THEN
        EXECUTE format('GRANT CREATE ON SCHEMA shardwright TO %2$s; ALTER FUNCTION %1$s OWNER TO %2$s;
                        REVOKE CREATE ON SCHEMA shardwright FROM %2$s', runner, owner);
    END IF;
    RETURN runner::regproc;
END $$;

-- Keeps a runner for each role that owns a member, and drops those that a command has made for another table.
CREATE OR REPLACE FUNCTION shardwright.refresh_runners() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    role record;
BEGIN
    FOR role IN
        SELECT owners.owner, r.name AS runner
        FROM (SELECT DISTINCT c.relowner AS owner FROM shardwright.member_part p JOIN pg_class c ON c.oid = p.relation) owners
        FULL JOIN shardwright.runner r ON r.owner = owners.owner
        WHERE (owners.owner IS NULL OR r.name IS NULL) AND pg_has_role(coalesce(owners.owner, r.owner), 'USAGE')
    LOOP
        IF role.owner IS NULL THEN
            EXECUTE format('DROP FUNCTION %s', role.runner);
        ELSE
            PERFORM shardwright.make_runner(role.owner);
        END IF;
    END LOOP;
END $$;

-- Gives all rows of a query of one text[] column, or else the first value of the last of some statements. The query has
-- two parameters, and this search path. The caller must be SECURITY DEFINER, or a runner's own SET clause could take a role.
CREATE OR REPLACE FUNCTION shardwright.call_runner(
    role regrole, query text, first text[], second text[], all_rows boolean, path text) RETURNS SETOF text[]
LANGUAGE plpgsql AS $$
DECLARE
    callers_path text := current_setting('search_path');
    runner regproc := (SELECT name FROM shardwright.runner WHERE owner = role::oid LIMIT 1);
    invocation text := format('SELECT * FROM %s($1, $2, $3, $4, $5)', coalesce(runner, shardwright.make_runner(role)));
    forbidden name := CASE WHEN role <> to_regrole(quote_ident(current_user)) THEN current_user END;
BEGIN
    -- Until the path is restored, no name may be looked up in it. The code may also have set one of its own.
    PERFORM set_config('search_path', path, true);
    RETURN QUERY EXECUTE invocation USING first, second, query, forbidden, all_rows;
    PERFORM pg_catalog.set_config('search_path', callers_path, true);
END $$;

-- For the change feed, on a client's connection: the value of a query. What the code leaves behind there is the client's.
CREATE OR REPLACE FUNCTION shardwright.as_owner(target oid, query text, first text[], second text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    role regrole := (SELECT relowner FROM pg_class WHERE oid = target);
BEGIN
    RETURN (SELECT result FROM shardwright.call_runner(role, query, first, second, false, 'pg_catalog, pg_temp') result);
END $$;

-- The same, with no trigger or foreign key firing.
CREATE OR REPLACE FUNCTION shardwright.quietly_as_owner(target oid, query text, first text[]) RETURNS text[]
LANGUAGE sql SET session_replication_role = replica AS $$
    SELECT shardwright.as_owner(target, query, first, NULL)
$$;

-- On a connection of the router's role, whatever the code leaves behind would run with that role's rights: a cursor that
-- is filled at the commit, a deferred trigger, or a name that a changed setting gives another meaning.
CREATE OR REPLACE FUNCTION shardwright.call_and_clean_up(
    role regrole, query text, first text[], all_rows boolean, path text) RETURNS SETOF text[]
LANGUAGE plpgsql AS $$
DECLARE
    names text[] := ARRAY['search_path', 'standard_conforming_strings', 'row_security', 'array_nulls', 'IntervalStyle',
                          'extra_float_digits', 'bytea_output', 'lc_monetary', 'xmloption', 'default_transaction_isolation'];
    settings text[] := ARRAY(SELECT current_setting(name) FROM unnest(names) name);
    leftover record;
BEGIN
    RETURN QUERY SELECT * FROM shardwright.call_runner(role, query, first, NULL, all_rows, path);
    IF session_user <> current_user THEN
        -- On a client's connection it is all the client's.
        RETURN;
    END IF;
    -- Even a setting that looks unchanged may have another value waiting for the end of the transaction.
    PERFORM set_config(name, setting, false) FROM unnest(names, settings) s (name, setting);
    FOR leftover IN SELECT name FROM pg_cursors WHERE is_holdable LOOP
        EXECUTE format('CLOSE %I', leftover.name);
    END LOOP;
    IF pg_current_xact_id_if_assigned() IS NOT NULL THEN
        FOR leftover IN
            SELECT tgname, tgrelid::regclass FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
            WHERE tgdeferrable AND pronamespace <> 'shardwright'::regnamespace AND NOT (p.oid < 16384 AND proname ^@ 'RI_FKey')
              AND tgenabled IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END::"char")
              AND tgrelid = ANY (ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock'))
        LOOP
            RAISE feature_not_supported USING
                MESSAGE = format('the deferrable trigger %I on %s would run with the rights of the router''s role',
                                 leftover.tgname, leftover.tgrelid),
                HINT = 'Make it NOT DEFERRABLE, or disable it while this command runs.';
        END LOOP;
    END IF;
END $$;

-- For the router's role: runs DDL as another role.
CREATE OR REPLACE FUNCTION shardwright.alter_as(role regrole, statements text) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT FROM shardwright.call_and_clean_up(role, statements || E'\n; SELECT NULL::pg_catalog.text[]', NULL, false, 'pg_catalog, pg_temp')
$$;

-- Runs a CREATE TRIGGER. For a row trigger PostgreSQL loads a partitioned table's key, and calls the functions in it.
CREATE OR REPLACE FUNCTION shardwright.create_trigger(target regclass, command text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_partition_tree(target) JOIN pg_partitioned_table ON partrelid = relid
                   WHERE NOT shardwright.is_inert(partexprs::text)) THEN
        EXECUTE command;
    ELSE
        PERFORM shardwright.alter_as(relowner, command) FROM pg_class WHERE oid = target;
    END IF;
END $$;

-- For the router's role: the rows of the statement "head source tail", whose source is a table or subquery that reads just
-- the given tables. An owner that would not see all their rows, as under FORCE ROW LEVEL SECURITY, gets them through a
-- passing view: PostgreSQL checks access as a view's owner, and calls functions as its user. A filter on the source may
-- read those tables too, and the tail then has no WHERE.
CREATE OR REPLACE FUNCTION shardwright.rows_as_owner(
    tables regclass[], head text, source text, tail text, first text[], has_own_code boolean, filter text DEFAULT NULL)
RETURNS SETOF text[]
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    with_code regclass := (SELECT t FROM unnest(tables) t WHERE has_own_code OR shardwright.has_code(t) LIMIT 1);
    role regrole := (SELECT relowner FROM pg_class WHERE oid = coalesce(with_code, tables[1]));
    passing text := 'shardwright.passing_' || pg_backend_pid();
    condition text := coalesce(' WHERE ' || filter, '');
    sees_all boolean;
    path text;
BEGIN
    -- Functions in checks and indexes often name others without a schema.
    SELECT bool_and(c.relowner = r.oid AND has_schema_privilege(r.oid, c.relnamespace, 'USAGE')
                    AND NOT (c.relrowsecurity AND c.relforcerowsecurity AND NOT r.rolbypassrls AND NOT r.rolsuper)),
           CASE WHEN with_code IS NULL THEN 'pg_catalog, pg_temp'
                ELSE format('pg_catalog, %s, public, pg_temp', string_agg(DISTINCT c.relnamespace::regnamespace::text, ', ')) END
    INTO sees_all, path FROM pg_class c, pg_roles r WHERE c.oid = ANY (tables::oid[]) AND r.oid = role;
    IF (CASE WHEN with_code IS NULL AND NOT (sees_all AND role::oid IN (SELECT owner FROM shardwright.runner))
             THEN shardwright.stays_without_code(tables) END) THEN
        -- This spares the catalog a new runner or view.
        RETURN QUERY EXECUTE head || source || condition || tail USING first;
    ELSIF sees_all THEN
        RETURN QUERY SELECT * FROM shardwright.call_and_clean_up(role, head || source || condition || tail, first, true, path);
    ELSE
        EXECUTE format('CREATE VIEW %1$s AS SELECT * FROM %2$s s %4$s; GRANT SELECT, INSERT, UPDATE, DELETE ON %1$s TO %3$s',
                       passing, source, role, condition);
        RETURN QUERY SELECT * FROM shardwright.call_and_clean_up(role, head || passing || tail, first, true, path);
        EXECUTE format('DROP VIEW %s CASCADE', passing);
    END IF;
END $$;

REVOKE ALL ON FUNCTION shardwright.make_runner, shardwright.refresh_runners, shardwright.call_runner, shardwright.as_owner,
    shardwright.quietly_as_owner, shardwright.call_and_clean_up, shardwright.alter_as, shardwright.create_trigger,
    shardwright.rows_as_owner FROM PUBLIC;
