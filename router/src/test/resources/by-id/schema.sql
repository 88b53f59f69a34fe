CREATE ROLE guest;
GRANT guest TO CURRENT_USER;

CREATE TABLE colours (name text PRIMARY KEY);
CREATE TABLE orgs (id int PRIMARY KEY);
CREATE TABLE settings (org int NOT NULL REFERENCES orgs, value text);
CREATE TABLE projects (id serial PRIMARY KEY, org int NOT NULL REFERENCES orgs, name text);
CREATE TABLE tasks (
    id bigserial PRIMARY KEY, project int REFERENCES projects DEFERRABLE, title text, code text UNIQUE,
    points int NOT NULL DEFAULT 0, touched timestamptz);
CREATE INDEX ON tasks (project);
-- No constraint ties a note to its task.
CREATE TABLE notes (task bigint, body text);
-- Most tasks have labels of their own org.
CREATE TABLE labels (id serial PRIMARY KEY, org int NOT NULL, name text);
CREATE TABLE taggings (task bigint NOT NULL REFERENCES tasks ON DELETE CASCADE, label int);
CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), org int NOT NULL, uses int NOT NULL DEFAULT 0);
CREATE TABLE versions (org int NOT NULL, label text NOT NULL, number int NOT NULL, PRIMARY KEY (label, number));
CREATE TABLE files (label text, number int, path text, FOREIGN KEY (label, number) REFERENCES versions);

-- Org 1 is on node1, org 4 on node2 and org 2 on node3. Project n is of org n, and has tasks 10n + 1 to 10n + 3.
INSERT INTO colours VALUES ('red');
INSERT INTO orgs VALUES (1), (2), (4);
INSERT INTO projects VALUES (1, 1, 'one'), (2, 2, 'two'), (4, 4, 'four'), (5, 4, 'empty');
INSERT INTO tasks (id, project, title, code, points)
SELECT 10 * p + n, p, 'task ' || n, 'c' || 10 * p + n, n FROM unnest('{1, 2, 4}'::int[]) p, generate_series(1, 3) n;
INSERT INTO notes VALUES (11, 'a'), (21, 'b'), (41, 'c'), (41, 'd'), (NULL, 'loose'), (999, 'dangling');
INSERT INTO labels SELECT id, id, 'label ' || id FROM orgs;
INSERT INTO taggings VALUES (41, 4), (41, NULL), (42, 4), (42, 2), (21, 2), (22, 9), (11, 1);
INSERT INTO tokens (id, org) SELECT md5(id::text)::uuid, id FROM orgs;
INSERT INTO versions SELECT id, 'a "b\', id FROM orgs;
SELECT setval('projects_id_seq', 1000), setval('tasks_id_seq', 1000);

GRANT SELECT, INSERT, UPDATE ON notes, tokens TO guest;
ALTER TABLE tokens ENABLE ROW LEVEL SECURITY;
CREATE POLICY second ON tokens USING (uses = 0 AND org = 2);
