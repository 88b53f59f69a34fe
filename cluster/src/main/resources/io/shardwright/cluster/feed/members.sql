-- Which tables are sharded or replicated, and which rows this node owns.
--
-- A member is a table with a trigger named shardwright_member, which never fires. Its argument is the group, and its
-- UPDATE OF list the key's columns; a reference table's has neither. A child table's has no columns, and its link is in
-- placing_link. All other triggers are derived from that one.

CREATE TABLE IF NOT EXISTS shardwright.feed_setting (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    node_number integer NOT NULL,
    awaits_copies boolean NOT NULL DEFAULT false,
    secret text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid()::text
);
REVOKE ALL ON shardwright.feed_setting FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.set_node_number(number integer) RETURNS void LANGUAGE sql AS $$
    INSERT INTO shardwright.feed_setting (node_number) VALUES (number)
    ON CONFLICT (single) DO UPDATE SET node_number = number
$$;

CREATE OR REPLACE FUNCTION shardwright.mark_member() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN NULL;
END $$;

CREATE OR REPLACE VIEW shardwright.member AS
SELECT t.tgrelid::regclass AS relation,
       CASE WHEN t.tgnargs > 0 THEN convert_from(rtrim(t.tgargs, '\x00'::bytea), 'UTF8') END AS group_name,
       ARRAY(SELECT a.attname::text
             FROM unnest(t.tgattr::int2[]) WITH ORDINALITY AS k (attnum, position)
             JOIN pg_catalog.pg_attribute a ON a.attrelid = t.tgrelid AND a.attnum = k.attnum
             ORDER BY k.position) AS key_columns,
       l.parent, l.link_columns, l.parent_columns
FROM pg_catalog.pg_trigger t
LEFT JOIN shardwright.parent_link l ON l.child = t.tgrelid AND t.tgnargs > 0 AND cardinality(t.tgattr::int2[]) = 0
WHERE t.tgname = 'shardwright_member' AND t.tgfoid = 'shardwright.mark_member'::regproc;
GRANT SELECT ON shardwright.member TO PUBLIC;

-- The members and all their partitions.
CREATE OR REPLACE VIEW shardwright.member_part AS
SELECT coalesce(tree.relid, m.relation) AS relation, m.relation AS root, m.group_name, m.key_columns,
       m.parent, m.link_columns, m.parent_columns
FROM shardwright.member m LEFT JOIN pg_catalog.pg_partition_tree(m.relation) tree ON true;

-- The placing links from a table or partition up to the table that has the key. Its own has depth 1.
CREATE OR REPLACE FUNCTION shardwright.ancestry(target regclass)
RETURNS TABLE (depth integer, child regclass, link_columns text[], parent regclass, parent_columns text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    depth := 0;
    parent := coalesce(pg_partition_root(target), target);
    LOOP
        child := parent;
        SELECT m.link_columns, m.parent, m.parent_columns INTO link_columns, parent, parent_columns
        FROM shardwright.member m WHERE m.relation = child;
        EXIT WHEN parent IS NULL;
        depth := depth + 1;
        RETURN NEXT;
    END LOOP;
END $$;

-- For each column of the key and then of the salt, an expression that gives its value for a row of a sharded table or
-- partition. A child's reads its ancestors on this node, and is NULL if it has none here.
CREATE OR REPLACE FUNCTION shardwright.key_sql(target regclass, alias text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    link record;
    root regclass := coalesce(pg_partition_root(target), target);
    holder text := alias;
    tables text[];
    matches text[];
BEGIN
    FOR link IN SELECT * FROM shardwright.ancestry(target) LOOP
        root := link.parent;
        tables := tables || format('%s shardwright_%s', root, link.depth);
        matches := matches || ARRAY(SELECT format('shardwright_%s.%I OPERATOR(pg_catalog.=) %s.%I', link.depth, theirs, holder, own)
                                    FROM unnest(link.link_columns, link.parent_columns) k (own, theirs));
        holder := 'shardwright_' || link.depth;
    END LOOP;
    RETURN ARRAY(
        SELECT format(CASE WHEN tables IS NULL THEN '%s.%I' ELSE '(SELECT %s.%I FROM %s WHERE %s)' END,
                      holder, name, array_to_string(tables, ', '), array_to_string(matches, ' AND '))
        FROM shardwright.member m, unnest(m.key_columns) WITH ORDINALITY k (name, place) WHERE m.relation = root ORDER BY place);
END $$;

CREATE OR REPLACE FUNCTION shardwright.ownership_test(group_name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT 'shardwright.owns_' || left(encode(sha256(convert_to(group_name, 'UTF8')), 'hex'), 16)
$$;

-- The test is a function so that a new map needs no lock on any table, and in PL/pgSQL so that a session parses it once
-- rather than for every statement. It has no SET clause, which would cost more than the test itself.
CREATE OR REPLACE FUNCTION shardwright.own(group_name text, key_types text[], predicate text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    signature text := format('%s(%s)', shardwright.ownership_test(group_name), array_to_string(key_types, ', '));
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS %L',
                   signature, format('BEGIN RETURN (%s) IS TRUE; END', predicate));
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', signature);
END $$;

-- A child table has no key columns, and set_parent() must have come first.
CREATE OR REPLACE FUNCTION shardwright.shard(target regclass, group_name text, key_columns text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM shardwright.member m
                   WHERE (m.relation, m.group_name, m.key_columns) = (target, shard.group_name, shard.key_columns)) THEN
        PERFORM shardwright.drop_triggers(target);
        EXECUTE format('CREATE TRIGGER shardwright_member AFTER UPDATE %s ON %s WHEN (false)
                        EXECUTE FUNCTION shardwright.mark_member(%L)',
                       (SELECT 'OF ' || string_agg(quote_ident(name), ', ') FROM unnest(key_columns) name), target, group_name);
    END IF;
    PERFORM shardwright.refresh_rules();
END $$;

CREATE OR REPLACE FUNCTION shardwright.replicate(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM shardwright.member WHERE relation = target AND group_name IS NULL) THEN
        PERFORM shardwright.drop_triggers(target);
        EXECUTE format('CREATE TRIGGER shardwright_member AFTER TRUNCATE ON %s WHEN (false)
                        EXECUTE FUNCTION shardwright.mark_member()', target);
    END IF;
    PERFORM shardwright.refresh_rules();
END $$;

CREATE OR REPLACE FUNCTION shardwright.release(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardwright.drop_triggers(target);
    PERFORM shardwright.refresh_rules();
END $$;

CREATE OR REPLACE FUNCTION shardwright.drop_triggers(target regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    trigger_name name;
BEGIN
    FOR trigger_name IN SELECT tgname FROM pg_trigger WHERE tgrelid = target AND tgparentid = 0 AND tgname ~ '^(\d )?shardwright_'
                                                    AND tgname NOT LIKE 'shardwright\_index\_%' LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, target);
    END LOOP;
END $$;

REVOKE ALL ON FUNCTION shardwright.set_node_number, shardwright.own, shardwright.shard, shardwright.replicate,
    shardwright.release, shardwright.drop_triggers FROM PUBLIC;
