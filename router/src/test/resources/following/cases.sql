-- case: key/descendants-follow
BEGIN;
SET LOCAL extra_float_digits = -10;
UPDATE projects SET org = 11 WHERE id = 1;
RESET extra_float_digits;
TABLE task_tree;
SELECT id FROM tasks WHERE token = 't1';
UPDATE projects SET org = NULL WHERE id = 1;
TABLE task_tree;
ROLLBACK;

-- case: key/all-change-places
BEGIN;
UPDATE projects SET org = CASE org WHEN 1 THEN 11 WHEN 11 THEN 21 ELSE 1 END RETURNING id;
TABLE task_tree;
ROLLBACK;

-- case: key/on-the-same-node
BEGIN;
UPDATE projects SET org = 5 WHERE id = 1;
SELECT * FROM task_tree WHERE org = 5;
SELECT id FROM tasks WHERE token = 't1';
ROLLBACK;

-- case: key/with-the-id
BEGIN;
UPDATE projects SET org = 21, id = 50 WHERE id = 2;
TABLE task_tree;
ROLLBACK;

-- case: key/that-does-not-exist
UPDATE projects SET org = 12 WHERE id = 1;
UPDATE stock SET org = 11, unit = 'none' WHERE org = 1;

-- case: key/many-descendants
BEGIN;
INSERT INTO tasks (id, project, number) SELECT n, 1, n FROM generate_series(1000, 1600) n;
INSERT INTO comments SELECT n, n % 3 FROM generate_series(1000, 1600) n;
UPDATE projects SET org = 21 WHERE id = 1;
SELECT org, count(*) FROM task_tree GROUP BY 1;
ROLLBACK;

-- case: key/undone-by-a-savepoint
BEGIN;
SAVEPOINT s;
UPDATE projects SET org = 11 WHERE id = 1;
ROLLBACK TO s;
TABLE task_tree;
COMMIT;

-- case: key/at-repeatable-read
BEGIN ISOLATION LEVEL REPEATABLE READ;
UPDATE boards SET org = 11 WHERE id = 1;
DELETE FROM issues WHERE id = 1;
INSERT INTO issues VALUES (6, 11);
TABLE card_tree;
TABLE journal_tree;
ROLLBACK;

-- case: key/there-and-back-with-commits
UPDATE boards SET org = 21 WHERE id = 1;
TABLE card_tree;
UPDATE boards SET org = 1 WHERE id = 1;
TABLE card_tree;

-- case: key/cascades-to-rows-with-a-key
BEGIN;
UPDATE invoices SET org = 21 WHERE org = 1;
SELECT * FROM invoices i JOIN lines l ON (l.org, l.invoice) = (i.org, i.n);
UPDATE lines SET org = 11 WHERE org = 21;
SELECT * FROM lines WHERE org = 11;
UPDATE lines SET org = 1;
ROLLBACK;

-- case: key/trigger-inserts-with-the-new-key
BEGIN;
UPDATE stock SET org = 11 WHERE org = 1;
SELECT * FROM stock_log WHERE org = 11;
ROLLBACK;

-- case: parent/another-on-another-node
BEGIN;
UPDATE tasks SET project = 2 WHERE id = 1;
UPDATE tasks SET project = project % 3 + 1;
UPDATE comments SET task = 7 - task, day = 3 - day;
TABLE task_tree;
UPDATE tasks SET project = NULL WHERE id IN (1, 2, 3);
TABLE task_tree;
ROLLBACK;

-- case: parent/that-does-not-exist
UPDATE tasks SET project = 99 WHERE id = 1;
INSERT INTO comments VALUES (99, 1);
UPDATE cards SET board = 99 WHERE id = 1;
INSERT INTO marks VALUES (99);

-- case: parent/with-a-duplicate-there
INSERT INTO tasks (id, project) VALUES (1, 99);
UPDATE tasks SET project = 2, number = 3 WHERE id = 1;

-- case: parent/deleted-with-set-null
BEGIN;
DELETE FROM projects WHERE id IN (1, 2);
TABLE task_tree;
SELECT id FROM tasks WHERE project IS NULL;
ROLLBACK;

-- case: parent/changes-while-it-moves
BEGIN;
WITH moved AS (UPDATE boards SET org = 21 WHERE id = 2 RETURNING id) UPDATE cards SET board = (TABLE moved) WHERE id = 1;
TABLE card_tree;
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK;

-- case: deferred/children-first
BEGIN;
INSERT INTO marks VALUES (70, 'x'), (71, 'y');
INSERT INTO cards (id, board) VALUES (70, 70), (71, 1);
TABLE card_tree;
INSERT INTO boards VALUES (70, 12);
INSERT INTO orgs VALUES (12);
SELECT * FROM card_tree WHERE org = 12;
COMMIT;
TABLE card_tree;
BEGIN;
DELETE FROM orgs WHERE id = 12;
DELETE FROM boards WHERE id = 70;
DELETE FROM cards WHERE id >= 70;
SELECT * FROM marks WHERE card = 70;
DELETE FROM marks WHERE card >= 70;
COMMIT;

-- case: deferred/parent-comes-back-elsewhere
BEGIN;
DELETE FROM boards WHERE id = 1;
SELECT id FROM cards WHERE board = 1;
INSERT INTO boards VALUES (1, 11);
SET CONSTRAINTS ALL IMMEDIATE;
TABLE card_tree;
ROLLBACK;

-- case: deferred/parent-stays-away
BEGIN;
DELETE FROM boards WHERE id = 1;
COMMIT;
BEGIN;
UPDATE cards SET board = 99 WHERE id = 1;
SELECT 1;
COMMIT;
TABLE card_tree;

-- case: loose/left-behind-and-adopted
BEGIN;
DELETE FROM issues WHERE id IN (1, 2);
SELECT id FROM journals WHERE issue = 1;
INSERT INTO issues VALUES (1, 11), (2, 1), (6, 5);
TABLE journal_tree;
UPDATE issues SET id = id + 1 WHERE id = 3;
UPDATE issues SET id = 3 WHERE id = 1;
TABLE journal_tree;
ROLLBACK;

-- case: loose/parents-truncated
BEGIN;
TRUNCATE issues;
SELECT id FROM journals WHERE issue = 2;
INSERT INTO issues VALUES (2, 1);
TABLE journal_tree;
ROLLBACK;

-- case: loose/by-a-natural-key
INSERT INTO versions VALUES (1, 'a', 1), (11, 'a', 2), (11, NULL, 3);
INSERT INTO pages VALUES (1, 'a'), (11, 'a');
SELECT * FROM pages JOIN versions ON (page_org, page) = (org, slug);
DELETE FROM pages WHERE org = 1;
SELECT n FROM versions WHERE page_org = 1 AND page = 'a';
DELETE FROM pages;
DELETE FROM versions;
