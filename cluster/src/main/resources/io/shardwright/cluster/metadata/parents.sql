-- The links that place child tables. Every node has them, and the home node's are part of the layout.
--
-- A link is held as OIDs and column numbers, so it follows renames, needs no constraint and hinders no change of type.
-- A dump and restore renumbers both; there the stored names take over. The link of a table that is no child is ignored.
CREATE TABLE IF NOT EXISTS shardwright.placing_link (
    child regclass PRIMARY KEY, child_oid oid NOT NULL, link_numbers smallint[] NOT NULL, link_names text[] NOT NULL,
    parent regclass NOT NULL, parent_numbers smallint[] NOT NULL, parent_names text[] NOT NULL);

CREATE OR REPLACE VIEW shardwright.parent_link AS
SELECT child,
       CASE WHEN child_oid <> child::oid THEN link_names ELSE ARRAY(
           SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = child AND attnum = ANY (link_numbers)
           ORDER BY array_position(link_numbers, attnum)) END AS link_columns,
       parent,
       CASE WHEN child_oid <> child::oid THEN parent_names ELSE ARRAY(
           SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = parent AND attnum = ANY (parent_numbers)
           ORDER BY array_position(parent_numbers, attnum)) END AS parent_columns
FROM shardwright.placing_link;
GRANT SELECT ON shardwright.parent_link TO PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.column_numbers(relation regclass, columns text[]) RETURNS smallint[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = relation AND attname = ANY (columns)
                 ORDER BY array_position(columns, attname::text))
$$;

CREATE OR REPLACE FUNCTION shardwright.set_parent(child regclass, link_columns text[], parent regclass, parent_columns text[])
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM shardwright.placing_link l WHERE l.child = set_parent.child;
    INSERT INTO shardwright.placing_link VALUES (child, child, shardwright.column_numbers(child, link_columns), link_columns,
                                                 parent, shardwright.column_numbers(parent, parent_columns), parent_columns)
$$;

-- Brings the stored names up to date after a rename, and the numbers after a restore.
CREATE OR REPLACE FUNCTION shardwright.refresh_parents() RETURNS void LANGUAGE sql AS $$
    DELETE FROM shardwright.placing_link WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = child);
    SELECT shardwright.set_parent(child, link_columns, l.parent, parent_columns)
    FROM shardwright.parent_link l JOIN shardwright.placing_link stored USING (child)
    WHERE (child::oid, link_columns, parent_columns) <> (child_oid, link_names, parent_names)
$$;

REVOKE ALL ON FUNCTION shardwright.set_parent, shardwright.refresh_parents FROM PUBLIC;
