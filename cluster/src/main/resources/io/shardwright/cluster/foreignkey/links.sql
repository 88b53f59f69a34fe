-- Which foreign keys reach beyond a node, and which of those are links.
--
-- A stray is a row whose parent is not on its node with its shard key. A foreign key within a group is a link once every
-- node has been read and has no stray, until a transaction marks it for making one.

-- The type, in full, that holds the values of both a child's column and its parent's.
CREATE OR REPLACE FUNCTION shardwright.value_type(child_type oid, parent_type oid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('%s.%I', t.typnamespace::regnamespace, t.typname)
    FROM pg_type c, pg_type p, pg_type t
    WHERE c.oid = shardwright.base_type(child_type) AND p.oid = shardwright.base_type(parent_type)
      AND t.oid = CASE WHEN c.typlen > p.typlen AND p.typlen > 0 THEN c.oid ELSE p.oid END
$$;

-- Every foreign key. The match compares its parent row p with its child row c. The types hold the values of both.
CREATE OR REPLACE VIEW shardwright.foreign_key AS
SELECT f.oid AS id, f.conname::text AS constraint_name, f.conrelid::regclass AS child, f.confrelid::regclass AS parent,
       f.condeferrable AS is_deferrable, f.condeferred AS is_deferred, f.convalidated AS validated,
       f.confmatchtype = 'f' AS match_full, f.confupdtype AS on_update, f.confdeltype AS on_delete,
       array_agg(c.attname::text ORDER BY k.n) AS child_columns, array_agg(p.attname::text ORDER BY k.n) AS parent_columns,
       array_agg(c.attname::text ORDER BY k.n) FILTER (WHERE k.own = ANY (coalesce(f.confdelsetcols, f.conkey))) AS cleared_columns,
       array_agg(shardwright.value_type(c.atttypid, p.atttypid) ORDER BY k.n) AS types,
       string_agg(format('p.%I %s c.%I%s', p.attname, shardwright.operator_sql(k.operator), c.attname,
                         CASE WHEN p.attcollation <> c.attcollation THEN (
                             SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                             FROM pg_catalog.pg_collation WHERE oid = p.attcollation) END),
                  ' AND ' ORDER BY k.n) AS match
FROM pg_catalog.pg_constraint f
CROSS JOIN unnest(f.conkey, f.confkey, f.conpfeqop) WITH ORDINALITY k (own, other, operator, n)
JOIN pg_catalog.pg_attribute c ON (c.attrelid, c.attnum) = (f.conrelid, k.own)
JOIN pg_catalog.pg_attribute p ON (p.attrelid, p.attnum) = (f.confrelid, k.other)
WHERE f.contype = 'f' AND f.conparentid = 0 AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = f.oid)
GROUP BY f.oid, f.conname, f.conrelid, f.confrelid, f.condeferrable, f.condeferred, f.convalidated, f.confmatchtype,
         f.confupdtype, f.confdeltype;

-- Derived by refresh_foreign_keys(), once there is a member. The scope says where a parent may be:
--   node     here, as the key pairs the shard keys, joins unsharded tables or points at a reference table
--   placing  here, once the child has followed it
--   group    anywhere, unless the key is a link
--   cluster  anywhere
CREATE TABLE IF NOT EXISTS shardwright.known_key (LIKE shardwright.foreign_key, scope text NOT NULL, PRIMARY KEY (id));

-- A restore gives constraints other OIDs, so these two hold the table as well.
CREATE TABLE IF NOT EXISTS shardwright.proven_link (id oid PRIMARY KEY, child regclass NOT NULL);
CREATE TABLE IF NOT EXISTS shardwright.stray_mark (
    id oid, child regclass NOT NULL,
    -- Such a mark ends the link for its own transaction, which takes it back if its strays are gone by the commit.
    tentative boolean,
    transaction xid8 DEFAULT pg_current_xact_id(),
    PRIMARY KEY (id, tentative, transaction));

-- The groups in which the rows of one shard key may lie apart.
CREATE TABLE IF NOT EXISTS shardwright.salted_group (name text PRIMARY KEY);

-- The row is written with every change to the tables above, and the sequence announces that.
CREATE TABLE IF NOT EXISTS shardwright.key_revision (only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row));
INSERT INTO shardwright.key_revision VALUES (true) ON CONFLICT DO NOTHING;
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.key_change;

REVOKE ALL ON shardwright.known_key, shardwright.proven_link, shardwright.stray_mark, shardwright.salted_group,
    shardwright.key_revision, shardwright.key_change FROM PUBLIC;

-- The links among whole tables, but for those that place child tables.
CREATE OR REPLACE VIEW shardwright.link AS
SELECT id, child, child_columns, parent, parent_columns FROM shardwright.known_key
WHERE scope = 'group' AND id IN (SELECT id FROM shardwright.proven_link) AND id NOT IN (SELECT id FROM shardwright.stray_mark)
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid IN (child, parent) AND relispartition);
GRANT SELECT ON shardwright.link TO PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.revise_keys() RETURNS void LANGUAGE sql AS $$
    UPDATE shardwright.key_revision SET only_row = true;
    SELECT shardwright.announce_change('shardwright.key_change')
$$;

-- Fails with 40001 if the transaction's snapshot does not show those tables as they are.
CREATE OR REPLACE FUNCTION shardwright.require_current_keys() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT shardwright.sees_changes('shardwright.key_change') THEN
        PERFORM FROM shardwright.key_revision FOR SHARE;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shardwright.is_link(key_id oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shardwright.require_current_keys();
    RETURN EXISTS (SELECT FROM shardwright.proven_link WHERE id = key_id) AND NOT EXISTS (SELECT FROM shardwright.stray_mark WHERE id = key_id);
END $$;

-- Whether strays must be reported, as the key is not marked for good.
CREATE OR REPLACE FUNCTION shardwright.is_watched(key_id oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shardwright.require_current_keys();
    RETURN NOT EXISTS (SELECT FROM shardwright.stray_mark WHERE id = key_id AND NOT tentative);
END $$;

-- A table, and the tables that place its rows.
CREATE OR REPLACE FUNCTION shardwright.lineage(target regclass) RETURNS regclass[] LANGUAGE sql STABLE AS $$
    SELECT target || ARRAY(SELECT parent FROM shardwright.ancestry(target))
$$;

-- The expressions for the shard key of a row, without the salt.
CREATE OR REPLACE FUNCTION shardwright.shard_key_sql(target regclass, alias text) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT (shardwright.key_sql(target, alias))[:(
        SELECT min(pronargs) FROM shardwright.member m, pg_proc
        WHERE m.relation = coalesce(pg_partition_root(target), target) AND pronamespace = 'shardwright'::regnamespace
          AND proname = split_part(shardwright.ownership_test(m.group_name), '.', 2)::name)]
$$;

-- A child table's row without a parent shares its key with no row, since it will get another when the parent comes.
CREATE OR REPLACE FUNCTION shardwright.same_key_sql(key shardwright.known_key, child_alias text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format(CASE WHEN cardinality(shardwright.lineage(key.child) || shardwright.lineage(key.parent)) > 2
                                  THEN '%s = %s' ELSE '%s IS NOT DISTINCT FROM %s' END, own, theirs), ' AND ')
    FROM unnest(shardwright.shard_key_sql(key.child, child_alias), shardwright.shard_key_sql(key.parent, 'p')) k (own, theirs)
$$;

CREATE OR REPLACE FUNCTION shardwright.refresh_foreign_keys() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wanted shardwright.known_key[] := ARRAY(
        WITH part AS MATERIALIZED (
            SELECT m.*, m.group_name IN (TABLE shardwright.salted_group) AS salted,
                   CASE WHEN m.group_name IN (TABLE shardwright.salted_group) THEN m.key_columns ELSE s.key_columns END AS placing_columns
            FROM shardwright.member_part m LEFT JOIN shardwright.sharded_part s USING (relation)),
        scoped AS (
            SELECT f, CASE
                WHEN p.group_name IS NULL AND (p.relation IS NOT NULL OR c.relation IS NULL) THEN 'node'
                WHEN c.group_name IS DISTINCT FROM p.group_name OR p.group_name IS NULL THEN 'cluster'
                WHEN (c.parent, c.link_columns, c.parent_columns) = (p.root, f.child_columns, f.parent_columns) THEN 'placing'
                WHEN c.parent IS NULL AND p.parent IS NULL AND NOT EXISTS (
                    SELECT * FROM unnest(c.placing_columns, p.placing_columns)
                    EXCEPT SELECT * FROM unnest(f.child_columns, f.parent_columns)) THEN 'node'
                WHEN c.salted THEN 'cluster'
                ELSE 'group' END AS scope
            FROM shardwright.foreign_key f LEFT JOIN part c ON c.relation = f.child LEFT JOIN part p ON p.relation = f.parent
            WHERE EXISTS (SELECT FROM part))
        SELECT ROW((f).*, scope)::shardwright.known_key FROM scoped);
    stranger record;
BEGIN
    IF wanted @> ARRAY(SELECT k FROM shardwright.known_key k) AND cardinality(wanted) = (SELECT count(*) FROM shardwright.known_key) THEN
        RETURN;
    END IF;
    SELECT k.constraint_name, c.oid::regclass AS relation, c.relowner::regrole AS owner INTO stranger
    FROM unnest(wanted) k JOIN pg_class c ON c.oid IN (k.child, k.parent)
    WHERE k.scope <> 'node' AND c.oid NOT IN (SELECT relation FROM shardwright.user_relation) LIMIT 1;
    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('the router''s role must have the rights of the owner of %s, as foreign key %I reaches across nodes',
                             stranger.relation, stranger.constraint_name),
            HINT = format('Run on every node: GRANT %s TO %I', stranger.owner, current_user);
    END IF;
    PERFORM shardwright.refuse_dropped_checks(ARRAY(SELECT id FROM unnest(wanted)));
    DELETE FROM shardwright.known_key k WHERE k <> ALL (wanted);
    INSERT INTO shardwright.known_key SELECT * FROM unnest(wanted) WHERE id NOT IN (SELECT id FROM shardwright.known_key);
    DELETE FROM shardwright.proven_link WHERE (id, child) NOT IN (SELECT id, child FROM shardwright.known_key WHERE scope = 'group');
    DELETE FROM shardwright.stray_mark WHERE (id, child) NOT IN (SELECT id, child FROM shardwright.known_key WHERE scope = 'group');
    PERFORM shardwright.revise_keys();
END $$;

-- A key goes by the name of its table and its own, which are the same on every node.
CREATE OR REPLACE FUNCTION shardwright.key_name(key shardwright.known_key) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('table', format('%s.%I', relnamespace::regnamespace, relname), 'name', key.constraint_name)
    FROM pg_class WHERE oid = key.child
$$;

-- NULL if this node does not know it yet, as while its tables are being placed and all their rows are on the home node.
CREATE OR REPLACE FUNCTION shardwright.named_key(name jsonb) RETURNS shardwright.known_key LANGUAGE sql STABLE AS $$
    SELECT * FROM shardwright.known_key WHERE child = (name->>'table')::regclass AND constraint_name = name->>'name'
$$;

-- A reference that need have no constraint, as far as queries use it.
CREATE OR REPLACE FUNCTION shardwright.describe_key(child regclass, child_columns text[], parent regclass, parent_columns text[])
RETURNS shardwright.known_key LANGUAGE plpgsql STABLE AS $$
DECLARE
    key shardwright.known_key;
BEGIN
    SELECT child, child_columns, parent, parent_columns, array_agg(shardwright.value_type(c.atttypid, p.atttypid) ORDER BY n),
           string_agg(format('p.%I %s c.%I', theirs, coalesce((
               SELECT min(shardwright.operator_sql(amopopr)) FROM pg_opclass JOIN pg_am am ON am.oid = opcmethod AND amname = 'btree'
               JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
               WHERE opcdefault AND opcintype = shardwright.base_type(p.atttypid)), 'OPERATOR(pg_catalog.=)'), own), ' AND ' ORDER BY n)
    INTO key.child, key.child_columns, key.parent, key.parent_columns, key.types, key.match
    FROM unnest(child_columns, parent_columns) WITH ORDINALITY k (own, theirs, n)
    JOIN pg_attribute c ON (c.attrelid, c.attname) = (child, own) JOIN pg_attribute p ON (p.attrelid, p.attname) = (parent, theirs);
    RETURN key;
END $$;

-- A subquery of the terms in $1[1], named c or p and with that side's columns. Terms are a JSON array of arrays of texts.
CREATE OR REPLACE FUNCTION shardwright.terms_sql(key shardwright.known_key, alias text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('(SELECT v.*, %s FROM pg_catalog.jsonb_array_elements($1[1]::pg_catalog.jsonb) v (shardwright_term)) %s',
                  string_agg(format('(shardwright_term OPERATOR(pg_catalog.->>) %s)::%s AS %I', n - 1, type, name), ', '), alias)
    FROM (SELECT DISTINCT ON (name) * FROM unnest(CASE alias WHEN 'c' THEN key.child_columns ELSE key.parent_columns END, key.types)
          WITH ORDINALITY k (name, type, n)) k
$$;

-- An aggregate of the distinct terms that some columns of rows give.
CREATE OR REPLACE FUNCTION shardwright.collect_sql(alias text, columns text[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('(jsonb_agg(DISTINCT to_jsonb(%s)) FILTER (WHERE num_nulls(%s) = 0))::text',
                  shardwright.texts_sql(alias, columns), shardwright.columns_sql(alias, columns))
$$;

-- The query of a key's strays c, from its join on.
CREATE OR REPLACE FUNCTION shardwright.ask_strays(key shardwright.known_key, head text, tail text, parameters text[])
RETURNS text[] LANGUAGE sql AS $$
    SELECT shardwright.ask(
        ARRAY[key.parent, key.child] || (shardwright.lineage(key.parent))[2:] || (shardwright.lineage(key.child))[2:], head,
        format('ON %s AND %s WHERE p.%I IS NULL AND num_nulls(%s) = 0 %s', key.match, shardwright.same_key_sql(key, 'c'),
               key.parent_columns[1], shardwright.columns_sql('c', key.child_columns), tail),
        parameters, ' RIGHT JOIN')
$$;

-- Among all rows, or those that refer to some values.
CREATE OR REPLACE FUNCTION shardwright.has_strays(key shardwright.known_key, terms jsonb DEFAULT NULL) RETURNS boolean LANGUAGE sql AS $$
    SELECT shardwright.ask_strays(key, $sql$SELECT '{}'::text[] FROM $sql$,
        CASE WHEN terms IS NOT NULL THEN format('AND EXISTS (SELECT FROM %s WHERE %s)', shardwright.terms_sql(key, 'p'), key.match)
             ELSE '' END || ' LIMIT 1', ARRAY[terms::text]) IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION shardwright.stray_terms(key shardwright.known_key) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce((shardwright.ask_strays(key, format('SELECT ARRAY[%s] FROM ', shardwright.collect_sql('c', key.child_columns)), '', NULL))[1], '[]')::jsonb
$$;

CREATE OR REPLACE FUNCTION shardwright.set_salted(of_group text, salted boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM shardwright.salted_group WHERE name = of_group;
    INSERT INTO shardwright.salted_group SELECT of_group WHERE salted;
    PERFORM shardwright.refresh_keys();
END $$;

-- From here on strays are reported again, and the key is to be read.
CREATE OR REPLACE FUNCTION shardwright.forget_link(key shardwright.known_key) RETURNS void LANGUAGE sql AS $$
    DELETE FROM shardwright.stray_mark WHERE id = key.id;
    DELETE FROM shardwright.proven_link WHERE id = key.id;
    SELECT shardwright.revise_keys()
$$;

-- Stores what has been found on all nodes.
CREATE OR REPLACE FUNCTION shardwright.set_link(key shardwright.known_key, has_strays boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF key.scope IS DISTINCT FROM 'group' THEN
        RETURN;
    ELSIF has_strays THEN
        INSERT INTO shardwright.stray_mark SELECT key.id, key.child, false WHERE shardwright.is_watched(key.id);
        DELETE FROM shardwright.proven_link WHERE id = key.id;
    ELSE
        INSERT INTO shardwright.proven_link VALUES (key.id, key.child) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM shardwright.revise_keys();
END $$;

-- The keys that this transaction has made or validated, and that may be links, each with whether it has strays here. A
-- lasting snapshot could miss a row.
CREATE OR REPLACE FUNCTION shardwright.read_new_keys() RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('key', shardwright.key_name(k), 'strays', shardwright.has_strays(k))), '[]')
    FROM shardwright.known_key k
    WHERE scope = 'group' AND validated AND id NOT IN (SELECT id FROM shardwright.proven_link UNION SELECT id FROM shardwright.stray_mark)
      AND EXISTS (SELECT FROM pg_class c, pg_constraint f, pg_trigger t
                  WHERE c.oid = k.child AND f.oid = k.id AND t.tgrelid IN (k.child, k.parent) AND t.tgname = 'shardwright_member'
                    AND (age(f.xmin) <= 0 OR age(t.xmin) <= 0)
                    AND (shardwright.is_read_committed() OR c.relkind = 'r' AND pg_relation_size(c.oid) = 0))
$$;

REVOKE ALL ON FUNCTION shardwright.revise_keys, shardwright.require_current_keys, shardwright.is_link, shardwright.is_watched,
    shardwright.refresh_foreign_keys, shardwright.named_key, shardwright.ask_strays, shardwright.has_strays, shardwright.set_link,
    shardwright.stray_terms, shardwright.set_salted, shardwright.forget_link, shardwright.read_new_keys FROM PUBLIC;
