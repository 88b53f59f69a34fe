-- What a node keeps of tenants: the roles that are bound to one, their limits, and a change that is being rolled out.
--
-- While a group has a bound role, each of its tables and partitions has the restrictive policy shardwright_tenant. That
-- needs row security enabled. Where the users have not enabled it, the permissive policy shardwright_open lets everyone
-- else see all rows as before, and marks the setting as ours. Row security is not forced, so whatever runs with an
-- owner's rights escapes it, and tenant_leaks() lists the ways by which a bound role could get at such rights.
--
-- A child table's policy calls a function of its own, which finds the row's tenant through its ancestors. A subquery would
-- need every reader of the child to have privileges on those.

-- The same on every node. A tenant is in the text form of tenant_type.
CREATE TABLE IF NOT EXISTS shardwright.tenant_role (
    group_name text NOT NULL,
    role regrole NOT NULL,
    tenant text NOT NULL,
    tenant_type regtype NOT NULL,
    PRIMARY KEY (group_name, role)
);

-- Used on the home node. With no tenant, it is the limit of each tenant that has none of its own.
CREATE TABLE IF NOT EXISTS shardwright.tenant_limit (
    group_name text NOT NULL,
    tenant text,
    statements integer NOT NULL CHECK (statements > 0),
    UNIQUE NULLS NOT DISTINCT (group_name, tenant)
);
ALTER TABLE shardwright.tenant_limit REPLICA IDENTITY FULL;

-- The same on every node. It adds one column, constraint or index to a table; nodes are those known to have it.
CREATE TABLE IF NOT EXISTS shardwright.rollout (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    group_name text NOT NULL,
    tenant text NOT NULL,
    statement text NOT NULL,
    commands text[] NOT NULL,
    concurrent boolean NOT NULL,
    table_schema text NOT NULL,
    table_name text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    column_type text NOT NULL,
    nodes text[] NOT NULL
);
REVOKE ALL ON shardwright.tenant_role, shardwright.tenant_limit, shardwright.rollout FROM PUBLIC;
GRANT SELECT (table_schema, table_name, kind, name, column_type, nodes) ON shardwright.rollout TO PUBLIC;

-- NULL if the session is not bound. The login comes first, so that no SET ROLE leads out of its binding. The setting
-- "role" still names the client's role where a function has changed current_user, which the caller passes.
CREATE OR REPLACE FUNCTION shardwright.bound_tenant(of_group text, acting name) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    roles regrole[] := ARRAY[to_regrole(quote_ident(session_user)), to_regrole(quote_ident(current_setting('role'))),
                             to_regrole(quote_ident(acting))];
BEGIN
    RETURN (SELECT tenant FROM shardwright.tenant_role WHERE group_name = of_group AND role = ANY (roles)
            ORDER BY array_position(roles, role) LIMIT 1);
END $$;

-- The ways by which the group's bound roles, or just one of them, could reach other tenants' rows of some tables.
CREATE OR REPLACE FUNCTION shardwright.tenant_leaks(of_group text, tables regclass[], only_role regrole)
RETURNS TABLE (cause text, remedy text) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE bound AS (
        SELECT r.oid FROM shardwright.tenant_role b JOIN pg_roles r ON r.oid = b.role
        WHERE b.group_name = of_group AND b.role = coalesce(only_role, b.role) AND cardinality(tables) > 0),
    -- Every role whose rights a bound one has or may take.
    member (bound, role) AS (
        SELECT oid, oid FROM bound
        UNION SELECT m.bound, a.roleid FROM member m JOIN pg_auth_members a ON a.member = m.role),
    reach AS MATERIALIZED (
        SELECT role, format('Role %s', min(bound)::regrole)
                     || CASE WHEN min(bound) = role THEN '' ELSE format(', as a member of %s,', role::regrole) END AS who
        FROM member GROUP BY role),
    part AS MATERIALIZED (
        SELECT c.oid, c.relowner, c.relrowsecurity, c.relforcerowsecurity,
               NOT c.relrowsecurity OR EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid AND polname = 'shardwright_open') AS open
        FROM pg_class c
        WHERE c.oid IN (SELECT coalesce(relid, root) FROM unnest(tables) root LEFT JOIN pg_partition_tree(root) ON true)),
    exempt AS MATERIALIZED (
        SELECT oid FROM pg_roles r WHERE rolsuper OR rolbypassrls OR EXISTS (
            SELECT FROM (SELECT DISTINCT relowner FROM part WHERE NOT relforcerowsecurity) o WHERE pg_has_role(r.oid, relowner, 'USAGE'))),
    -- The views and rules that lead to the tables, and whether they do so past the policy.
    reader (relation, leaks) AS (
        SELECT oid, false FROM part
        UNION
        SELECT v.oid, r.leaks OR v.relkind = 'm' OR r.relation IN (SELECT oid FROM part) AND v.relowner IN (TABLE exempt)
            AND NOT EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
                            WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END)
        FROM reader r
        JOIN pg_depend d ON (d.classid, d.refclassid, d.refobjid) = ('pg_rewrite'::regclass, 'pg_class'::regclass, r.relation)
        JOIN pg_rewrite w ON w.oid = d.objid JOIN pg_class v ON v.oid = w.ev_class
        WHERE v.relpersistence <> 't' AND v.relnamespace <> 'shardwright'::regnamespace)

    SELECT format('%s is %s, which row security does not hold.', who,
                  CASE WHEN rolsuper THEN 'a superuser' WHEN rolbypassrls THEN 'BYPASSRLS' WHEN rolreplication THEN 'REPLICATION'
                       WHEN starts_with(rolname, 'pg_') THEN 'allowed all tables or the server''s files'
                       ELSE 'CREATEROLE' END),
           'Take that away, or bind another role.'
    FROM reach JOIN pg_roles r ON r.oid = role
    WHERE rolsuper OR rolbypassrls OR rolreplication OR rolcreaterole OR rolname IN (
        'pg_read_all_data', 'pg_write_all_data', 'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
    UNION ALL
    SELECT format('%s owns %s, and an owner can switch row security off.', who, min(p.oid)::regclass),
           'Bind a role that only has privileges on the tables.'
    FROM reach JOIN part p ON p.relowner = role GROUP BY who
    UNION ALL
    SELECT format('%s has the privilege TRUNCATE, TRIGGER or REFERENCES on %s, which concerns every row.', who, p.oid::regclass),
           format('REVOKE TRUNCATE, TRIGGER, REFERENCES ON %s FROM %s;', p.oid::regclass, role::regrole)
    FROM reach, part p
    WHERE role NOT IN (TABLE exempt) AND role <> p.relowner
      AND (has_table_privilege(role, p.oid, 'TRUNCATE, TRIGGER') OR has_any_column_privilege(role, p.oid, 'REFERENCES'))
    UNION ALL
    SELECT format('%s may use %s, which shows all tenants'' rows with its owner''s rights.', who, relation::regclass),
           'Revoke that, or set security_invoker on each view that reads the group''s tables.'
    FROM reach, (SELECT DISTINCT relation FROM reader WHERE leaks) v
    WHERE role NOT IN (TABLE exempt)
      AND (has_any_column_privilege(role, relation, 'SELECT, INSERT, UPDATE') OR has_table_privilege(role, relation, 'DELETE'))
    UNION ALL
    SELECT format('%s may run %s, which is SECURITY DEFINER and has an owner that sees all tenants'' rows.', who, f.oid::regprocedure),
           'Revoke EXECUTE on it from that role and from PUBLIC, if need be before making it SECURITY DEFINER; or give it an owner that does not own the tables.'
    FROM reach, pg_proc f
    WHERE f.prosecdef AND f.proowner IN (TABLE exempt) AND f.pronamespace <> 'shardwright'::regnamespace
      AND f.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND role NOT IN (TABLE exempt) AND has_function_privilege(role, f.oid, 'EXECUTE')
    UNION ALL
    SELECT format('%s may change %s, and foreign key %I carries such changes to every tenant''s rows of %s.',
                  who, k.confrelid::regclass, k.conname, k.conrelid::regclass),
           format('REVOKE UPDATE, DELETE ON %s FROM %s;', k.confrelid::regclass, role::regrole)
    FROM reach, pg_constraint k
    WHERE k.conrelid IN (SELECT oid FROM part) AND k.confrelid NOT IN (SELECT oid FROM part) AND role NOT IN (TABLE exempt)
      AND (k.confdeltype IN ('c', 'n', 'd') AND has_table_privilege(role, k.confrelid, 'DELETE')
           OR k.confupdtype IN ('c', 'n', 'd') AND has_any_column_privilege(role, k.confrelid, 'UPDATE'))
    UNION ALL
    SELECT format('Role %s inherits the privileges of %s, but not its binding.', a.member::regrole, a.roleid::regrole),
           'Bind it first, or let it have that role only by SET ROLE, with NOINHERIT.'
    FROM pg_auth_members a JOIN bound ON bound.oid = a.roleid
    WHERE pg_has_role(a.member, a.roleid, 'USAGE') AND a.member NOT IN (TABLE exempt) AND a.member <> to_regrole(quote_ident(current_user))
      AND NOT EXISTS (SELECT FROM shardwright.tenant_role b WHERE b.group_name = of_group AND b.role = a.member::regrole)
    UNION ALL
    SELECT format('%s tells the tenant of a child table''s rows, and reading it would run a user''s function as the router''s role.', parent),
           'Drop its indexes and statistics that call such a function.'
    FROM (SELECT DISTINCT parent FROM shardwright.member WHERE relation = ANY (tables)) m
    WHERE EXISTS (TABLE bound) AND parent IS NOT NULL AND shardwright.has_planned_code(
        ARRAY(SELECT parent::oid UNION SELECT relid FROM pg_partition_tree(parent)))
    UNION ALL
    SELECT format('%s has policies or FORCE ROW LEVEL SECURITY without row security enabled, and a bound role needs it enabled.', p.oid::regclass),
           format('First run ALTER TABLE %s ENABLE ROW LEVEL SECURITY as a statement of its own, or drop them.', p.oid::regclass)
    FROM part p
    WHERE p.open AND EXISTS (TABLE bound) AND (p.relforcerowsecurity OR EXISTS (
        SELECT FROM pg_policy WHERE polrelid = p.oid AND polname NOT IN ('shardwright_open', 'shardwright_tenant')))
$$;

-- For each child table in a group with a bound role, the function that says whether the values of its link lead to the
-- session's tenant. It is named after its text, and so alike on every node. It tells an unbound session nothing.
CREATE OR REPLACE FUNCTION shardwright.child_tests() RETURNS TABLE (relation regclass, name text, definition text, arguments text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
    RETURN QUERY
    SELECT m.relation, 'tenant_test_' || left(md5(rest), 16), rest, link.arguments
    FROM shardwright.member m,
         LATERAL (SELECT tenant_type FROM shardwright.tenant_role b WHERE b.group_name = m.group_name LIMIT 1) b,
         LATERAL (SELECT string_agg(quote_ident(k.name), ', ' ORDER BY n) AS arguments,
                         string_agg(format_type(shardwright.base_type(atttypid), -1), ', ' ORDER BY n) AS types,
                         string_agg(format('$%s AS %I', n, k.name), ', ' ORDER BY n) AS given
                  FROM unnest(m.link_columns) WITH ORDINALITY k (name, n)
                  JOIN pg_attribute ON attrelid = m.relation AND attname = k.name) link,
         format('(%s) RETURNS boolean LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
                 SET row_security = off SET constraint_exclusion = off AS %L', link.types, format($code$
            DECLARE
                shardwright_tenant %s := shardwright.bound_tenant(%L, NULL);
            BEGIN
                IF shardwright_tenant IS NULL THEN
                    RAISE feature_not_supported USING
                        MESSAGE = 'a role that is bound to a tenant cannot use a child table as the owner of a function',
                        HINT = 'Log in as that role, or take it by SET ROLE.';
                END IF;
                RETURN (SELECT %s AND %s = shardwright_tenant FROM (SELECT %s) link);
            END$code$, format_type(b.tenant_type, -1), m.group_name,
            (SELECT string_agg(format('shardwright.plans_no_code(%L)', a.parent), ' AND ' ORDER BY a.depth)
             FROM shardwright.ancestry(m.relation) a),
            (shardwright.key_sql(m.relation, 'link'))[1], link.given)) rest
    WHERE m.parent IS NOT NULL;
END $$;

-- The statements that would give the node's tables the policies that they should have, in order.
CREATE OR REPLACE FUNCTION shardwright.tenant_policy_changes() RETURNS SETOF text LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT p.relation::oid, child.name AS function_name, CASE WHEN p.parent IS NULL
            THEN format('(SELECT %1$s) IS NULL OR %2$I = (SELECT %1$s::%3$s)', bound, p.key_columns[1], format_type(b.tenant_type, -1))
            ELSE format('CASE WHEN (SELECT %s) IS NULL THEN true ELSE shardwright.%s(%s) END', bound, child.name, child.arguments)
            END AS test
        FROM shardwright.member_part p LEFT JOIN shardwright.child_tests() child ON child.relation = p.root,
             format('shardwright.bound_tenant(%L, current_user)', p.group_name) bound,
             LATERAL (SELECT tenant_type FROM shardwright.tenant_role WHERE group_name = p.group_name LIMIT 1) b),
    present AS (
        SELECT polrelid AS relation, bool_or(polname = 'shardwright_tenant') AS guarded, bool_or(polname = 'shardwright_open') AS open,
               min(f.proname::text) AS called
        FROM pg_policy y LEFT JOIN (pg_depend d JOIN pg_proc f ON f.oid = d.refobjid AND f.proname ^@ 'tenant_test_')
            ON (d.classid, d.objid, d.refclassid) = ('pg_policy'::regclass, y.oid, 'pg_proc'::regclass)
        WHERE polname IN ('shardwright_tenant', 'shardwright_open') GROUP BY polrelid)
    SELECT format(step.command, c.oid::regclass, test)
    FROM wanted FULL JOIN present USING (relation) JOIN pg_class c ON c.oid = relation,
         LATERAL (VALUES
            (1, test IS NOT NULL AND NOT c.relrowsecurity AND open IS NOT TRUE, 'CREATE POLICY shardwright_open ON %s USING (true)'),
            (2, test IS NOT NULL AND NOT c.relrowsecurity, 'ALTER TABLE %s ENABLE ROW LEVEL SECURITY'),
            (3, test IS NOT NULL AND guarded IS NOT TRUE, 'CREATE POLICY shardwright_tenant ON %s AS RESTRICTIVE USING (%s)'),
            (3, test IS NOT NULL AND guarded AND called IS DISTINCT FROM function_name, 'ALTER POLICY shardwright_tenant ON %s USING (%s)'),
            (4, test IS NULL AND guarded, 'DROP POLICY shardwright_tenant ON %s'),
            (5, test IS NULL AND open, 'ALTER TABLE %s DISABLE ROW LEVEL SECURITY'),
            (6, test IS NULL AND open, 'DROP POLICY shardwright_open ON %s')) step (position, needed, command)
    WHERE step.needed ORDER BY c.oid, step.position
$$;

CREATE OR REPLACE FUNCTION shardwright.refresh_tenant_policies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    IF EXISTS (SELECT FROM shardwright.tenant_role)
       OR EXISTS (SELECT FROM pg_policy WHERE polname IN ('shardwright_tenant', 'shardwright_open')) THEN
        DELETE FROM shardwright.tenant_role b WHERE NOT EXISTS (SELECT FROM pg_roles r WHERE r.oid = b.role);
        FOR command IN
            SELECT DISTINCT format('CREATE FUNCTION shardwright.%1$s %2$s; GRANT EXECUTE ON FUNCTION shardwright.%1$s TO PUBLIC', name, definition)
            FROM shardwright.child_tests() WHERE to_regproc('shardwright.' || name) IS NULL
        LOOP
            EXECUTE command;
        END LOOP;
        FOR command IN SELECT shardwright.tenant_policy_changes() LOOP
            EXECUTE command;
        END LOOP;
        FOR command IN
            SELECT 'DROP FUNCTION ' || f.oid::regprocedure FROM pg_proc f
            WHERE pronamespace = 'shardwright'::regnamespace AND proname ^@ 'tenant_test_'
              AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = f.oid)
        LOOP
            EXECUTE command;
        END LOOP;
    END IF;
END $$;

CREATE OR REPLACE VIEW shardwright.tenant_leak AS
SELECT leak.* FROM (SELECT DISTINCT group_name FROM shardwright.tenant_role) g,
    shardwright.tenant_leaks(g.group_name, ARRAY(SELECT relation FROM shardwright.member m WHERE m.group_name = g.group_name), NULL) leak;

REVOKE ALL ON shardwright.tenant_leak FROM PUBLIC;
REVOKE ALL ON FUNCTION shardwright.tenant_leaks, shardwright.child_tests, shardwright.tenant_policy_changes,
    shardwright.refresh_tenant_policies FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.bound_tenant TO PUBLIC;
