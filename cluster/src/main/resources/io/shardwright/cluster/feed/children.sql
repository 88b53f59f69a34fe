-- Keeps each row of a child table on its parent's node, or on the NULL key's if it has no parent. ChildRows is the
-- router's half, and explains the design. A reference is a JSON array with the texts of a link's columns.

-- The placing links. Without a valid constraint that is checked at once, a link allows parentless rows. A parent can leave
-- its children behind unless a constraint acts, or refuses, at once.
CREATE OR REPLACE VIEW shardwright.child_link AS
SELECT m.relation AS child, m.link_columns, m.parent, m.parent_columns, m.group_name, constraints.*
FROM shardwright.member m, LATERAL (
    SELECT bool_or(convalidated AND NOT condeferrable) IS NOT TRUE AS allows_parentless,
           min(conname::text) FILTER (WHERE convalidated AND NOT condeferrable) AS enforced_by,
           bool_or(confdeltype <> 'a' OR NOT condeferrable) IS NOT TRUE AS delete_abandons,
           bool_or(confupdtype <> 'a' OR NOT condeferrable) IS NOT TRUE AS update_abandons
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conrelid = m.relation AND confrelid = m.parent
      AND conkey = shardwright.column_numbers(m.relation, m.link_columns)
      AND confkey = shardwright.column_numbers(m.parent, m.parent_columns)) constraints
WHERE m.parent IS NOT NULL;

-- Whether some columns of row p equal one of the references in $1[1], which come from these columns of that source.
CREATE OR REPLACE FUNCTION shardwright.is_among_sql(columns text[], source regclass, source_columns text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('(%s) IN (SELECT %s FROM jsonb_array_elements($1[1]::jsonb) reference)',
                  string_agg(format('p.%I', name), ', ' ORDER BY n),
                  string_agg(format('(reference->>%s)::%s', n - 1, format_type(shardwright.base_type(atttypid), -1)), ', ' ORDER BY n))
    FROM unnest(columns, source_columns) WITH ORDINALITY k (name, theirs, n) JOIN pg_attribute ON (attrelid, attname) = (source, theirs)
$$;

-- The parts of the tables' triggers that notice a child without its parent, and a parent that comes or goes. The
-- parent is locked outside the block that catches errors, where a lock would cost a subtransaction.
CREATE OR REPLACE FUNCTION shardwright.placement_code() RETURNS TABLE (relation regclass, name text, code text)
LANGUAGE sql STABLE AS $$
    WITH link AS MATERIALIZED (
        SELECT l.*, (SELECT string_agg(format('p.%I = NEW.%I', theirs, own), ' AND ') FROM unnest(link_columns, parent_columns) k (own, theirs)) AS is_parent,
               (SELECT string_agg(format('c.%I = OLD.%I', own, theirs), ' AND ') FROM unnest(link_columns, parent_columns) k (own, theirs)) AS is_child
        FROM shardwright.child_link l)
    SELECT child, 'placement', format($code$
        IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND NOT record_image_eq(%1$s, %2$s) THEN
            IF %2$s IS NOT NULL THEN
                %6$s
                IF NOT due THEN
                    PERFORM FROM %3$s p WHERE shardwright.plans_no_code(%3$L) AND %4$s FOR KEY SHARE;
                    due := NOT FOUND;
                END IF;
                away := away OR due;
            ELSE
                due := NOT shardwright.holds_parentless(%5$L);
            END IF;
            IF due THEN
                PERFORM shardwright.record(CASE TG_OP WHEN 'INSERT' THEN 'new child' ELSE 'child' END, ARRAY[TG_RELID], ARRAY[NEW.ctid]);
            END IF;
        END IF;$code$,
        shardwright.row_sql('OLD', link_columns), shardwright.row_sql('NEW', link_columns), parent, is_parent, group_name,
        shardwright.try_code(format('FROM %1$s WHERE shardwright.plans_no_code(%1$L) LIMIT 0', parent)))
    FROM link
    UNION ALL
    SELECT parent, 'placement of ' || child, format($code$
        IF (TG_OP = 'DELETE' AND %1$L OR TG_OP = 'UPDATE' AND %2$L AND NOT record_image_eq(%3$s, %4$s)) AND %3$s IS NOT NULL THEN
            %6$s
            IF due OR NOT shardwright.is_read_committed() THEN
                PERFORM shardwright.record('parent gone', ARRAY[%5$L::regclass::oid], NULL, to_json(%7$s)::text);
            END IF;
        END IF;$code$,
        delete_abandons, update_abandons, shardwright.row_sql('OLD', parent_columns), shardwright.row_sql('NEW', parent_columns),
        child, shardwright.try_code(format('FROM %1$s c WHERE shardwright.plans_no_code(%1$L) AND %2$s LIMIT 1', child, is_child)),
        shardwright.texts_sql('OLD', parent_columns))
    FROM link WHERE delete_abandons OR update_abandons
    UNION ALL
    -- No parentless row can wait for an id that is random, or that the sequence gave and that is not suspect. One may
    -- come before the commit, though, and then waits for the id's lock.
    SELECT parent, 'placement by ' || parent_columns::text, format($code$
        IF TG_OP = 'INSERT' THEN
            due := (current_setting('shardwright.ids_given', true) = 'on') IS TRUE;
            %1$s
        ELSE
            due := TG_OP = 'UPDATE' AND NOT record_image_eq(%2$s, %3$s);
        END IF;
        IF due AND %3$s IS NOT NULL THEN
            PERFORM shardwright.record('parent new', ARRAY[%4$s], NULL, to_json(%5$s)::text);
        END IF;$code$,
        coalesce((SELECT format(CASE WHEN k.random THEN 'IF NOT due THEN PERFORM shardwright.lock_ids(%s, ARRAY[shardwright.value_text(NEW.%I)]); END IF;'
                                     ELSE 'due := due OR NOT shardwright.accept_generated(%s, NEW.%I);' END, k.token, k.columns[1])
                  FROM shardwright.id_key k
                  WHERE (k.relation, k.columns) = (parent, parent_columns) AND (k.random OR k.sequence IS NOT NULL) ORDER BY k.name LIMIT 1),
                 'due := true;'),
        shardwright.row_sql('OLD', parent_columns), shardwright.row_sql('NEW', parent_columns),
        string_agg(format('%L::regclass::oid', child), ', ' ORDER BY child::text), shardwright.texts_sql('NEW', parent_columns))
    FROM link WHERE allows_parentless GROUP BY parent, parent_columns
$$;

CREATE OR REPLACE FUNCTION shardwright.holds_parentless(group_name text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    test text := shardwright.ownership_test(group_name);
    owned boolean;
BEGIN
    EXECUTE format('SELECT %s(NULL%s)', test, repeat(', NULL', (
        SELECT min(pronargs) - 1 FROM pg_proc WHERE pronamespace = 'shardwright'::regnamespace AND proname = split_part(test, '.', 2)::name)))
    INTO owned;
    RETURN owned;
END $$;

-- What the router must ask outside the transaction, if its snapshot lasts: whether it has missed a row that meets a condition.
CREATE OR REPLACE FUNCTION shardwright.doubts(relation regclass, condition text, referenced jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE WHEN shardwright.is_read_committed() THEN '[]' ELSE jsonb_build_array(jsonb_build_object(
        'do', 'missed', 'relation', relation, 'condition', condition, 'references', referenced,
        'horizon', pg_snapshot_xmin(pg_current_snapshot())::text, 'asker', pg_current_xact_id_if_assigned()::xid::text)) END
$$;

-- Answers one of those. A row that the asker has deleted or locked is not one that it has missed.
CREATE OR REPLACE FUNCTION shardwright.has_missed_rows(doubt jsonb) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
BEGIN
    PERFORM shardwright.await_prepared();
    RETURN shardwright.ask(ARRAY[(doubt->>'relation')::regclass], $sql$SELECT '{}'::text[] FROM $sql$, format(
        'WHERE %s AND age(shardwright_xmin) BETWEEN 0 AND age(%L::xid8::xid) AND shardwright_xmax IS DISTINCT FROM %L::xid LIMIT 1',
        doubt->>'condition', doubt->>'horizon', doubt->>'asker'), ARRAY[doubt->>'references']) IS NOT NULL;
EXCEPTION WHEN lock_not_available OR undefined_table OR undefined_column THEN
    -- The asking transaction has made or altered the table, and so keeps all other writers off it.
    RETURN false;
END $$;

-- Locks this node's rows of a child table that have one of some parents, or any if that is NULL, and records that they must
-- follow. Gives the doubts.
CREATE OR REPLACE FUNCTION shardwright.record_followers(child regclass, parents jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    link shardwright.member := (SELECT m FROM shardwright.member m WHERE m.relation = child);
    condition text := CASE WHEN parents IS NULL THEN shardwright.row_sql('p', link.link_columns) || ' IS NOT NULL'
                           ELSE shardwright.is_among_sql(link.link_columns, link.parent, link.parent_columns) END;
    found_rows text[] := shardwright.ask(
        ARRAY[child], 'SELECT ARRAY[array_agg(part)::text, array_agg(place)::text] FROM (SELECT shardwright_part, shardwright_place FROM ',
        format('WHERE %s FOR UPDATE) locked (part, place)', condition), ARRAY[parents::text]);
BEGIN
    IF found_rows[1] IS NOT NULL THEN
        PERFORM shardwright.record('follower', found_rows[1]::oid[], found_rows[2]::tid[]);
    END IF;
    RETURN shardwright.doubts(child, condition, parents);
END $$;

-- For a table or partition that has been truncated.
CREATE OR REPLACE FUNCTION shardwright.record_abandoned(target regclass) RETURNS void LANGUAGE sql AS $$
    SELECT shardwright.record('parent gone', ARRAY[child::oid], NULL) FROM shardwright.child_link
    WHERE parent = coalesce(pg_partition_root(target), target) AND shardwright.ask(ARRAY[child],
        $sql$SELECT '{}'::text[] FROM $sql$, 'LIMIT 1', NULL) IS NOT NULL
$$;

-- How the router learns of a link. Names are given as TableName has them.
CREATE OR REPLACE FUNCTION shardwright.describe_link(child regclass) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('child', shardwright.table_name(relation), 'parent', shardwright.table_name(parent), 'group', group_name)
    FROM shardwright.member WHERE relation = coalesce(pg_partition_root(child), child)
$$;

-- The rows at some places of a child table or partition, each with its reference, as ChildRows.Unplaced.
CREATE OR REPLACE FUNCTION shardwright.describe_unplaced(part regclass, places tid[]) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object('link', shardwright.describe_link(part), 'relation', part, 'rows', (shardwright.ask(
        ARRAY[part], format($sql$SELECT ARRAY[coalesce(jsonb_object_agg(shardwright_place, %s), '{}')::text] FROM $sql$,
                            shardwright.texts_sql('p', link_columns)),
        'WHERE shardwright_place = ANY ($1::tid[])', shardwright.latest_places(part, places)))[1]::jsonb)
    FROM shardwright.member WHERE relation = coalesce(pg_partition_root(part), part)
$$;

-- Locks the parents that this node has among some references, and gives the positions of those references.
CREATE OR REPLACE FUNCTION shardwright.lock_parents(link shardwright.child_link, referenced jsonb) RETURNS text[] LANGUAGE sql AS $$
    SELECT shardwright.ask(ARRAY[link.parent],
        'SELECT ARRAY(SELECT (e.n - 1)::text FROM jsonb_array_elements($1[1]::jsonb) WITH ORDINALITY e (reference, n) WHERE EXISTS (SELECT FROM ',
        format('WHERE %s FOR KEY SHARE))', string_agg(
            format('p.%I = (e.reference->>%s)::%s', theirs, n - 1, format_type(shardwright.base_type(atttypid), -1)), ' AND ')),
        ARRAY[referenced::text])
    FROM unnest(link.link_columns, link.parent_columns) WITH ORDINALITY k (own, theirs, n)
    JOIN pg_attribute ON (attrelid, attname) = (link.child, own)
$$;

-- On the NULL key's node: the lock by which a new parent and a new parentless row wait for each other. Equal numbers may
-- differ in their last zeros, and equal texts in their last spaces.
CREATE OR REPLACE FUNCTION shardwright.lock_references(parent regclass, referenced jsonb) RETURNS void LANGUAGE sql AS $$
    SELECT shardwright.lock_ids(-(parent::oid::bigint), ARRAY(
        SELECT md5(ARRAY(SELECT regexp_replace(value, '(\.[0-9]*[1-9])0+$|\.0+$| +$', '\1')
                         FROM jsonb_array_elements_text(reference) value)::text)
        FROM jsonb_array_elements(referenced) reference))
$$;

-- Raises PostgreSQL's own error for a reference that a link's constraint does not allow.
CREATE OR REPLACE FUNCTION shardwright.refuse_parentless(link shardwright.child_link, reference jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    child jsonb := shardwright.table_name(link.child);
    parent text := shardwright.table_name(link.parent)->>'name';
BEGIN
    RAISE foreign_key_violation USING
        MESSAGE = format('insert or update on table "%s" violates foreign key constraint "%s"', child->>'name', link.enforced_by),
        DETAIL = CASE WHEN shardwright.sees_all_rows(link.child)
                      THEN format('Key (%s)=(%s) is not present in table "%s".', array_to_string(link.link_columns, ', '),
                                  array_to_string(ARRAY(SELECT jsonb_array_elements_text(reference)), ', '), parent)
                      ELSE format('Key is not present in table "%s".', parent) END,
        SCHEMA = child->>'schema', TABLE = child->>'name', CONSTRAINT = link.enforced_by;
END $$;

-- The references of a parent's child rows to one of its ids, as far as they are beyond some number. See ids_ahead().
CREATE OR REPLACE FUNCTION shardwright.references_ahead(of_parent regclass, columns text[], beyond numeric) RETURNS nummultirange
LANGUAGE sql AS $$
    SELECT coalesce(range_agg(shardwright.id_range(id::numeric)), '{}')
    FROM shardwright.child_link l, unnest(shardwright.ask(
        ARRAY[l.child], format('SELECT ARRAY(SELECT DISTINCT p.%I::numeric::text FROM ', l.link_columns[1]),
        format('WHERE p.%I %s)', l.link_columns[1], coalesce('> ' || beyond, 'IS NOT NULL')), NULL)) id
    WHERE (l.parent, l.parent_columns) = (of_parent, columns) AND l.allows_parentless
$$;

-- The payload and the result are JSON objects in base 64. ChildRows has the requests.
CREATE OR REPLACE FUNCTION shardwright.serve_children(payload text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    request jsonb := convert_from(decode(payload, 'base64'), 'UTF8');
    referenced jsonb := request->'references';
    link shardwright.child_link;
    result jsonb := '{}';
    places tid[];
BEGIN
    IF request ? 'child' THEN
        SELECT * INTO link FROM shardwright.child_link WHERE child = (request->>'child')::regclass;
    END IF;
    IF request ? 'child' AND link.child IS NULL THEN
        -- The table is being sharded, and no row can have come here yet.
        request := '{"do": "nothing"}';
    END IF;
    CASE request->>'do'
    WHEN 'nothing' THEN
        NULL;
    WHEN 'find' THEN
        result := jsonb_build_object('snapshot', pg_current_snapshot()::text, 'allowsParentless', link.allows_parentless);
        result := result || jsonb_build_object('found', shardwright.lock_parents(link, referenced));
        IF request ? 'since' THEN
            result := result || jsonb_build_object(
                'left', shardwright.rows_left((request->>'since')::pg_snapshot, ARRAY(SELECT relname FROM pg_class WHERE oid = link.parent)),
                'doubts', CASE WHEN link.allows_parentless THEN shardwright.doubts(
                    link.parent, shardwright.is_among_sql(link.parent_columns, link.child, link.link_columns), referenced) END);
        END IF;
    WHEN 'suspect' THEN
        INSERT INTO shardwright.pending_entry
        SELECT pg_current_xact_id(), k.name, 1, ARRAY(SELECT jsonb_array_elements_text(reference)), ''
        FROM shardwright.id_key k, jsonb_array_elements(referenced) reference
        WHERE (k.relation, k.columns) = (link.parent, link.parent_columns) AND (k.random OR k.sequence IS NOT NULL);
        IF FOUND THEN
            PERFORM shardwright.owe_entries();
        END IF;
    WHEN 'refuse' THEN
        PERFORM shardwright.refuse_parentless(link, referenced->0);
    WHEN 'lock' THEN
        PERFORM shardwright.lock_references(link.parent, referenced);
    WHEN 'adopt' THEN
        PERFORM shardwright.lock_references(link.parent, referenced);
        result := jsonb_build_object('doubts', shardwright.record_followers(link.child, referenced));
        result := result || jsonb_build_object('pending', shardwright.pending_changes() <> '');
    WHEN 'remove' THEN
        places := ARRAY(SELECT jsonb_array_elements_text(request->'places')::tid);
        -- A row that has changed since it was described may have another parent.
        PERFORM shardwright.record('follower', ARRAY[(request->>'relation')::regclass::oid], ARRAY[place])
        FROM unnest(places) place WHERE currtid2(request->>'relation', place) <> place;
        result := shardwright.remove_moved((request->>'relation')::regclass, places::text[]);
    WHEN 'missed' THEN
        result := jsonb_build_object('missed', shardwright.has_missed_rows(request));
    END CASE;
    RETURN encode(convert_to(result::text, 'UTF8'), 'base64');
END $$;

-- What a router calls on a client's connection. See take.sql for the signature.
CREATE OR REPLACE FUNCTION shardwright.call_for_children(payload text, signature text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardwright.check_signature(payload, signature);
    RETURN shardwright.serve_children(payload);
END $$;

SELECT shardwright.pin_row_format('serve_children');
ALTER FUNCTION shardwright.serve_children SET enable_seqscan = off SET standard_conforming_strings = on;

REVOKE ALL ON FUNCTION shardwright.has_missed_rows, shardwright.record_followers, shardwright.record_abandoned,
    shardwright.describe_unplaced, shardwright.lock_parents, shardwright.lock_references, shardwright.references_ahead,
    shardwright.refuse_parentless, shardwright.serve_children FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.call_for_children TO PUBLIC;
