-- A link is a foreign key between sharded tables that does not pair their shard keys, such as one by id. PostgreSQL
-- enforces it on each node. Here it is enforced that child and parent have one shard key, so that no move parts them.

-- Every foreign key, with conditions on its child row c and its parent row p.
CREATE OR REPLACE VIEW shardwright.foreign_key AS
SELECT f.oid AS id, f.conname::text AS constraint_name, f.conrelid::regclass AS child, f.confrelid::regclass AS parent,
       f.condeferrable AS deferrable, f.convalidated AS validated,
       array_agg(c.attname::text ORDER BY k.n) AS child_columns, array_agg(p.attname::text ORDER BY k.n) AS parent_columns,
       string_agg(format('p.%I %s c.%I%s', p.attname, shardwright.operator_sql(k.operator), c.attname,
                         CASE WHEN p.attcollation <> c.attcollation THEN ' COLLATE ' || p.attcollation::regcollation END),
                  ' AND ' ORDER BY k.n) AS match
FROM pg_catalog.pg_constraint f
CROSS JOIN unnest(f.conkey, f.confkey, f.conpfeqop) WITH ORDINALITY k (own, other, operator, n)
JOIN pg_catalog.pg_attribute c ON (c.attrelid, c.attnum) = (f.conrelid, k.own)
JOIN pg_catalog.pg_attribute p ON (p.attrelid, p.attnum) = (f.confrelid, k.other)
WHERE f.contype = 'f' AND f.conparentid = 0 AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = f.oid)
GROUP BY f.oid, f.conname, f.conrelid, f.confrelid, f.condeferrable, f.convalidated;

-- Derived from the schema by refresh_keys().
CREATE TABLE IF NOT EXISTS shardwright.link (
    id oid PRIMARY KEY,
    name text NOT NULL,
    child regclass NOT NULL,
    parent regclass NOT NULL,
    is_deferrable boolean NOT NULL,
    child_columns text[] NOT NULL,
    parent_columns text[] NOT NULL,
    child_key text[] NOT NULL,
    parent_key text[] NOT NULL,
    match text NOT NULL
);

-- The links whose older rows have been read, and found to keep the rule.
CREATE TABLE IF NOT EXISTS shardwright.checked_link (id oid PRIMARY KEY);
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.parent_change;

-- The checks of deferrable links that wait for the commit. No row is ever committed.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.pending_link (link oid, referenced text[], shard_key text[], of_parent boolean);

REVOKE ALL ON shardwright.link, shardwright.checked_link, shardwright.parent_change, shardwright.pending_link FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.refresh_links() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wanted shardwright.link[] := ARRAY(
        WITH part AS MATERIALIZED (SELECT * FROM shardwright.sharded_part)
        SELECT (f.id, f.constraint_name, f.child, f.parent, f.deferrable, f.child_columns, f.parent_columns, c.key_columns,
                p.key_columns, f.match)::shardwright.link
        FROM shardwright.foreign_key f JOIN part c ON c.relation = f.child JOIN part p ON p.relation = f.parent
        WHERE cardinality(c.key_columns) = cardinality(p.key_columns) AND EXISTS (
            SELECT * FROM unnest(c.key_columns, p.key_columns) EXCEPT SELECT * FROM unnest(f.child_columns, f.parent_columns)));
BEGIN
    DELETE FROM shardwright.link l WHERE l <> ALL (wanted);
    INSERT INTO shardwright.link SELECT * FROM unnest(wanted) WHERE id NOT IN (SELECT id FROM shardwright.link);
    DELETE FROM shardwright.checked_link WHERE id NOT IN (SELECT id FROM shardwright.link);
END $$;

-- Whether two rows have different shard keys.
CREATE OR REPLACE FUNCTION shardwright.apart_sql(one text, one_key text[], other text, other_key text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT '(' || string_agg(format('%s.%I IS DISTINCT FROM %s.%I', one, a, other, b), ' OR ') || ')'
    FROM unnest(one_key, other_key) k (a, b)
$$;

-- Whether child c points at parent p, and has another shard key.
CREATE OR REPLACE FUNCTION shardwright.stray_sql(link shardwright.link) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT link.match || ' AND ' || shardwright.apart_sql('c', link.child_key, 'p', link.parent_key)
$$;

-- Compares some columns of row p with texts.
CREATE OR REPLACE FUNCTION shardwright.has_values_sql(relation regclass, columns text[], texts text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(CASE WHEN value IS NULL THEN format('p.%I IS NULL', name)
                           WHEN t.oid < 16384 THEN format('p.%I = %L::%s', name, value, format_type(t.oid, -1))
                           ELSE format($sql$format('%%s', p.%I) = %L$sql$, name, value) END, ' AND ')
    FROM unnest(columns, texts) k (name, value)
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (relation, name) JOIN pg_type t ON t.oid = shardwright.base_type(a.atttypid)
$$;

CREATE OR REPLACE FUNCTION shardwright.refuse_strays(link shardwright.link, condition text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF shardwright.ask(ARRAY[link.parent, link.child], $sql$SELECT '{}'::text[] FROM $sql$,
                       format('WHERE %s AND (%s) LIMIT 1', shardwright.stray_sql(link), condition), NULL) IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('by foreign key %I, a row of %s points at a row of %s that has another shard key, so the two could come to lie on different nodes',
                             link.name, link.child, link.parent),
            HINT = format('Give both rows the same %s, in one statement if it changes. If rows must point across keys, make %s a reference table or drop the foreign key.',
                          array_to_string(link.child_key, ' and '), link.parent),
            CONSTRAINT = link.name;
    END IF;
END $$;

-- Looks at a parent and its children, unless it has the shard key that is expected: that of a child which now points at
-- it, or the one that it had itself.
--
-- A deferred foreign key locks no parent before the commit, and no foreign key keeps a parent's shard key from changing.
-- So the writers of children share an advisory lock, for which such a change waits.
CREATE OR REPLACE FUNCTION shardwright.check_link(link_id oid, referenced text[], shard_key text[], of_parent boolean) RETURNS void
LANGUAGE plpgsql SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET lc_monetary = 'C' SET lock_timeout = '500ms' AS $$
DECLARE
    link shardwright.link;
    is_parent text;
    unexpected boolean;
BEGIN
    SELECT * INTO link FROM shardwright.link WHERE id = link_id;
    IF NOT FOUND THEN
        -- It has been dropped since, or was made after the snapshot.
        IF NOT shardwright.is_read_committed() THEN
            RAISE lock_not_available;
        END IF;
        RETURN;
    END IF;
    is_parent := shardwright.has_values_sql(link.parent, link.parent_columns, referenced);
    unexpected := (shardwright.ask(ARRAY[link.parent],
        format('SELECT ARRAY[((%s) IS NOT TRUE)::text] FROM ', shardwright.has_values_sql(link.parent, link.parent_key, shard_key)),
        -- The lock fails if the parent has changed since the snapshot.
        'WHERE ' || is_parent || CASE WHEN shardwright.sees_changes('shardwright.parent_change') THEN '' ELSE ' FOR SHARE' END, NULL))[1];
    IF unexpected IS NOT TRUE THEN
        RETURN;
    ELSIF of_parent AND NOT shardwright.is_read_committed() THEN
        RAISE feature_not_supported USING
            MESSAGE = format('the shard key of a row of %s can change only at READ COMMITTED, since foreign key %I points at it', link.parent, link.name),
            HINT = 'Run the statement in a transaction at that level.';
    ELSIF of_parent THEN
        PERFORM pg_advisory_xact_lock(1398231661, link_id::integer), shardwright.announce_change('shardwright.parent_change');
    END IF;
    PERFORM shardwright.refuse_strays(link, is_parent);
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RAISE serialization_failure USING
        MESSAGE = 'could not serialize access due to a concurrent change of rows that a foreign key joins', HINT = 'Run the transaction again.';
END $$;

CREATE OR REPLACE FUNCTION shardwright.check_pending_link() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM shardwright.pending_link WHERE ctid = NEW.ctid;
    PERFORM shardwright.check_link(NEW.link, NEW.referenced, NEW.shard_key, NEW.of_parent);
    RETURN NULL;
END $$;

-- The call of check_link() for a trigger's row, at once or at the commit.
CREATE OR REPLACE FUNCTION shardwright.check_link_code(link shardwright.link, alias text, columns text[], key text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE WHEN link.is_deferrable
                       THEN 'SET CONSTRAINTS shardwright.shardwright_link_checked DEFERRED; INSERT INTO shardwright.pending_link VALUES (%s, %s, %s, %L);'
                       ELSE 'PERFORM shardwright.check_link(%s, %s, %s, %L);' END,
                  link.id::text || '::oid', shardwright.texts_sql(alias, columns), shardwright.texts_sql(alias, key), alias = 'OLD')
$$;

-- The parts of the two tables' triggers.
CREATE OR REPLACE FUNCTION shardwright.child_code(link shardwright.link) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format($code$
        IF TG_OP <> 'DELETE' AND num_nulls(%1$s) = 0 AND (TG_OP = 'INSERT' OR NOT record_image_eq(%2$s, %3$s)) THEN
            due := pg_advisory_xact_lock_shared(1398231661, %4$s) IS NULL;
            BEGIN
                PERFORM FROM %5$s p, (SELECT %6$s) c WHERE shardwright.plans_no_code(%5$L) AND %7$s AND NOT %8$s;
                due := NOT (FOUND AND shardwright.sees_changes('shardwright.parent_change'));
            EXCEPTION WHEN prohibited_sql_statement_attempted THEN
                due := true;
            END;
            IF due THEN
                %9$s
            END IF;
        END IF;$code$,
        (SELECT string_agg(format('NEW.%I', name), ', ') FROM unnest(link.child_columns) name),
        shardwright.row_sql('OLD', link.child_columns || link.child_key), shardwright.row_sql('NEW', link.child_columns || link.child_key),
        link.id::integer, link.parent,
        (SELECT string_agg(DISTINCT format('NEW.%1$I AS %1$I', name), ', ') FROM unnest(link.child_columns) name), link.match,
        shardwright.apart_sql('NEW', link.child_key, 'p', link.parent_key),
        shardwright.check_link_code(link, 'NEW', link.child_columns, link.child_key))
$$;

-- A parent can also get another shard key by giving up its id to another row, before a check that is deferred.
CREATE OR REPLACE FUNCTION shardwright.parent_code(link shardwright.link) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format($code$
        IF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND NOT record_image_eq(%1$s, %2$s) THEN
            BEGIN
                PERFORM FROM %3$s p, (SELECT %4$s) c WHERE shardwright.plans_no_code(%3$L) AND %5$s;
                IF NOT FOUND AND %6$L THEN
                    PERFORM FROM %7$s c, (SELECT %8$s) p WHERE shardwright.plans_no_code(%7$L) AND %5$s LIMIT 1;
                END IF;
                due := FOUND;
            EXCEPTION WHEN prohibited_sql_statement_attempted THEN
                due := true;
            END;
            IF due THEN
                %9$s
            END IF;
        END IF;$code$,
        shardwright.row_sql('OLD', link.parent_columns || link.parent_key), shardwright.row_sql('NEW', link.parent_columns || link.parent_key),
        link.parent, string_agg(format('OLD.%I AS %I', theirs, own), ', '), link.match, link.is_deferrable, link.child,
        string_agg(format('OLD.%1$I AS %1$I', theirs), ', '), shardwright.check_link_code(link, 'OLD', link.parent_columns, link.parent_key))
    FROM unnest(link.child_columns, link.parent_columns) k (own, theirs)
$$;

-- Refuses unless the rows keep the links that this transaction has added or validated.
CREATE OR REPLACE FUNCTION shardwright.check_new_links() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    link shardwright.link;
BEGIN
    FOR link IN SELECT l.* FROM shardwright.link l JOIN pg_constraint f ON f.oid = l.id
                WHERE f.convalidated AND age(f.xmin) <= 0 AND l.id NOT IN (TABLE shardwright.checked_link) LOOP
        PERFORM shardwright.refuse_strays(link, 'true');
    END LOOP;
END $$;

-- The number of a foreign key's orphans or strays, followed by the values of up to five of them.
CREATE OR REPLACE FUNCTION shardwright.count_children(key shardwright.foreign_key, kind text) RETURNS text[]
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardwright.ask(ARRAY[key.parent, key.child],
        format($sql$WITH found AS (SELECT array_to_string(%s, ', ') AS value FROM $sql$, shardwright.texts_sql('c', key.child_columns)),
        format('%s) SELECT (SELECT count(*) FROM found)::text || ARRAY(SELECT value FROM found ORDER BY 1 LIMIT 5)', CASE kind
            WHEN 'strays' THEN 'WHERE ' || (SELECT shardwright.stray_sql(l) FROM shardwright.link l WHERE l.id = key.id)
            ELSE format('ON %s WHERE p.%I IS NULL AND num_nulls%s = 0', key.match, key.parent_columns[1],
                        substr(shardwright.row_sql('c', key.child_columns), 4)) END),
        NULL, CASE kind WHEN 'strays' THEN ',' ELSE ' RIGHT JOIN' END)
$$;

-- Does the triggers' work for some rows of a table that were inserted while triggers were silent.
CREATE OR REPLACE FUNCTION shardwright.check_children(root regclass, condition text) RETURNS void LANGUAGE sql AS $$
    SELECT shardwright.refuse_strays(l, format('EXISTS (SELECT FROM (SELECT c.%I) own WHERE %s)', l.child_key[1], condition))
    FROM shardwright.link l WHERE coalesce(pg_partition_root(child), child) = root
$$;

-- Takes {table, columns, values}, and answers {found: [0]} if a row has those values.
CREATE OR REPLACE FUNCTION shardwright.find_row(request jsonb) RETURNS json LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
    relation regclass := request->>'table';
BEGIN
    RETURN json_build_object('found', shardwright.ask(ARRAY[relation], $sql$SELECT ARRAY(SELECT '0' FROM $sql$, format('WHERE %s LIMIT 1)',
        shardwright.has_values_sql(relation, ARRAY(SELECT jsonb_array_elements_text(request->'columns')),
                                   ARRAY(SELECT jsonb_array_elements_text(request->'values')))), NULL));
END $$;

REVOKE ALL ON FUNCTION shardwright.refresh_links, shardwright.refuse_strays, shardwright.check_link,
    shardwright.check_pending_link, shardwright.check_new_links, shardwright.check_children,
    shardwright.count_children, shardwright.find_row FROM PUBLIC;
