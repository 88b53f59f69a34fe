-- Sizes and row estimates of sharded tables that cover all nodes. A router collects the other nodes' figures as a JSON
-- array, and has the client's statement call these functions on the home node in place of PostgreSQL's. All run with
-- their caller's rights.

CREATE OR REPLACE FUNCTION shardwright.qualified_name(relation oid) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT json_build_array(nspname, relname)::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation);

-- This node's figures for its sharded tables, their partitions and their indexes, in base 64.
CREATE OR REPLACE FUNCTION shardwright.own_sizes(on_disk boolean) RETURNS text LANGUAGE sql
RETURN (
    WITH part AS (SELECT relation::oid FROM shardwright.member_part WHERE group_name IS NOT NULL)
    SELECT encode(convert_to(coalesce(jsonb_object_agg(shardwright.qualified_name(oid),
        jsonb_build_object('tuples', nullif(reltuples, -1), 'pages', relpages) || CASE WHEN NOT on_disk THEN '{}' ELSE jsonb_build_object(
            'main', pg_relation_size(oid), 'fsm', pg_relation_size(oid, 'fsm'), 'vm', pg_relation_size(oid, 'vm'),
            'init', pg_relation_size(oid, 'init'), 'table', pg_table_size(oid), 'indexes', pg_indexes_size(oid)) END),
        '{}')::text, 'UTF8'), 'base64')
    FROM pg_class WHERE oid IN (TABLE part UNION SELECT indexrelid FROM pg_index WHERE indrelid IN (TABLE part)));

-- NULL if no node has the figure.
CREATE OR REPLACE FUNCTION shardwright.sum_of_nodes(nodes jsonb, relation oid, figure text) RETURNS numeric LANGUAGE sql STABLE
RETURN (SELECT sum((node->name->>figure)::numeric) FROM jsonb_array_elements(nodes) node, shardwright.qualified_name(relation) name);

CREATE OR REPLACE FUNCTION shardwright.pg_relation_size(nodes jsonb, relation regclass, fork text DEFAULT 'main') RETURNS bigint LANGUAGE sql
RETURN pg_relation_size(relation, fork) + coalesce(shardwright.sum_of_nodes(nodes, relation, fork), 0);

CREATE OR REPLACE FUNCTION shardwright.pg_table_size(nodes jsonb, relation regclass) RETURNS bigint LANGUAGE sql
RETURN pg_table_size(relation) + coalesce(shardwright.sum_of_nodes(nodes, relation, 'table'), 0);

CREATE OR REPLACE FUNCTION shardwright.pg_indexes_size(nodes jsonb, relation regclass) RETURNS bigint LANGUAGE sql
RETURN pg_indexes_size(relation) + coalesce(shardwright.sum_of_nodes(nodes, relation, 'indexes'), 0);

CREATE OR REPLACE FUNCTION shardwright.pg_total_relation_size(nodes jsonb, relation regclass) RETURNS bigint LANGUAGE sql
RETURN shardwright.pg_table_size(nodes, relation) + shardwright.pg_indexes_size(nodes, relation);

-- The columns to replace in a row of pg_class. A table that no node has analysed keeps its -1.
CREATE OR REPLACE FUNCTION shardwright.estimates(nodes jsonb, relation oid, tuples real, pages integer) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_strip_nulls(jsonb_build_object(
    'reltuples', greatest(tuples, 0) + shardwright.sum_of_nodes(nodes, relation, 'tuples'),
    'relpages', least(pages + coalesce(shardwright.sum_of_nodes(nodes, relation, 'pages'), 0), 2147483647)));

GRANT SELECT ON shardwright.member_part TO PUBLIC;
GRANT EXECUTE ON FUNCTION shardwright.qualified_name, shardwright.own_sizes, shardwright.sum_of_nodes, shardwright.pg_relation_size,
    shardwright.pg_table_size, shardwright.pg_indexes_size, shardwright.pg_total_relation_size, shardwright.estimates TO PUBLIC;
