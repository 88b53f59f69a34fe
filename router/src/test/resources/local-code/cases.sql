-- Code that no design declares, over schema.sql.

-- case: trial/unsharded
SELECT run('SELECT value FROM settings');

-- case: trial/after-sharded-rows
BEGIN;
UPDATE orgs SET name = 'x';
SELECT run('INSERT INTO settings VALUES (''a'', ''b'') RETURNING value');
SELECT count(*) FROM settings;
ROLLBACK;

-- case: trial/own-error-22012
SELECT run('SELECT 1 / 0');

-- case: trial/block-with-ddl
BEGIN;
DO $$DECLARE name text := 'made'; BEGIN EXECUTE format('CREATE TABLE %I (a int CHECK (a > 0))', name); EXECUTE 'INSERT INTO ' || name || ' VALUES (1)'; END$$;
ALTER TABLE made ADD b int;
SELECT * FROM made;
ROLLBACK;

-- case: refused/trial-reads
SELECT run('SELECT count(*) FROM orgs');

-- case: refused/trial-reads-by-index-after-own-lock
BEGIN;
SELECT count(*) FROM orgs;
SET LOCAL enable_seqscan = off;
SELECT run('SELECT id FROM orgs WHERE id = 4');
ROLLBACK;

-- case: refused/trial-reads-partition-in-handler
DO $$DECLARE n int; BEGIN BEGIN EXECUTE 'SELECT count(*) FROM ' || 'readings' INTO n; RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END; END$$;

-- case: refused/trial-fails-for-missing-rows
SELECT run('SELECT 1 / count(*) FROM orgs WHERE id = 4');

-- case: refused/trial-locks
DO $$BEGIN EXECUTE 'LOCK ' || 'orgs'; END$$;

-- case: refused/trial-in-workers
BEGIN;
SELECT count(*) FROM orgs;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT run('SELECT count(*) FROM orgs');
ROLLBACK;

-- case: key/counter-along-a-link
BEGIN;
INSERT INTO tasks (project_id, title) VALUES (4, 'a'), (2, 'b'), (4, 'c'), (1, 'd');
DELETE FROM tasks WHERE title IN ('first', 'c') AND project_id > 2;
UPDATE tasks SET project_id = project_id, title = 'same';
SELECT id, open_tasks FROM projects;
ROLLBACK;

-- case: refused/counter-and-row-leaves
BEGIN;
UPDATE tasks SET project_id = 2 WHERE project_id = 4;
SELECT id, open_tasks FROM projects;
ROLLBACK;

-- case: key/function-with-joins
BEGIN;
CREATE FUNCTION retitle(org int, wanted text) RETURNS bigint LANGUAGE plpgsql AS $$DECLARE n bigint; BEGIN IF NOT EXISTS (SELECT FROM orgs WHERE id = org) THEN RAISE 'no org %', org; END IF; UPDATE tasks t SET title = wanted FROM projects p WHERE p.id = t.project_id AND p.org_id = org; SELECT count(*) INTO n FROM projects p JOIN tasks t ON t.project_id = p.id WHERE p.org_id = org AND t.title = wanted; RETURN n; END$$;
SELECT retitle(4, 'x');
SELECT retitle(wanted => 'y', org => 2);
SELECT title, count(*) FROM tasks GROUP BY 1;
ROLLBACK;

-- case: key/function-for-each-row
SET ROLE staff;
SELECT id, is_member(id) FROM orgs;

-- case: key/policy-by-membership
BEGIN;
ALTER TABLE projects ENABLE ROW LEVEL SECURITY;
CREATE POLICY member ON projects USING (is_member(org_id));
ALTER TABLE tasks ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON tasks USING (EXISTS (SELECT FROM projects p WHERE p.id = project_id));
SET LOCAL ROLE staff;
SELECT org_id FROM projects;
SELECT project_id FROM tasks;
ROLLBACK;

-- case: refused/trigger-uses-another-key
BEGIN;
CREATE FUNCTION next_org() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN UPDATE orgs SET name = '' WHERE id = NEW.org_id + 1; RETURN NULL; END$$;
CREATE TRIGGER next_org AFTER INSERT ON members FOR EACH ROW EXECUTE FUNCTION next_org();
ROLLBACK;

-- case: refused/trigger-reassigns-its-row
BEGIN;
CREATE FUNCTION other_org() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN OLD.org_id := 2; UPDATE orgs SET name = '' WHERE id = OLD.org_id; RETURN NULL; END$$;
CREATE TRIGGER other_org AFTER DELETE ON members FOR EACH ROW EXECUTE FUNCTION other_org();
ROLLBACK;

-- case: audit/rows-of-all-nodes
BEGIN;
SET LOCAL ROLE staff;
UPDATE tallies SET n = n + 1;
SAVEPOINT undone;
UPDATE tallies SET n = 0 WHERE org_id = 4;
ROLLBACK TO undone;
UPDATE tallies SET n = 9 WHERE org_id = 2;
SELECT what, who, detail FROM audit;
ROLLBACK;

-- case: audit/committed
UPDATE tallies SET n = n WHERE org_id = 4;
DELETE FROM audit RETURNING what, detail;

-- case: audit/code-reads-as-written
SELECT prosrc FROM pg_proc WHERE proname = 'log_row';

-- case: statement/fires-once
BEGIN;
UPDATE readings SET value = 0;
UPDATE readings SET value = 0 WHERE org_id IN (4, 2);
DELETE FROM readings WHERE org_id = 4;
DELETE FROM readings WHERE false;
INSERT INTO readings VALUES (1, 1, 1), (4, 1, 1), (2, 1, 1);
INSERT INTO readings VALUES (4, 1, 1), (2, 1, 1);
INSERT INTO readings SELECT length(value), 1, 1 FROM settings WHERE false;
COPY readings FROM STDIN (FORMAT csv);
4,2,2
2,2,2
\.
COPY readings FROM STDIN (FORMAT csv);
\.
SELECT what FROM audit;
ROLLBACK;

-- case: statement/copies-its-transition-table
BEGIN;
CREATE FUNCTION log_all() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit (what) SELECT name FROM fresh; RETURN NULL; END$$;
CREATE TRIGGER log_all AFTER UPDATE ON orgs REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION log_all();
UPDATE orgs SET name = upper(name);
SELECT what FROM audit;
ROLLBACK;

-- case: statement/counts-its-transition-table-on-one-node
BEGIN;
CREATE FUNCTION log_count() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit (what) SELECT count(*) FROM fresh; RETURN NULL; END$$;
CREATE TRIGGER log_count AFTER UPDATE ON orgs REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION log_count();
UPDATE orgs SET name = '' WHERE id IN (4, 6);
SELECT what FROM audit;
ROLLBACK;

-- case: refused/statement-counts-its-transition-table
BEGIN;
CREATE FUNCTION log_count() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit (what) SELECT count(*) FROM fresh; RETURN NULL; END$$;
CREATE TRIGGER log_count AFTER UPDATE ON orgs REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION log_count();
UPDATE orgs SET name = '';
ROLLBACK;

-- case: lookup/trigger-reads-a-small-table
BEGIN;
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.name := (SELECT value FROM settings); RETURN NEW; END$$;
CREATE TRIGGER stamp BEFORE UPDATE ON orgs FOR EACH ROW EXECUTE FUNCTION stamp();
UPDATE settings SET value = 'test';
UPDATE orgs SET name = '' RETURNING name;
ROLLBACK;

-- case: setting/in-queries-and-defaults
BEGIN;
SELECT set_config('app.org', '4', true);
INSERT INTO notes (body) VALUES ('new') RETURNING org_id;
SELECT body FROM notes WHERE org_id = current_setting('app.org')::int;
ROLLBACK;

-- case: setting/keeps-a-serializable-transaction-to-one-node
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT set_config('app.org', '4', true);
INSERT INTO notes (body) VALUES ('new');
DELETE FROM notes WHERE org_id = current_setting('app.org')::int AND body = 'new';
SET LOCAL ROLE staff;
UPDATE notes SET body = 'x';
ROLLBACK;

-- case: setting/in-a-policy
BEGIN;
SET LOCAL app.org = 2;
SET LOCAL ROLE staff;
UPDATE notes SET body = 'x';
SELECT * FROM notes;
ROLLBACK;

-- case: setting/behind-a-function
CREATE FUNCTION current_org() RETURNS int STABLE LANGUAGE sql AS $$SELECT current_setting('app.org')::int$$;
SET app.org = 2;
BEGIN ISOLATION LEVEL SERIALIZABLE;
UPDATE orgs SET name = '' WHERE id = current_org();
ROLLBACK;
DROP FUNCTION current_org;

-- case: setting/policy-does-not-bind-the-owner
SET app.org = 2;
SELECT * FROM notes;
SET ROLE staff;
SELECT * FROM notes;
SET app.org = 4;
SELECT * FROM notes;
RESET app.org;
SELECT * FROM notes;

-- case: setting/policy-beside-a-wider-one
BEGIN;
CREATE POLICY shared ON notes USING (body = 'note 4');
SET LOCAL app.org = 2;
SET LOCAL ROLE staff;
SELECT * FROM notes;
ROLLBACK;

-- case: setting/changed-under-a-cursor
BEGIN;
SET LOCAL app.org = 2;
DECLARE mine CURSOR FOR SELECT body FROM notes WHERE org_id = current_setting('app.org')::int;
SET LOCAL app.org = 4;
FETCH ALL FROM mine;
ROLLBACK;

-- case: view/refreshed
BEGIN;
DELETE FROM readings WHERE org_id = 4 OR day = 8;
REFRESH MATERIALIZED VIEW CONCURRENTLY totals;
SELECT obj_description('totals'::regclass), (SELECT count(*) FROM pg_indexes WHERE tablename = 'totals');
SET LOCAL ROLE staff;
SELECT * FROM totals;
SELECT * FROM big_totals;
RESET ROLE;
DELETE FROM readings;
REFRESH MATERIALIZED VIEW totals;
SELECT count(*) FROM totals;
ROLLBACK;

-- case: view/created
BEGIN;
CREATE MATERIALIZED VIEW names (org, label, tags, nothing) AS SELECT o.id, o.name::varchar(9), array_agg(t.title), NULL::jsonb FROM orgs o JOIN projects p ON p.org_id = o.id JOIN tasks t ON t.project_id = p.id GROUP BY o.id;
CREATE MATERIALIZED VIEW later AS SELECT count(*) FROM names JOIN notes ON org_id = org WITH NO DATA;
REFRESH MATERIALIZED VIEW later;
SELECT * FROM names, later;
SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'names'::regclass AND attnum > 0;
ROLLBACK;

-- case: borrowed/function-and-block
BEGIN;
CREATE FUNCTION report() RETURNS SETOF text LANGUAGE plpgsql AS $$DECLARE r record; BEGIN FOR r IN SELECT org_id, sum(value) FROM readings JOIN projects USING (org_id) GROUP BY 1 LOOP RETURN NEXT r::text; END LOOP; END$$;
DELETE FROM projects WHERE false;
UPDATE projects SET open_tasks = 7 WHERE org_id = 2;
SELECT report(), (SELECT sum(open_tasks) FROM projects);
DO $$BEGIN ASSERT (SELECT count(*) FROM tasks) = 6; END$$;
SELECT count(*) FROM projects;
ROLLBACK;

-- case: borrowed/block-raises-P0001
DO $$BEGIN IF EXISTS (SELECT FROM orgs WHERE name = 'org 4') THEN RAISE 'taken'; END IF; END$$;

-- case: refused/borrows-too-many-rows
BEGIN;
INSERT INTO members SELECT 4, g FROM generate_series(1, 10001) g;
DO $$BEGIN PERFORM count(*) FROM members; END$$;
ROLLBACK;

-- case: refused/borrows-in-a-read-only-transaction
BEGIN READ ONLY;
DO $$BEGIN PERFORM count(*) FROM members; END$$;
ROLLBACK;

-- case: refused/trigger-and-key-leaves
BEGIN;
CREATE FUNCTION mark_org() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN UPDATE orgs SET name = 'marked' WHERE id = NEW.org_id; RETURN NULL; END$$;
CREATE TRIGGER mark_org AFTER UPDATE ON members FOR EACH ROW EXECUTE FUNCTION mark_org();
UPDATE members SET org_id = 2 WHERE org_id = 4;
SELECT * FROM orgs;
ROLLBACK;

-- case: refused/deferred-trigger-notifies
BEGIN;
CREATE FUNCTION wake() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_notify('late', ''); RETURN NULL; END$$;
CREATE CONSTRAINT TRIGGER wake AFTER UPDATE ON members INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wake();
COMMIT;
UPDATE members SET login = login WHERE org_id = 4;
DROP FUNCTION wake CASCADE;
