-- Derives a node's triggers, stand-ins and retired sequences from its members and its schema.

-- The users' tables and sequences that the router's role can alter.
CREATE OR REPLACE VIEW shardwright.user_relation AS
SELECT c.oid::regclass AS relation, c.relkind AS kind
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'S') AND c.relpersistence <> 't' AND c.oid >= 16384
  AND n.nspname NOT IN ('shardwright', 'information_schema')
  AND pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d
                  WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e');

-- Row triggers go on a member itself, and PostgreSQL copies them to its partitions. Statement triggers go on each.
-- A row's test is in WHEN, where passing it queues nothing, and COPY keeps its batches.
CREATE OR REPLACE FUNCTION shardwright.wanted_triggers(is_home boolean)
RETURNS TABLE (relation regclass, name text, events text, action text) LANGUAGE sql STABLE AS $$
    SELECT m.relation, t.*
    FROM shardwright.member m,
         format('%s(%s)', shardwright.ownership_test(m.group_name),
                (SELECT string_agg('NEW.' || quote_ident(k), ', ') FROM unnest(m.key_columns) k)) owned,
         LATERAL (VALUES
            ('1 shardwright_leaving', 'AFTER INSERT OR UPDATE',
             format('FOR EACH ROW WHEN (NOT %s) EXECUTE FUNCTION shardwright.take_over_leaving()', owned)),
            ('shardwright_insert', 'AFTER INSERT',
             format($t$FOR EACH ROW WHEN (NOT %s) EXECUTE FUNCTION shardwright.record_change('insert')$t$, owned)),
            ('shardwright_update', 'AFTER UPDATE',
             format($t$FOR EACH ROW WHEN (NOT %s) EXECUTE FUNCTION shardwright.record_change('move')$t$, owned))) t
    WHERE m.group_name IS NOT NULL AND m.parent IS NULL
    UNION ALL
    SELECT p.relation, 'shardwright_abandon', 'AFTER TRUNCATE', $t$EXECUTE FUNCTION shardwright.record_change('parent gone')$t$
    FROM shardwright.member_part p JOIN pg_class c ON c.oid = p.relation
    WHERE c.relkind = 'r' AND p.root IN (SELECT parent FROM shardwright.member)
    UNION ALL
    SELECT p.relation, t.name, t.events, t.action
    FROM shardwright.member_part p JOIN pg_class c ON c.oid = p.relation,
         LATERAL (VALUES
            (is_home AND p.relation = p.root, 'shardwright_record', 'AFTER INSERT OR UPDATE OR DELETE',
             $t$FOR EACH ROW EXECUTE FUNCTION shardwright.record_change('row')$t$),
            (is_home AND c.relkind = 'r', 'shardwright_truncate', 'AFTER TRUNCATE',
             $t$EXECUTE FUNCTION shardwright.record_change('truncate')$t$),
            (NOT is_home, 'shardwright_copy', 'BEFORE INSERT OR UPDATE OR DELETE',
             $t$EXECUTE FUNCTION shardwright.refuse_write()$t$),
            -- With this trigger, an update of the copy waits for every writer of its children. So only a copy that needs it has it.
            (NOT is_home AND p.relation = p.root AND EXISTS (
                 SELECT FROM pg_constraint k
                 WHERE k.conrelid = p.root AND (k.confdeltype IN ('c', 'n', 'd') OR k.confupdtype IN ('c', 'n', 'd'))
                   AND coalesce(pg_partition_root(k.confrelid), k.confrelid) NOT IN (
                       SELECT m.relation FROM shardwright.member m WHERE m.group_name IS NULL)),
             'shardwright_copy_action', 'BEFORE UPDATE OR DELETE',
             'FOR EACH ROW WHEN (pg_trigger_depth() > 0) EXECUTE FUNCTION shardwright.skip_action()'),
            (NOT is_home AND p.relation = p.root, 'shardwright_copy_row', 'AFTER INSERT OR UPDATE OR DELETE',
             $t$FOR EACH ROW WHEN (pg_trigger_depth() > 0) EXECUTE FUNCTION shardwright.refuse_write()$t$)
         ) t (wanted, name, events, action)
    WHERE p.group_name IS NULL AND t.wanted
    UNION ALL
    SELECT u.relation, 'shardwright_home', 'AFTER INSERT', 'FOR EACH ROW EXECUTE FUNCTION shardwright.relay_row()'
    FROM shardwright.user_relation u
    WHERE NOT is_home AND u.kind = 'r' AND u.relation NOT IN (SELECT p.relation FROM shardwright.member_part p)
$$;

CREATE OR REPLACE FUNCTION shardwright.refresh_triggers(is_home boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT CASE WHEN wanted.name IS NULL THEN format('DROP TRIGGER %I ON %s', present.name, present.relation::regclass)
                    ELSE format('SELECT shardwright.create_trigger(%L, %L)', wanted.relation, format(
                        'CREATE TRIGGER %I %s ON %s %s', wanted.name, wanted.events, wanted.relation, wanted.action)) END
        FROM shardwright.wanted_triggers(is_home) wanted
        FULL JOIN (SELECT tgrelid AS relation, tgname::text AS name FROM pg_trigger
                   WHERE tgname ~ '^(\d )?shardwright_' AND tgname <> 'shardwright_member' AND tgparentid = 0
                     AND tgfoid IN ('shardwright.refuse_write'::regproc, 'shardwright.record_change'::regproc,
                                    'shardwright.take_over_leaving'::regproc, 'shardwright.skip_action'::regproc,
                                    'shardwright.relay_row'::regproc)
                     AND tgrelid IN (SELECT relation::oid FROM shardwright.user_relation)) present
            ON present.relation = wanted.relation::oid AND present.name = wanted.name COLLATE "C"
        WHERE wanted.name IS NULL OR present.name IS NULL
        ORDER BY wanted.name IS NOT NULL
    LOOP
        EXECUTE command;
    END LOOP;
    -- DISABLE TRIGGER USER must not reach ours. On a copy, the users' own have already fired on the home node.
    FOR command IN
        WITH copy AS (SELECT relation::oid FROM shardwright.member_part WHERE group_name IS NULL AND NOT is_home)
        SELECT format('ALTER TABLE ONLY %s ENABLE TRIGGER %I', tgrelid::regclass, tgname) FROM pg_trigger
        WHERE tgname ~ '^(\d )?shardwright_' AND tgenabled <> 'O' AND tgrelid IN (SELECT relation::oid FROM shardwright.user_relation)
        UNION ALL
        SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) FROM pg_trigger
        WHERE tgrelid IN (TABLE copy) AND NOT tgisinternal AND tgname !~ '^(\d )?shardwright_' AND tgenabled <> 'D'
        UNION ALL
        SELECT format('ALTER TABLE ONLY %s DISABLE RULE %I', ev_class::regclass, rulename) FROM pg_rewrite
        WHERE ev_class IN (TABLE copy) AND ev_enabled <> 'D'
    LOOP
        EXECUTE command;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shardwright.refresh_rules() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning SET jit = off AS $$
DECLARE
    number integer := (SELECT node_number FROM shardwright.feed_setting);
    stranger record;
BEGIN
    SELECT p.relation, c.relowner::regrole AS owner, c.relnamespace::regnamespace AS schema INTO stranger
    FROM shardwright.member_part p JOIN pg_class c ON c.oid = p.relation
    WHERE NOT (pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(c.relnamespace, 'USAGE')) LIMIT 1;
    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('the router''s role must have the rights of the owner of %s, which is on several nodes', stranger.relation),
            HINT = format('Run on every node: GRANT %1$s TO %2$I; GRANT USAGE ON SCHEMA %3$s TO %2$I',
                          stranger.owner, current_user, stranger.schema);
    END IF;
    PERFORM shardwright.refresh_parents();
    PERFORM shardwright.refresh_stand_ins(number = 0);
    PERFORM shardwright.refresh_triggers(number = 0);
    PERFORM shardwright.refresh_runners();
    PERFORM shardwright.refresh_keys();
    PERFORM shardwright.refresh_tenant_policies();
    IF number > 0 THEN
        PERFORM shardwright.retire_sequences();
    END IF;
END $$;

-- Follows the users' DDL, and undoes what would open a way round a role's binding to its tenant. Shardwright's own steps
-- leave that check out: they enlist a group's tables one by one, and half a group would seem to have such ways.
CREATE OR REPLACE FUNCTION shardwright.refresh() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    leak record;
BEGIN
    PERFORM shardwright.refresh_rules();
    IF EXISTS (SELECT FROM shardwright.tenant_role) THEN
        FOR leak IN SELECT * FROM shardwright.tenant_leak LIMIT 1 LOOP
            RAISE feature_not_supported USING
                MESSAGE = 'this would undo the binding of a role to its tenant. ' || leak.cause, HINT = leak.remedy;
        END LOOP;
    END IF;
END $$;

REVOKE ALL ON FUNCTION shardwright.refresh_triggers, shardwright.refresh_rules FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.refresh TO PUBLIC;
