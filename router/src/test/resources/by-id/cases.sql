-- A join along a link sees only the rows that lie with their parents, and so shows where new rows have gone.

-- case: read/by-id
BEGIN;
SELECT title, project FROM tasks WHERE id = 41;
SELECT title, project FROM tasks WHERE id = 41;
SELECT title FROM tasks WHERE id = 21 AND points = 7;
SELECT title FROM tasks WHERE id = 999;
SELECT title FROM tasks WHERE id = NULL;
SELECT org FROM tokens WHERE id = 'a87ff679a2f3e71d9181a67b7542122c';
ROLLBACK;

-- case: read/aggregate-by-id
BEGIN;
SELECT count(*), max(points) FROM tasks WHERE id = 22;
SELECT count(*), max(points) FROM tasks WHERE id = 999;
SELECT 1 / count(*) FROM tasks WHERE id = 12;
SELECT 1 / count(*) FROM tasks WHERE id = 42;
ROLLBACK;

-- case: read/several-ids
BEGIN;
SELECT id FROM tasks WHERE id IN (41, 42);
SELECT id FROM tasks WHERE id IN (21, 42);
SELECT id FROM tasks WHERE id IN (11, 21, 42);
SELECT id FROM tasks WHERE id IN (21, 999, NULL);
SELECT sum(points) FROM tasks WHERE id = ANY ('{22, 43}');
SELECT id FROM tasks WHERE id = 21 OR points = 3;
ROLLBACK;

-- case: read/by-parent
BEGIN;
SELECT id FROM tasks WHERE project = 4;
SELECT count(*) FROM tasks WHERE project = 5;
SELECT body FROM notes WHERE task IN (21, 41);
SELECT body FROM notes WHERE task = 999;
SELECT body FROM notes WHERE task IS NULL OR task = 21;
ROLLBACK;

-- case: read/joined
BEGIN;
SELECT p.name, t.title FROM tasks t JOIN projects p ON p.id = t.project WHERE t.id = 42;
SELECT p.name, t.title FROM projects p LEFT JOIN tasks t ON p.id = t.project WHERE p.id = 5;
SELECT p.name, t.id FROM projects p LEFT JOIN tasks t ON p.id = t.project AND t.id = 21;
SELECT a.id, b.id FROM tasks a, tasks b WHERE a.id = 21 AND b.id = 41;
SELECT name, id FROM colours LEFT JOIN tasks ON id = 23;
SELECT name FROM projects WHERE id = 2 AND org IN (1, 4);
SELECT id FROM projects WHERE NOT EXISTS (SELECT FROM tasks WHERE tasks.id = 21 AND project = projects.id);
ROLLBACK;

-- case: read/by-a-child-table-index
BEGIN;
SELECT id FROM tasks WHERE code = 'c42';
SELECT count(*) FROM tasks WHERE code IN ('c42', 'c21', 'none');
SELECT id FROM tasks WHERE code = 'none';
UPDATE tasks SET points = 9 WHERE code = 'c22' RETURNING id;
ROLLBACK;

-- case: read/joined-by-no-link
BEGIN;
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task = 41;
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task = 42;
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task = 22;
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task IN (41, 21);
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task IN (42, 21);
SELECT task, name FROM labels JOIN taggings ON id = label WHERE task = NULL;
SELECT count(*) FROM labels WHERE id NOT IN (SELECT label FROM taggings WHERE task = 21);
SELECT name, task FROM labels LEFT JOIN taggings ON id = label AND task = 41;
SELECT name FROM labels WHERE id IN (SELECT label FROM taggings WHERE task = 42);
DECLARE a CURSOR WITH HOLD FOR SELECT name || '' FROM labels JOIN taggings ON id = label WHERE task = 41;
DECLARE b CURSOR WITH HOLD FOR SELECT name || '' FROM labels JOIN taggings ON id = label WHERE task = 42;
FETCH ALL FROM a;
FETCH ALL FROM b;
ROLLBACK;

-- case: read/locking
BEGIN;
SELECT title FROM tasks WHERE id = 41 FOR UPDATE;
SELECT t.title FROM tasks t JOIN projects p ON p.id = t.project WHERE t.id = 22 FOR UPDATE;
SELECT id FROM tasks WHERE id IN (22, 42) ORDER BY id FOR SHARE;
ROLLBACK;

-- case: read/repeatable
BEGIN;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM tasks WHERE project = 2;
SELECT count(*) FROM tasks WHERE id IN (21, 41);
UPDATE tasks SET points = 5 WHERE id = 43 RETURNING project;
ROLLBACK;

-- case: read/serializable
BEGIN;
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
SELECT upper(title) FROM tasks WHERE id = 41;
UPDATE tasks SET points = 5 WHERE project = 4;
INSERT INTO notes VALUES (42, 'new');
SELECT count(*) FROM notes WHERE task = 42;
ROLLBACK;

-- case: read/cursors
BEGIN;
DECLARE a CURSOR FOR SELECT id FROM tasks WHERE project = 4 ORDER BY id;
DECLARE b CURSOR WITH HOLD FOR SELECT id + 0 FROM tasks WHERE project = 2 ORDER BY id;
DECLARE c CURSOR WITH HOLD FOR SELECT id + 0 FROM tasks WHERE project = 1 ORDER BY id;
DECLARE d CURSOR FOR SELECT id FROM tasks WHERE id IN (21, 41);
FETCH 2 FROM a;
FETCH 2 FROM b;
FETCH 2 FROM c;
FETCH ALL FROM d;
ROLLBACK;

-- case: read/prepared
BEGIN;
PREPARE one(bigint) AS SELECT count(*) FROM notes WHERE task = $1;
EXECUTE one(41);
EXECUTE one(21);
EXECUTE one(999);
EXECUTE one(NULL);
DEALLOCATE one;
ROLLBACK;

-- case: write/by-id
BEGIN;
UPDATE tasks SET points = points + 1 WHERE id = 41;
UPDATE tasks SET points = points + 1 WHERE id IN (41, 21);
UPDATE tasks SET points = points + 1, touched = now() WHERE id = 22;
UPDATE tasks SET points = 0 WHERE id = 999;
UPDATE tasks SET points = points + 10 WHERE project = 1;
DELETE FROM tasks WHERE id = 43 RETURNING title;
DELETE FROM tasks WHERE id = 43;
DELETE FROM notes WHERE task = 41;
SELECT id, points, touched = now() FROM tasks;
ROLLBACK;

-- case: write/id-comes-back-elsewhere
BEGIN;
SELECT project FROM tasks WHERE id = 43;
DELETE FROM tasks WHERE id = 43;
INSERT INTO tasks (id, project) VALUES (43, 2);
SAVEPOINT s;
UPDATE tasks SET points = points + 1 WHERE id = 43 RETURNING project;
ROLLBACK TO s;
SELECT project, points FROM tasks WHERE id = 43;
ROLLBACK;
BEGIN;
SELECT count(*), max(project) FROM tasks WHERE id = 43;
ROLLBACK;

-- case: write/in-with
BEGIN;
WITH a AS (UPDATE tasks SET points = 7, touched = now() WHERE id = 41 RETURNING id) SELECT * FROM a;
WITH a AS (DELETE FROM notes WHERE task = 21 RETURNING body) INSERT INTO notes SELECT 42, body FROM a;
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
ROLLBACK;

-- case: insert/one-row
BEGIN;
INSERT INTO notes VALUES (42, 'x');
INSERT INTO notes VALUES (22, 'y');
INSERT INTO notes VALUES (NULL, 'z');
INSERT INTO notes VALUES (998, 'w');
INSERT INTO notes DEFAULT VALUES;
INSERT INTO notes VALUES (20 + 3, 'sum');
INSERT INTO notes VALUES ((SELECT max(id) FROM tasks), 'last');
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
ROLLBACK;

-- case: insert/generated-ids ordered
BEGIN;
SELECT setval('tasks_id_seq', 2000);
INSERT INTO tasks (project) VALUES (4) RETURNING id;
INSERT INTO tasks (project) VALUES (2), (1), (4), (NULL), (2) RETURNING id, project;
INSERT INTO notes VALUES (2001, 'x'), (2002, 'y'), (2005, 'z');
SELECT t.id, p.org, body FROM tasks t JOIN projects p ON p.id = project LEFT JOIN notes ON task = t.id ORDER BY 1, 3;
ROLLBACK;

-- case: insert/many-rows ordered
BEGIN;
INSERT INTO notes VALUES (42, 'p'), (12, 'q'), (NULL, 'r'), (22, 's'), (997, 't'), (42, 'u') RETURNING body;
INSERT INTO notes SELECT * FROM unnest('{23, 43, 13, 23}'::int[], '{e, f, g, h}'::text[]) RETURNING body;
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task ORDER BY 1, 2;
ROLLBACK;

-- case: insert/from-a-query
BEGIN;
INSERT INTO notes SELECT 54 - id, title FROM tasks;
INSERT INTO notes SELECT 22, title FROM tasks WHERE project = 4;
INSERT INTO notes SELECT id, title FROM tasks WHERE id = 42;
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
ROLLBACK;

-- case: insert/with-its-parent
BEGIN;
WITH p AS (INSERT INTO projects (id, org) VALUES (7, 2), (8, 4) RETURNING id) INSERT INTO tasks (id, project) SELECT 10 * id, id FROM p;
SELECT t.id, p.org FROM tasks t JOIN projects p ON p.id = project;
ROLLBACK;

-- case: insert/missing-parent-23503
BEGIN;
INSERT INTO tasks (project) VALUES (77);
ROLLBACK;

-- case: insert/parent-with-two-columns
BEGIN;
INSERT INTO files VALUES ('a "b\', 4, 'x');
INSERT INTO files VALUES ('a "b\', 2, 'y'), ('a "b\', 1, 'z'), ('a "b\', NULL, 'w');
SELECT path FROM files WHERE label = 'a "b\' AND number IN (2, 4);
SELECT org, path FROM versions JOIN files USING (label, number);
ROLLBACK;

-- case: insert/parent-is-the-key
BEGIN;
INSERT INTO settings VALUES (4, 'x');
INSERT INTO settings VALUES (2, 'y'), (1, 'z');
SELECT value FROM settings WHERE org = 2;
SELECT id, value FROM orgs JOIN settings ON org = id;
ROLLBACK;

-- case: insert/conflicts
BEGIN;
INSERT INTO tasks (id, project, code) VALUES (41, 2, 'x'), (61, 2, 'y'), (62, 1 + 3, 'z') ON CONFLICT (id) DO UPDATE SET points = 8;
SELECT t.id, points, org FROM tasks t JOIN projects p ON p.id = project;
ROLLBACK;

-- case: insert/merge
BEGIN;
MERGE INTO notes USING (VALUES (41, 'm'), (22, 'n'), (12, 'o')) v (id, text) ON task = id WHEN MATCHED THEN UPDATE SET body = text WHEN NOT MATCHED THEN INSERT VALUES (id, text);
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
ROLLBACK;

-- case: insert/copy
BEGIN;
COPY notes FROM STDIN (FORMAT csv);
42,x
22,y
,z
996,w
 12 ,v
\.
COPY tasks (project, title) FROM STDIN (FORMAT csv);
4,x
2,y
\.
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
SELECT org, title FROM tasks JOIN projects p ON p.id = project;
ROLLBACK;

-- case: role/parents-that-it-cannot-read
BEGIN;
SET LOCAL ROLE guest;
INSERT INTO notes VALUES (42, 'x');
INSERT INTO notes VALUES (22, 'y'), (12, 'z'), (995, 'w');
SELECT body FROM notes WHERE task = 41;
UPDATE notes SET body = 'u' WHERE task = 21;
RESET ROLE;
SELECT body, t.id FROM notes LEFT JOIN tasks t ON t.id = task;
ROLLBACK;

-- case: role/rows-that-a-policy-hides
BEGIN;
SELECT id FROM tokens;
SET LOCAL ROLE guest;
SELECT org FROM tokens WHERE id = 'a87ff679a2f3e71d9181a67b7542122c';
SELECT org FROM tokens WHERE id = 'c81e728d9d4c2f636f067f89cc14862c';
UPDATE tokens SET org = org WHERE id = 'c81e728d9d4c2f636f067f89cc14862c';
ROLLBACK;

-- case: role/no-privilege-42501
BEGIN;
SET LOCAL ROLE guest;
SELECT title FROM tasks WHERE id = 41;
ROLLBACK;
