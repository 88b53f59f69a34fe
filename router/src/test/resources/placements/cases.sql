-- Migrations over schema.sql and data.sql. Those that commit make their tables in the schema "later".

-- case: start/afresh
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS later CASCADE;
CREATE SCHEMA later;

-- case: join/by-key
CREATE TABLE later.invoices (id bigserial PRIMARY KEY, customer bigint NOT NULL REFERENCES orgs, number text UNIQUE);
INSERT INTO later.invoices (customer, number) SELECT id, 'n' || id FROM orgs;
SELECT customer, number FROM later.invoices WHERE customer = 4;
SELECT count(*) FROM later.invoices i JOIN orgs o ON o.id = i.customer;

-- case: join/unique-key-holds-across-nodes-23505
INSERT INTO later.invoices (customer, number) SELECT id, 'same' FROM orgs WHERE id IN (1, 2);

-- case: join/foreign-key-holds-23503
INSERT INTO later.invoices (customer) VALUES (999);

-- case: join/as-django-does
BEGIN;
CREATE TABLE later.items (id serial NOT NULL PRIMARY KEY, text varchar(200) NOT NULL);
CREATE TABLE later.kinds (id serial NOT NULL PRIMARY KEY, name varchar(20) NOT NULL UNIQUE);
CREATE TABLE later.item_kinds (id serial NOT NULL PRIMARY KEY, item_id integer NOT NULL, kind_id integer NOT NULL);
ALTER TABLE later.item_kinds ADD CONSTRAINT item_kind UNIQUE (item_id, kind_id);
ALTER TABLE later.item_kinds ADD CONSTRAINT to_item FOREIGN KEY (item_id) REFERENCES later.items (id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE later.item_kinds ADD CONSTRAINT to_kind FOREIGN KEY (kind_id) REFERENCES later.kinds (id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE later.items ADD COLUMN task_id integer NOT NULL CONSTRAINT to_task REFERENCES tasks (id) DEFERRABLE INITIALLY DEFERRED;
SET CONSTRAINTS later.to_task IMMEDIATE;
INSERT INTO later.kinds (name) VALUES ('chore');
INSERT INTO later.items SELECT id, title, id FROM tasks;
INSERT INTO later.item_kinds (item_id, kind_id) SELECT id, 1 FROM later.items;
COMMIT;
SELECT k.name, count(*) FROM later.item_kinds m JOIN later.kinds k ON k.id = m.kind_id JOIN later.items i ON i.id = m.item_id GROUP BY 1;

-- case: join/after-being-taken-for-a-lookup
BEGIN;
CREATE TABLE later.milestones (id serial PRIMARY KEY, project_id int NOT NULL);
ALTER TABLE later.items ADD milestone_id int REFERENCES later.milestones;
ALTER TABLE later.milestones ADD FOREIGN KEY (project_id) REFERENCES projects;
INSERT INTO later.milestones SELECT id, id FROM projects;
COMMIT;
UPDATE later.items SET milestone_id = 3;
SELECT count(*) FROM later.items i JOIN later.milestones m ON m.id = i.milestone_id;

-- case: join/by-the-better-of-two-keys
BEGIN;
CREATE TABLE later.stars (task_id int, org_id int NOT NULL);
ALTER TABLE later.stars ADD FOREIGN KEY (task_id) REFERENCES tasks;
ALTER TABLE later.stars ADD FOREIGN KEY (org_id) REFERENCES orgs;
COMMIT;

-- case: join/small-table-with-its-rows
CREATE TABLE later.logs (id serial PRIMARY KEY, task_id int NOT NULL, at timestamptz, data bytea, ratio float8, tag text UNIQUE);
INSERT INTO later.logs (task_id, at, data, ratio, tag)
  SELECT 1 + n % 96, '2026-01-01 10:00+02', '\x00ff', n / 7.0, 't' || n FROM generate_series(1, 200) n;
SET extra_float_digits = -5;
ALTER TABLE later.logs ADD FOREIGN KEY (task_id) REFERENCES tasks;
RESET extra_float_digits;
SELECT * FROM later.logs;
SELECT id FROM later.logs WHERE tag = 't7';
SELECT count(*) FROM later.logs l JOIN tasks t ON t.id = l.task_id;

-- case: join/not-a-large-table
CREATE TABLE later.visits AS SELECT 1 + n % 12 AS org_id FROM generate_series(1, 10001) n;
ALTER TABLE later.visits ADD FOREIGN KEY (org_id) REFERENCES orgs;
SELECT count(*) FROM later.visits v JOIN orgs o ON o.id = v.org_id;

-- case: join/not-by-a-column-without-values
CREATE TABLE later.users AS SELECT 1 AS id;
ALTER TABLE later.users ADD last_org int REFERENCES orgs;
UPDATE later.users SET last_org = 4;

-- case: join/not-with-a-constraint-that-would-not-hold
CREATE TABLE later.seats (org_id int REFERENCES orgs, place int UNIQUE DEFERRABLE);
INSERT INTO later.seats SELECT id, id FROM orgs;
SELECT * FROM later.seats;

-- case: join/undone-by-rollback
CREATE TABLE later.drafts AS SELECT id AS org_id FROM orgs;
BEGIN;
SAVEPOINT s;
ALTER TABLE later.drafts ADD FOREIGN KEY (org_id) REFERENCES orgs;
ROLLBACK TO s;
SELECT * FROM later.drafts;
ALTER TABLE later.drafts ADD FOREIGN KEY (org_id) REFERENCES orgs;
SELECT * FROM later.drafts WHERE org_id = 4;
ROLLBACK;
SELECT * FROM later.drafts;

-- case: join/in-a-block
DO $$BEGIN CREATE TABLE later.pins (org_id int NOT NULL); ALTER TABLE later.pins ADD FOREIGN KEY (org_id) REFERENCES orgs; END$$;
INSERT INTO later.pins SELECT id FROM orgs;

-- case: lookup/with-its-rows-and-its-own-lookup
CREATE TABLE later.countries (code text PRIMARY KEY);
CREATE TABLE later.cities (name text PRIMARY KEY, country text REFERENCES later.countries);
INSERT INTO later.countries VALUES ('fi');
INSERT INTO later.cities VALUES ('Oulu', 'fi');
ALTER TABLE later.invoices ADD city text DEFAULT 'Oulu' REFERENCES later.cities;
SELECT i.number, c.country FROM later.invoices i JOIN later.cities c ON c.name = i.city;

-- case: lookup/still-referenced-23503
DELETE FROM later.cities;

-- case: call/every-placement-in-turn
CREATE TABLE later.notes (id int PRIMARY KEY, org_id int, task_id int);
INSERT INTO later.notes SELECT n, 1 + n % 12, nullif(n % 96, 0) FROM generate_series(1, 200) n;
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.shard_by_key('later.notes', 'org', 'org_id'); END IF; END$$;
SELECT * FROM later.notes WHERE org_id = 4;
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.make_reference('later.notes'); END IF; END$$;
SELECT count(*) FROM later.notes n JOIN orgs o ON o.id = n.org_id;
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.make_unsharded('later.notes'); END IF; END$$;
SELECT * FROM later.notes;
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.shard_with_parent('later.notes', 'tasks', 'task_id'); END IF; END$$;
SELECT n.id, t.title FROM later.notes n LEFT JOIN tasks t ON t.id = n.task_id;

-- case: call/former-copies-fire-their-triggers
BEGIN;
CREATE TABLE stamps (org_id int, mark text);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.mark := 'fired'; RETURN NEW; END$$;
CREATE TRIGGER stamp BEFORE INSERT ON stamps FOR EACH ROW EXECUTE FUNCTION stamp();
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.make_reference('stamps'); END IF; END$$;
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.shard_by_key('stamps', 'org', 'org_id'); END IF; END$$;
INSERT INTO stamps SELECT id FROM orgs;
SELECT * FROM stamps;
ROLLBACK;

-- case: call/overrules-a-later-foreign-key
BEGIN;
CREATE TABLE later.audit (org_id int NOT NULL);
DO $$BEGIN IF to_regnamespace('shardwright') IS NOT NULL THEN CALL shardwright.make_unsharded('later.audit'); END IF; END$$;
ALTER TABLE later.audit ADD FOREIGN KEY (org_id) REFERENCES orgs;
COMMIT;

-- case: widen/key
BEGIN;
UPDATE projects SET name = name || '!' WHERE id < 9;
ALTER TABLE orgs ALTER id TYPE bigint;
ALTER TABLE projects ALTER COLUMN org_id TYPE bigint USING org_id::bigint, ALTER id SET DATA TYPE int8;
ALTER TABLE events ALTER org_id TYPE bigint USING CAST(org_id AS bigint);
INSERT INTO orgs VALUES (5000000000, 'large');
INSERT INTO projects VALUES (6000000000, 5000000000, 'large');
INSERT INTO projects SELECT 100 + id, id, 'more' FROM orgs;
SELECT o.name, p.name FROM orgs o JOIN projects p ON p.org_id = o.id WHERE o.id IN (4, 5000000000);
ROLLBACK;

-- case: widen/text-key
BEGIN;
ALTER TABLE pages ALTER slug TYPE varchar(40) USING slug::varchar(40);
ALTER TABLE pages ALTER slug TYPE text;
INSERT INTO pages SELECT repeat(slug, 9), hits FROM pages;
SELECT hits FROM pages WHERE slug = 'page 4';
ROLLBACK;

-- case: widen/link-as-django-does
BEGIN;
ALTER TABLE later.item_kinds DROP CONSTRAINT to_item;
ALTER TABLE later.items ALTER COLUMN id TYPE bigint USING id::bigint;
DROP SEQUENCE IF EXISTS later.items_id_seq CASCADE;
CREATE SEQUENCE later.items_id_seq;
ALTER TABLE later.items ALTER COLUMN id SET DEFAULT nextval('later.items_id_seq');
SELECT setval('later.items_id_seq', max(id)) FROM later.items;
ALTER SEQUENCE later.items_id_seq OWNED BY later.items.id;
ALTER TABLE later.item_kinds ALTER COLUMN item_id TYPE bigint USING item_id::bigint;
ALTER TABLE later.item_kinds ADD CONSTRAINT to_wide_item FOREIGN KEY (item_id) REFERENCES later.items (id) DEFERRABLE INITIALLY DEFERRED;
COMMIT;
INSERT INTO later.items (text, task_id) VALUES ('next', 7) RETURNING id;
INSERT INTO later.items VALUES (7000000000, 'far', 8);
INSERT INTO later.item_kinds (item_id, kind_id) VALUES (7000000000, 1);
SELECT count(*) FROM later.item_kinds m JOIN later.items i ON i.id = m.item_id;

-- case: widen/link-without-a-constraint-as-rails-does
BEGIN;
ALTER TABLE tasks ALTER COLUMN id TYPE bigint;
ALTER TABLE comments ALTER COLUMN task_id TYPE bigint;
ALTER TABLE comments ADD CONSTRAINT fk_rails FOREIGN KEY (task_id) REFERENCES tasks (id) ON DELETE CASCADE;
INSERT INTO tasks VALUES (8000000000, 3, 'far');
INSERT INTO comments VALUES (998, 8000000000);
SELECT count(*) FROM comments c JOIN tasks t ON t.id = c.task_id;
ROLLBACK;

-- case: refused/key-with-other-values
BEGIN;
ALTER TABLE projects ALTER org_id TYPE bigint USING org_id + 0;
ROLLBACK;

-- case: refused/key-that-would-be-cut
BEGIN;
INSERT INTO pages VALUES ('a rather long slug', 1);
ALTER TABLE pages ALTER slug TYPE varchar(8) USING slug::varchar(8);
ROLLBACK;

-- case: refused/link-of-another-kind
BEGIN;
ALTER TABLE comments ALTER task_id TYPE text;
ROLLBACK;

-- case: refused/parent-that-is-not-unique
BEGIN;
ALTER TABLE tasks DROP CONSTRAINT tasks_pkey CASCADE;
ROLLBACK;

-- case: refused/link-of-a-large-table
BEGIN;
INSERT INTO comments (id, task_id) SELECT n, 1 FROM generate_series(1000, 11000) n;
ALTER TABLE comments DROP task_id;
ROLLBACK;

-- case: drop/link-of-a-small-table
BEGIN;
ALTER TABLE comments DROP task_id;
SELECT * FROM comments;
ROLLBACK;

-- case: drop/parent-of-small-tables
BEGIN;
SET LOCAL client_min_messages = warning;
DROP TABLE tasks CASCADE;
SELECT count(*), sum(task_id) FROM comments;
SELECT count(*) FROM later.item_kinds;
ROLLBACK;

-- case: serial/on-sharded-tables
BEGIN;
ALTER TABLE comments ADD n bigserial UNIQUE;
ALTER TABLE pages ADD n int GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 5);
ALTER TABLE events ADD n serial;
INSERT INTO comments (id, task_id) VALUES (999, 5);
SELECT count(*), count(DISTINCT n), min(n) FROM comments;
SELECT n FROM pages;
INSERT INTO pages VALUES ('new', 0) RETURNING n;
SELECT n FROM events;
ROLLBACK;

-- case: serial/from-a-sequence-that-exists
BEGIN;
CREATE SEQUENCE numbers;
ALTER TABLE pages ADD n bigint DEFAULT nextval('numbers');
SELECT count(DISTINCT n) FROM pages;
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'pages'::regclass;
ROLLBACK;

-- case: serial/backfill
CREATE SEQUENCE numbers;
BEGIN;
UPDATE pages SET hits = nextval('numbers');
SELECT count(DISTINCT hits), max(hits) < nextval('numbers') FROM pages;
UPDATE pages SET hits = 100 + nextval('numbers') WHERE slug = 'page 4' RETURNING hits;
ROLLBACK;
DROP SEQUENCE numbers;

-- case: serial/backfill-from-a-new-sequence
BEGIN;
CREATE SEQUENCE numbers;
UPDATE pages SET hits = nextval('numbers');
SELECT hits FROM pages;
ROLLBACK;

-- case: serial/on-a-reference-table
INSERT INTO later.countries VALUES ('se'), ('no');
ALTER TABLE later.countries ADD n serial, ADD token uuid DEFAULT gen_random_uuid();
SELECT count(DISTINCT (c.n, c.token)) FROM orgs, later.countries c;

-- case: partition/attach-and-detach
CREATE TABLE later.events_feb (LIKE events);
INSERT INTO later.events_feb SELECT 1000 + n, 1 + n % 12, '2026-02-05', 'f' || n FROM generate_series(1, 300) n;
ALTER TABLE events ATTACH PARTITION later.events_feb FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
SELECT * FROM events WHERE org_id = 4;
SELECT id FROM events WHERE code = 'f7' AND day = '2026-02-05';
ALTER TABLE events DETACH PARTITION later.events_feb;
SELECT count(*) FROM events;
SELECT * FROM later.events_feb WHERE org_id = 4;
INSERT INTO later.events_feb VALUES (2000, 2, '2026-02-06', 'late');
ALTER TABLE events ATTACH PARTITION later.events_feb FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
SELECT count(*) FROM events;

-- case: partition/attached-rows-are-unique-23505
INSERT INTO events SELECT 3000, 1 + org_id % 12, day, code FROM events WHERE id = 1002;

-- case: partition/attach-equal-codes-23505
BEGIN;
CREATE TABLE events_mar (LIKE events);
INSERT INTO events_mar VALUES (4001, 1, '2026-03-05', 'same'), (4002, 2, '2026-03-05', 'same');
ALTER TABLE events ATTACH PARTITION events_mar FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ROLLBACK;

-- case: partition/attach-equal-ids-23505
BEGIN;
CREATE TABLE events_mar (LIKE events);
INSERT INTO events_mar VALUES (4001, 1, '2026-03-05', 'a'), (4001, 2, '2026-03-05', 'b');
ALTER TABLE events ATTACH PARTITION events_mar FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ROLLBACK;

-- case: partition/attach-without-parent-23503
BEGIN;
CREATE TABLE events_mar (LIKE events);
INSERT INTO events_mar VALUES (4001, 999, '2026-03-05', 'a');
ALTER TABLE events ATTACH PARTITION events_mar FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ROLLBACK;

-- case: partition/of-a-reference-table
CREATE TABLE later.rates_all AS SELECT '2026-01-01'::date + n AS day, n AS cents FROM generate_series(1, 5) n;
ALTER TABLE later.rates_all ALTER day SET NOT NULL;
ALTER TABLE rates ATTACH PARTITION later.rates_all DEFAULT;
SELECT count(*) FROM events JOIN rates USING (day);
ALTER TABLE rates DETACH PARTITION later.rates_all;
UPDATE later.rates_all SET cents = 0;
SELECT count(*) FROM events JOIN later.rates_all USING (day) WHERE cents = 0;

-- case: ordinary/rename-backfill-and-index
ALTER TABLE later.items RENAME TO checklist;
ALTER TABLE later.checklist RENAME task_id TO job_id;
ALTER TABLE later.checklist ADD position int;
UPDATE later.checklist c SET position = (SELECT count(*) FROM comments WHERE task_id = c.job_id);
ALTER TABLE later.checklist ALTER position SET NOT NULL, ALTER job_id DROP NOT NULL;
CREATE INDEX CONCURRENTLY by_position ON later.checklist (job_id, position);
CREATE UNIQUE INDEX CONCURRENTLY by_text ON later.checklist (text);
DROP INDEX CONCURRENTLY later.by_position;
SELECT text, position FROM later.checklist WHERE job_id = 7;
