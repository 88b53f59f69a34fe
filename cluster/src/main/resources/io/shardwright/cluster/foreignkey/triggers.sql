-- The triggers' part in foreign keys that reach beyond a node: they leave checks and actions for the router.
--
-- PostgreSQL's own triggers stay, and do all that concerns rows on this node. Where a row's parent is elsewhere, their
-- check must not run. It skips a row version that is no longer live, so an earlier trigger supersedes the row by a silent
-- UPDATE that changes nothing, and takes over the checks of all its foreign keys.

-- No row of these two is ever committed. A round is what a statement leaves; deferred checks stay in theirs. The kinds,
-- which are taken in this order, say of a term that:
--   changed, deleted  its parent is gone, and the key acts on the children. A change has the new values after the old.
--   held              its parent is to be locked if there is one
--   needed            a child refers to it
--   orphaned          its parent is gone, and no child may be left unless it has another
--   stray             its children may be strays. Those that a router knows of wait in round -1.
--   unique            at most one row may have it, by a deferrable unique key
--   unseen            it must have no child that is too new for the snapshot
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.pending_check (
    transaction xid8 NOT NULL, round integer NOT NULL, kind text COLLATE "C" NOT NULL, key_id oid NOT NULL, term jsonb NOT NULL);
CREATE INDEX IF NOT EXISTS pending_check_order ON shardwright.pending_check (transaction, round, kind, key_id);
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.owed_checks (transaction xid8, round integer, PRIMARY KEY (transaction, round));
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.parent_change;
REVOKE ALL ON shardwright.pending_check, shardwright.owed_checks, shardwright.parent_change FROM PUBLIC;

-- A client that sets this can only delay its checks, as every round is guarded.
CREATE OR REPLACE FUNCTION shardwright.check_round() RETURNS integer LANGUAGE sql AS $$
    SELECT greatest(0, nullif(current_setting('shardwright.check_round', true), '')::integer)
$$;

-- The first check of a round tells the router, and keeps the transaction from committing until all are made.
CREATE OR REPLACE FUNCTION shardwright.owe_checks() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    this_round integer := shardwright.check_round();
BEGIN
    IF NOT EXISTS (SELECT FROM shardwright.owed_checks WHERE transaction = pg_current_xact_id() AND round = this_round) THEN
        SET CONSTRAINTS shardwright.shardwright_checks_made DEFERRED;
        INSERT INTO shardwright.owed_checks VALUES (pg_current_xact_id(), this_round);
        RAISE INFO 'this write concerns a foreign key across nodes' USING ERRCODE = '01SW3';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shardwright.queue_checks(of_key oid, of_kind text, terms jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO shardwright.pending_check
    SELECT pg_current_xact_id(), shardwright.check_round(), of_kind, of_key, term FROM jsonb_array_elements(terms) term;
    IF FOUND THEN
        PERFORM shardwright.owe_checks();
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shardwright.suspect_strays(of_key oid, terms jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF shardwright.is_watched(of_key) THEN
        PERFORM shardwright.queue_checks(of_key, 'stray', terms);
    END IF;
END $$;

-- As PostgreSQL does, refuses to drop a constraint whose checks are waiting.
CREATE OR REPLACE FUNCTION shardwright.refuse_dropped_checks(kept oid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    key shardwright.known_key;
BEGIN
    SELECT k.* INTO key FROM shardwright.known_key k JOIN shardwright.pending_check ON key_id = id
    WHERE transaction = pg_current_xact_id_if_assigned() AND kind IN ('needed', 'orphaned') AND id <> ALL (kept) LIMIT 1;
    IF FOUND THEN
        RAISE object_in_use USING MESSAGE = format('cannot change constraint "%s" because it has pending trigger events', key.constraint_name);
    END IF;
END $$;

-- The value of the statement "head table tail", run as the table's owner as PostgreSQL's own checks are. Under FORCE ROW
-- LEVEL SECURITY the owner gets the rows through a passing view.
CREATE OR REPLACE FUNCTION shardwright.on_table(
    target regclass, head text, tail text, parameters text[], path text DEFAULT 'pg_catalog, pg_temp') RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    class record;
    source text;
    result text[];
BEGIN
    SELECT relowner::regrole AS owner, relrowsecurity AND relforcerowsecurity AS forced,
           format('%s %s.%I', CASE WHEN relkind = 'r' AND head NOT LIKE '%INTO' THEN 'ONLY' END, relnamespace::regnamespace, relname) AS name
    INTO STRICT class FROM pg_class WHERE oid = target;
    source := class.name;
    IF class.forced AND row_security_active(target) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('%s forces row security, which would hide rows from a foreign key across nodes', target),
            HINT = format('Run on every node: ALTER ROLE %I BYPASSRLS', current_user);
    ELSIF class.forced THEN
        source := format('shardwright.passing_%s_%s_depth', pg_backend_pid(), pg_trigger_depth());
        EXECUTE format('CREATE VIEW %1$s AS SELECT tableoid, ctid, xmin, cmin, xmax, * FROM %2$s;
                        GRANT SELECT, INSERT, UPDATE, DELETE ON %1$s TO %3$s', source, class.name, class.owner);
    END IF;
    result := (SELECT r FROM shardwright.call_runner(class.owner, head || ' ' || source || ' ' || tail, parameters, NULL, false, path) r);
    IF class.forced THEN
        EXECUTE 'DROP VIEW ' || source;
    END IF;
    RETURN result;
END $$;

CREATE OR REPLACE FUNCTION shardwright.quietly_on_table(target regclass, head text, tail text, parameters text[]) RETURNS text[]
LANGUAGE sql SET session_replication_role = replica AS $$
    SELECT shardwright.on_table(target, head, tail, parameters)
$$;

-- The terms that some columns give in the rows c of a table that meet a condition; NULL for none.
CREATE OR REPLACE FUNCTION shardwright.collect_terms(target regclass, columns text[], condition text, parameters text[]) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT (shardwright.on_table(target, format('SELECT ARRAY[%s] FROM', shardwright.collect_sql('c', columns)),
                                 'c WHERE ' || condition, parameters))[1]::jsonb
$$;

-- Whether a row c refers to one of the terms in $1[1].
CREATE OR REPLACE FUNCTION shardwright.refers_sql(key shardwright.known_key) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('EXISTS (SELECT FROM %s WHERE %s)', shardwright.terms_sql(key, 'p'), key.match)
$$;

-- Whether this transaction or one of its subtransactions wrote a row version that it sees. Any other writer has ended. The
-- id of a frozen row can seem to lie ahead.
CREATE OR REPLACE FUNCTION shardwright.is_own_write(writer xid) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    me bigint := pg_current_xact_id()::text;
    later bigint := (writer::text::bigint - me) & 4294967295;
BEGIN
    IF later = 0 OR later >= 2147483648 THEN
        RETURN later = 0;
    END IF;
    BEGIN
        RETURN pg_xact_status((me + later)::text::xid8) = 'in progress';
    EXCEPTION WHEN invalid_parameter_value THEN
        RETURN false;
    END;
END $$;

-- The foreign keys that hold for the rows of a table or partition.
CREATE OR REPLACE FUNCTION shardwright.foreign_keys_of(leaf regclass) RETURNS shardwright.known_key[] LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shardwright.require_current_keys();
    RETURN ARRAY(SELECT k FROM shardwright.known_key k
                 WHERE child IN (SELECT leaf UNION SELECT relid FROM pg_partition_ancestors(leaf)) ORDER BY id);
END $$;

-- A table's deferrable unique and exclusion constraints, each as a key from the table to itself. Only the plain ones match.
CREATE OR REPLACE FUNCTION shardwright.deferrable_keys(leaf regclass) RETURNS SETOF shardwright.known_key LANGUAGE plpgsql STABLE AS $$
DECLARE
    rule record;
    key shardwright.known_key;
BEGIN
    FOR rule IN SELECT c.*, ARRAY(SELECT attname::text FROM unnest(conkey) n JOIN pg_attribute ON (attrelid, attnum) = (conrelid, n)) AS columns,
                       contype <> 'x' AND NOT indnullsnotdistinct AS plain
                FROM pg_constraint c JOIN pg_index ON indexrelid = conindid
                WHERE conrelid = leaf AND contype IN ('p', 'u', 'x') AND condeferrable ORDER BY c.oid LOOP
        key := shardwright.describe_key(leaf, rule.columns, leaf, rule.columns);
        SELECT rule.oid, rule.conname, true, rule.condeferred, CASE WHEN rule.plain THEN key.match END
        INTO key.id, key.constraint_name, key.is_deferrable, key.is_deferred, key.match;
        RETURN NEXT key;
    END LOOP;
END $$;

-- Supersedes the rows c that meet a condition, and queues their checks. A row that fails MATCH FULL is left to PostgreSQL,
-- and the rows of a copy have been checked on the home node. PostgreSQL's check of a deferrable unique key follows a row
-- only within its page, which is known to have happened if one row was at a given place and is still on that page.
CREATE OR REPLACE FUNCTION shardwright.supersede(leaf regclass, condition text, parameters text[], place tid DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    keys shardwright.known_key[] := shardwright.foreign_keys_of(leaf);
    foreign_keys integer := cardinality(keys);
    result text[];
BEGIN
    keys := keys || ARRAY(SELECT shardwright.deferrable_keys(leaf));
    result := shardwright.quietly_on_table(leaf, 'WITH new AS (UPDATE', format(
        'c SET %1$s = c.%1$s WHERE %2$s RETURNING c.ctid AS shardwright_place, %3$s) SELECT ARRAY[%4$s, count(*)::text, min(shardwright_place::text)] FROM new c',
        (SELECT min(name) FROM shardwright.written_column WHERE relation = leaf AND NOT fixed),
        concat_ws(' AND ', condition, (
            SELECT string_agg(format('num_nulls(%s) IN (0, %s)', shardwright.columns_sql('c', child_columns), cardinality(child_columns)), ' AND ')
            FROM unnest(keys) WHERE match_full)),
        shardwright.columns_sql('c', ARRAY(SELECT DISTINCT unnest(child_columns) FROM unnest(keys))),
        (SELECT string_agg(CASE WHEN match IS NULL THEN 'NULL' ELSE shardwright.collect_sql('c', child_columns) END, ', ' ORDER BY ordinality)
         FROM unnest(keys) WITH ORDINALITY)), parameters);
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = leaf AND tgname = 'shardwright_copy') OR result[cardinality(keys) + 1] = '0' THEN
        RETURN;
    END IF;
    FOR n IN 1..cardinality(keys) LOOP
        EXIT WHEN n > foreign_keys AND result[cardinality(keys) + 1] = '1' AND (result[cardinality(keys) + 2]::point)[0] = (place::text::point)[0];
        IF n > foreign_keys AND (keys[n].match IS NULL OR NOT shardwright.is_read_committed()) THEN
            RAISE feature_not_supported USING
                MESSAGE = format('a row of %s points at a row on another node, and deferrable constraint %I could not be checked for it',
                                 leaf, keys[n].constraint_name),
                HINT = 'Make it NOT DEFERRABLE. A plain unique key can be checked at READ COMMITTED.';
        END IF;
        PERFORM shardwright.queue_checks(keys[n].id, CASE WHEN n > foreign_keys THEN 'unique' ELSE 'needed' END, result[n]::jsonb);
    END LOOP;
END $$;

-- Takes over the checks of a trigger's row. Silencing triggers costs the session its plans, so the rows that the same
-- command has written on the next pages are done with it. A client that falsifies the note of those gets PostgreSQL's checks.
CREATE OR REPLACE FUNCTION shardwright.take_over_checks(leaf regclass, place tid, writer xid, command cid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    done text[] := string_to_array(current_setting('shardwright.superseded', true), ' ');
    written text := format('%s/%s/%s', leaf::oid, writer, command);
    beyond tid;
BEGIN
    IF done[1] = written AND place >= done[2]::tid AND place < done[3]::tid THEN
        RETURN;
    END IF;
    beyond := format('(%s,0)', (place::text::point)[0]::bigint + 16);
    PERFORM shardwright.supersede(leaf, format(
        'c.ctid >= %1$L::tid AND c.ctid < %2$L::tid AND (c.ctid = %1$L::tid OR c.xmin = %3$L::xid AND c.cmin = %4$L::cid)',
        place, beyond, writer, command), NULL, place);
    PERFORM set_config('shardwright.superseded', concat_ws(' ', written, place, beyond), true);
END $$;

-- For a row that is about to leave its node, where the parents that have its new shard key are not.
CREATE OR REPLACE FUNCTION shardwright.take_over_leaving() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF cardinality(shardwright.foreign_keys_of(TG_RELID)) > 0 AND TG_RELID IN (SELECT relation FROM shardwright.member_part) THEN
        PERFORM shardwright.take_over_checks(TG_RELID, NEW.ctid, NEW.xmin, NEW.cmin);
    END IF;
    RETURN NULL;
END $$;

-- Does the triggers' work for children that were inserted while triggers were silent.
CREATE OR REPLACE FUNCTION shardwright.check_children(key shardwright.known_key, terms jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shardwright.queue_checks(key.id, CASE WHEN key.validated THEN 'needed' ELSE 'held' END, terms);
    IF key.scope = 'group' AND terms IS NOT NULL THEN
        PERFORM shardwright.hold_parent_keys(key.id), shardwright.suspect_strays(key.id, terms);
    END IF;
END $$;

-- The same for rows that have come from another node.
CREATE OR REPLACE FUNCTION shardwright.check_arrivals(leaf regclass, places tid[]) RETURNS void LANGUAGE sql AS $$
    SELECT shardwright.check_children(k, shardwright.collect_terms(leaf, k.child_columns, 'c.ctid = ANY ($1::tid[])', places::text[]))
    FROM unnest(shardwright.foreign_keys_of(leaf)) k
$$;

-- The same for some rows of a table that a command has inserted, or is about to delete. See SilentWrites.
CREATE OR REPLACE FUNCTION shardwright.note_silent_write(root regclass, condition text, inserted boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    key shardwright.known_key;
    holder regclass;
    terms jsonb;
BEGIN
    FOR key IN SELECT * FROM shardwright.known_key WHERE scope IN ('group', 'cluster') LOOP
        holder := CASE WHEN inserted THEN key.child ELSE key.parent END;
        CONTINUE WHEN coalesce(pg_partition_root(holder), holder) <> root OR NOT inserted AND shardwright.is_link(key.id);
        SELECT answer[1] INTO terms FROM shardwright.rows_as_owner(shardwright.lineage(holder), format('SELECT ARRAY[%s] FROM (SELECT * FROM ',
            shardwright.collect_sql('t', CASE WHEN inserted THEN key.child_columns ELSE key.parent_columns END)),
            holder::text, ') t', NULL, false, condition) answer;
        IF inserted THEN
            PERFORM shardwright.check_children(key, terms);
        ELSE
            PERFORM shardwright.queue_checks(key.id, 'orphaned', terms);
        END IF;
    END LOOP;
END $$;

-- A deferred foreign key locks no parent before the commit, and no foreign key keeps a parent's shard key from changing.
-- So the writers of children share an advisory lock, for which such a change waits.
CREATE OR REPLACE FUNCTION shardwright.hold_parent_keys(of_key oid) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(1398231661, of_key::integer)
$$;

CREATE OR REPLACE FUNCTION shardwright.await_children(of_key oid) RETURNS void LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1398231661, of_key::integer), shardwright.announce_change('shardwright.parent_change');
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RAISE serialization_failure USING
        MESSAGE = 'could not serialize access due to a concurrent change of rows that a foreign key joins', HINT = 'Run the transaction again.';
END $$;

-- Follows the change of some parents' shard keys. They may leave before PostgreSQL's deferred checks of new children.
CREATE OR REPLACE FUNCTION shardwright.note_new_parent_keys(key shardwright.known_key, terms jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF terms IS NULL THEN
        RETURN;
    ELSIF key.scope = 'group' THEN
        PERFORM shardwright.await_children(key.id);
        PERFORM shardwright.suspect_strays(key.id, terms);
        IF NOT shardwright.is_read_committed() AND shardwright.is_watched(key.id) THEN
            PERFORM shardwright.queue_checks(key.id, 'unseen', terms);
        END IF;
    END IF;
    IF key.is_deferrable THEN
        PERFORM shardwright.supersede(oid, 'shardwright.is_own_write(c.xmin) AND ' || shardwright.refers_sql(key), ARRAY[terms::text])
        FROM pg_class WHERE relkind = 'r' AND oid IN (SELECT key.child UNION SELECT relid FROM pg_partition_tree(key.child));
    END IF;
END $$;

-- The foreign keys that a change of the shard key of a table's rows matters to, as their parents' or their children's.
CREATE OR REPLACE FUNCTION shardwright.foreign_keys_minding(root regclass, as_parent boolean) RETURNS SETOF shardwright.known_key
LANGUAGE sql STABLE AS $$
    SELECT k.* FROM shardwright.known_key k, LATERAL (VALUES (CASE WHEN as_parent THEN parent ELSE child END)) side (relation)
    WHERE coalesce(pg_partition_root(relation), relation) = root AND (scope = 'group' OR as_parent AND scope = 'cluster' AND is_deferrable)
    ORDER BY id
$$;

-- The placing links from the child tables of a table, as far as such a change matters to them or their descendants.
CREATE OR REPLACE FUNCTION shardwright.links_minding(root regclass) RETURNS SETOF shardwright.known_key LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- The children are picked first, or the recursion could be planned for every member.
    RETURN QUERY WITH m AS MATERIALIZED (SELECT * FROM shardwright.member WHERE parent = root)
    SELECT k.* FROM m, shardwright.describe_key(m.relation, m.link_columns, m.parent, m.parent_columns) k
    WHERE (EXISTS (SELECT FROM shardwright.foreign_keys_minding(m.relation, true))
        OR EXISTS (SELECT FROM shardwright.foreign_keys_minding(m.relation, false)) OR EXISTS (SELECT FROM shardwright.links_minding(m.relation)))
    ORDER BY m.relation;
END $$;

-- Follows the change of the shard key of the rows that hang on some parents by a placing link, and of their descendants.
CREATE OR REPLACE FUNCTION shardwright.note_new_keys(link shardwright.known_key, terms jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    concerned text := shardwright.refers_sql(link);
    given text[] := ARRAY[terms::text];
    key shardwright.known_key;
BEGIN
    IF terms IS NULL THEN
        RETURN;
    END IF;
    FOR key IN SELECT * FROM shardwright.foreign_keys_minding(link.child, false) LOOP
        PERFORM shardwright.await_children(key.id);
        PERFORM shardwright.suspect_strays(key.id, shardwright.collect_terms(key.child, key.child_columns, concerned, given));
    END LOOP;
    PERFORM shardwright.note_new_parent_keys(k, shardwright.collect_terms(k.parent, k.parent_columns, concerned, given))
    FROM shardwright.foreign_keys_minding(link.child, true) k;
    PERFORM shardwright.note_new_keys(l, shardwright.collect_terms(l.parent, l.parent_columns, concerned, given))
    FROM shardwright.links_minding(link.child) l;
END $$;

-- The same for one row of a table, whose referenced columns are among these.
CREATE OR REPLACE FUNCTION shardwright.note_new_key(root regclass, columns text[], texts text[], still_there boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    key record;
    term text[];
BEGIN
    FOR key IN SELECT k, true AS declared FROM shardwright.foreign_keys_minding(root, true) k WHERE still_there
               UNION ALL SELECT l, false FROM shardwright.links_minding(root) l LOOP
        term := ARRAY(SELECT texts[array_position(columns, name)] FROM unnest((key.k).parent_columns) name);
        IF key.declared THEN
            PERFORM shardwright.note_new_parent_keys(key.k, jsonb_build_array(term));
        ELSE
            PERFORM shardwright.note_new_keys(key.k, jsonb_build_array(term));
        END IF;
    END LOOP;
END $$;

-- What follows writes the parts of the tables' triggers, which have the variables "due" and "away".

CREATE OR REPLACE FUNCTION shardwright.changed_sql(columns text[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('NOT record_image_eq(%s, %s)', shardwright.row_sql('OLD', columns), shardwright.row_sql('NEW', columns))
$$;

-- The columns that decide the node of a table's rows.
CREATE OR REPLACE FUNCTION shardwright.deciding_columns(target regclass) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT coalesce(link_columns, key_columns) FROM shardwright.member WHERE relation = coalesce(pg_partition_root(target), target)
$$;

-- Whether a table on one side of a key has a row that matches some columns of OLD or NEW on the other.
CREATE OR REPLACE FUNCTION shardwright.probe_sql(key shardwright.known_key, of_parent boolean, alias text, columns text[], more_tables regclass[])
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('FROM %s %s %s, (SELECT %s) %s WHERE %s AND %s', CASE relkind WHEN 'r' THEN 'ONLY' END, oid::regclass, own, (
               SELECT string_agg(DISTINCT format('%s.%I AS %I', alias, given, name), ', ')
               FROM unnest(columns, CASE WHEN of_parent THEN key.child_columns ELSE key.parent_columns END) k (given, name)), other,
           (SELECT string_agg(DISTINCT format('shardwright.plans_no_code(%L)', t), ' AND ') FROM unnest(oid::regclass || more_tables) t), key.match)
    FROM pg_class, (VALUES (true, 'p', 'c'), (false, 'c', 'p')) side (is_parent, own, other)
    WHERE oid = CASE WHEN of_parent THEN key.parent ELSE key.child END AND is_parent = of_parent
$$;

-- Sets "due" to whether a query finds a row, or else as told if it would run a user's code.
CREATE OR REPLACE FUNCTION shardwright.try_code(query text, otherwise text DEFAULT 'due := true;') RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT format($code$BEGIN
                PERFORM %s;
                due := FOUND;
            EXCEPTION WHEN prohibited_sql_statement_attempted THEN
                %s
            END;$code$, query, otherwise)
$$;

-- PostgreSQL checks an unchanged reference too if this transaction wrote the row. A parent with another shard key could
-- be moved away before that check, so it is locked here, outside the block that would cost a subtransaction.
CREATE OR REPLACE FUNCTION shardwright.child_code(key shardwright.known_key) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format($code$
        IF TG_OP <> 'DELETE' AND num_nulls(%1$s) = 0 AND (TG_OP = 'INSERT' OR %2$s OR shardwright.is_own_write(OLD.xmin)) THEN
            %3$s
            %4$s
            IF NOT due %5$s THEN
                %6$s
            END IF;
        END IF;$code$,
        shardwright.columns_sql('NEW', key.child_columns),
        shardwright.changed_sql(key.child_columns || CASE key.scope WHEN 'group' THEN shardwright.deciding_columns(key.child) END),
        CASE key.scope WHEN 'group' THEN format('due := shardwright.hold_parent_keys(%s) IS NULL;', key.id) END,
        shardwright.try_code(CASE key.scope
            WHEN 'group' THEN shardwright.probe_sql(key, true, 'NEW', key.child_columns, shardwright.lineage(key.parent) || (shardwright.lineage(key.child))[2:])
                              || ' AND ' || shardwright.same_key_sql(key, 'NEW')
            WHEN 'cluster' THEN probe || ' LIMIT 0' ELSE probe END, 'due := false; away := true;'),
        CASE key.scope WHEN 'group' THEN $sql$OR NOT shardwright.sees_changes('shardwright.parent_change')$sql$ END,
        CASE key.scope WHEN 'placing' THEN 'away := true;' ELSE format($code$IF NOT away THEN
                    LOCK TABLE shardwright.all_shards IN ACCESS SHARE MODE;
                    PERFORM %s FOR KEY SHARE OF p;
                    away := NOT FOUND;
                END IF;
                %s$code$, probe, CASE key.scope WHEN 'group' THEN format(
                    'PERFORM shardwright.suspect_strays(%s, jsonb_build_array(%s));', key.id, shardwright.texts_sql('NEW', key.child_columns)) END) END)
    FROM shardwright.probe_sql(key, true, 'NEW', key.child_columns, NULL) probe
$$;

-- A link's children become strays too if their parent gives its values up to another row, or may yet do so. PostgreSQL
-- reports a row that changes partition as deleted and inserted, and its children elsewhere would be treated accordingly.
CREATE OR REPLACE FUNCTION shardwright.parent_code(key shardwright.known_key) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format($code$
        IF num_nulls(%1$s) = 0 AND (TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND %2$s) THEN
            IF %3$s THEN
                PERFORM shardwright.note_lost_parent(%4$s, TG_OP = 'DELETE', %5$s, %6$s);
            END IF;
            %7$s
        END IF;%8$s$code$,
        shardwright.columns_sql('OLD', key.parent_columns), shardwright.changed_sql(key.parent_columns),
        CASE key.scope WHEN 'group' THEN format('NOT shardwright.is_link(%s)', key.id) ELSE 'true' END,
        key.id, old, shardwright.texts_sql('NEW', key.parent_columns),
        CASE key.scope WHEN 'group' THEN format($code$%s
            IF due THEN
                PERFORM shardwright.suspect_strays(%s, jsonb_build_array(%s));
            END IF;$code$,
            shardwright.try_code(shardwright.probe_sql(key, NOT waits, 'OLD', key.parent_columns, NULL) || ' LIMIT 1'), key.id, old) END,
        CASE WHEN (key.on_update, key.on_delete) <> ('a', 'a') AND (SELECT relkind = 'p' FROM pg_class WHERE oid = key.parent) THEN format($code$
        IF TG_OP = 'INSERT' THEN
            PERFORM shardwright.refuse_new_partition(%s);
        END IF;$code$, key.id) END)
    FROM shardwright.texts_sql('OLD', key.parent_columns) old,
         LATERAL (VALUES (key.is_deferrable AND 'a' IN (key.on_update, key.on_delete))) deferral (waits)
$$;

CREATE OR REPLACE FUNCTION shardwright.note_lost_parent(of_key oid, deleted boolean, old text[], new text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    action "char";
BEGIN
    PERFORM shardwright.require_current_keys();
    IF EXISTS (SELECT FROM shardwright.only_node) THEN
        RETURN;
    END IF;
    SELECT CASE WHEN deleted THEN on_delete ELSE on_update END INTO STRICT action FROM shardwright.known_key WHERE id = of_key;
    PERFORM shardwright.queue_checks(of_key, CASE WHEN action = 'a' THEN 'orphaned' WHEN deleted THEN 'deleted' ELSE 'changed' END,
                                     jsonb_build_array(CASE WHEN deleted OR action = 'a' THEN old ELSE old || new END));
END $$;

CREATE OR REPLACE FUNCTION shardwright.refuse_new_partition(of_key oid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    this_round integer := shardwright.check_round();
BEGIN
    IF EXISTS (SELECT FROM shardwright.pending_check
               WHERE transaction = pg_current_xact_id() AND round = this_round AND kind IN ('deleted', 'orphaned') AND key_id = of_key) THEN
        RAISE feature_not_supported USING
            MESSAGE = (SELECT format('a row of %s cannot change partition, since foreign key %I acts on other nodes', parent, constraint_name)
                       FROM shardwright.known_key WHERE id = of_key),
            HINT = 'Insert the new row, point the referencing rows at it, and delete the old one.';
    END IF;
END $$;

-- Whether a foreign key's action on a reference table is waiting for the router. After SET DEFAULT, PostgreSQL would find
-- that the copy still refers to the parent.
CREATE OR REPLACE FUNCTION shardwright.awaits_action(target regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    sets_default boolean := (
        SELECT bool_or(CASE kind WHEN 'changed' THEN on_update ELSE on_delete END = 'd')
        FROM shardwright.pending_check JOIN shardwright.known_key ON id = key_id
        WHERE transaction = pg_current_xact_id() AND kind IN ('changed', 'deleted')
          AND coalesce(pg_partition_root(child), child) = coalesce(pg_partition_root(target), target));
BEGIN
    IF sets_default THEN
        RAISE feature_not_supported USING
            MESSAGE = format('a foreign key to a sharded table cannot set defaults in the reference table %s', target),
            HINT = 'Update the referencing rows first.';
    END IF;
    RETURN sets_default IS NOT NULL;
END $$;

-- PostgreSQL's own action must leave a copy alone, which will get the changes that the action makes on the home node.
CREATE OR REPLACE FUNCTION shardwright.skip_action() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN shardwright.awaits_action(TG_RELID) THEN NULL WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
END $$;

-- For a table whose rows' shard keys matter to foreign keys. Its children lose their key with their parent, unless an
-- immediate foreign key forbids that. NULL if there is nothing to do.
CREATE OR REPLACE FUNCTION shardwright.new_key_code(root regclass) RETURNS text LANGUAGE sql STABLE AS $$
    WITH link AS (SELECT l FROM shardwright.links_minding(root) l),
    referenced AS (
        SELECT array_agg(DISTINCT name) AS columns
        FROM (SELECT parent_columns FROM shardwright.foreign_keys_minding(root, true) UNION ALL SELECT (l).parent_columns FROM link) k, unnest(parent_columns) name),
    call AS (
        SELECT format('PERFORM shardwright.note_new_key(%L, %L, %s, ', root, columns, shardwright.texts_sql('OLD', columns)) AS text
        FROM referenced WHERE columns IS NOT NULL)
    SELECT format($code$
        IF TG_OP = 'UPDATE' AND %s THEN
            %s
            IF due THEN
                %strue);
            END IF;
        END IF;%s$code$,
        shardwright.changed_sql(shardwright.deciding_columns(root)),
        shardwright.try_code(format('WHERE %sROW(%s) IS DISTINCT FROM ROW(%s)',
            (SELECT string_agg(format('shardwright.plans_no_code(%L) AND ', parent), '') FROM shardwright.ancestry(root)),
            array_to_string(shardwright.key_sql(root, 'OLD'), ', '), array_to_string(shardwright.key_sql(root, 'NEW'), ', '))),
        call.text,
        (SELECT string_agg(format($code$
        IF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND %s THEN
            %s
            IF due THEN
                %sfalse);
            END IF;
        END IF;$code$, shardwright.changed_sql((l).parent_columns),
            shardwright.try_code(shardwright.probe_sql(l, false, 'OLD', (l).parent_columns, NULL) || ' LIMIT 1'), call.text), '')
         FROM link WHERE NOT EXISTS (SELECT FROM shardwright.known_key
                                     WHERE child = (l).child AND scope = 'placing' AND NOT (is_deferrable AND 'a' IN (on_update, on_delete)))))
    FROM call
$$;

-- By table, each with a name that gives its place. The checks are taken over last, as that makes another row of it.
CREATE OR REPLACE FUNCTION shardwright.foreign_key_code() RETURNS TABLE (relation regclass, name text, code text) LANGUAGE sql STABLE AS $$
    SELECT child, 'child ' || constraint_name, shardwright.child_code(k) FROM shardwright.known_key k WHERE scope <> 'node'
    UNION ALL
    SELECT parent, format('parent %s %s', child, constraint_name), shardwright.parent_code(k)
    FROM shardwright.known_key k WHERE scope IN ('group', 'cluster')
    UNION ALL
    SELECT m.relation, 'new key', code FROM shardwright.member m, shardwright.new_key_code(m.relation) code
    WHERE code IS NOT NULL AND m.group_name IS NOT NULL AND EXISTS (SELECT FROM shardwright.known_key WHERE scope IN ('group', 'cluster'))
    UNION ALL
    SELECT DISTINCT child, 'take over', $code$
        IF away THEN
            PERFORM shardwright.take_over_checks(TG_RELID, NEW.ctid, NEW.xmin, NEW.cmin);
        END IF;$code$
    FROM shardwright.known_key WHERE scope <> 'node'
$$;

REVOKE ALL ON FUNCTION shardwright.owe_checks, shardwright.queue_checks, shardwright.suspect_strays, shardwright.on_table,
    shardwright.quietly_on_table, shardwright.collect_terms, shardwright.foreign_keys_of, shardwright.supersede, shardwright.take_over_checks,
    shardwright.check_children, shardwright.check_arrivals, shardwright.note_silent_write, shardwright.await_children, shardwright.note_new_parent_keys,
    shardwright.note_new_keys, shardwright.note_new_key, shardwright.note_lost_parent FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.take_over_leaving, shardwright.skip_action, shardwright.is_own_write TO PUBLIC;
