-- Tables that refer to each other by id, with the columns of schema.sql, after which this is run. Most foreign keys are
-- deferred, so that a write may leave references that dangle or that point at another key's rows.
CREATE TABLE projects (id serial PRIMARY KEY, k bigint, n int REFERENCES projects DEFERRABLE INITIALLY DEFERRED, t text, d numeric(8, 2));
CREATE TABLE sprints (id serial PRIMARY KEY, k bigint, n int REFERENCES projects ON DELETE CASCADE, t text, d numeric(8, 2));
CREATE TABLE drafts (id int, k bigint, n int REFERENCES projects DEFERRABLE INITIALLY DEFERRED, t text, d numeric(8, 2));
-- Its rows point at the projects of other keys.
CREATE TABLE mentions (id int, k int, n int REFERENCES projects DEFERRABLE INITIALLY DEFERRED, t text, d numeric(8, 2));
-- In these, k refers to the parent.
CREATE TABLE tasks (id serial PRIMARY KEY, k bigint REFERENCES projects DEFERRABLE INITIALLY DEFERRED, n int, t text, d numeric(8, 2));
CREATE TABLE comments (id int, k bigint, n int, t text, d numeric(8, 2));
CREATE TABLE watchers (id int, k int, n int, t text, d numeric(8, 2));
CREATE TABLE task_sprints (
    id serial PRIMARY KEY, k int NOT NULL REFERENCES tasks ON DELETE CASCADE, n int NOT NULL REFERENCES sprints ON DELETE CASCADE,
    t text, d numeric(8, 2), UNIQUE (k, n));

INSERT INTO projects SELECT i, nullif(i % 6, 5), CASE WHEN i > 5 THEN i - 6 END, t, d
FROM generate_series(0, 9) i LEFT JOIN visits ON id = i;
INSERT INTO sprints SELECT v.id, p.k, nullif(p.id, 2), v.t, v.d FROM visits v JOIN projects p ON p.id = v.id * 7 % 8;
INSERT INTO drafts SELECT o.id, p.k, nullif(p.id, 4), o.t, o.d FROM orders o JOIN projects p ON p.id = o.k WHERE o.id < 16;
INSERT INTO mentions SELECT * FROM notes;
INSERT INTO tasks SELECT id, nullif(id * 5 % 9, 8), n, t, d FROM visits WHERE id NOT IN (3, 7);
INSERT INTO comments SELECT * FROM readings;
INSERT INTO watchers SELECT * FROM notes;
INSERT INTO task_sprints SELECT row_number() OVER (ORDER BY t.id, s.id), t.id, s.id, t.t, s.d
FROM tasks t JOIN projects p ON p.id = t.k JOIN sprints s ON s.k = p.k WHERE (t.id + s.id) % 3 > 0;

CREATE VIEW project_tasks AS SELECT t.id, p.k, t.k AS n, p.t, t.d FROM projects p LEFT JOIN tasks t ON t.k = p.id;
CREATE VIEW comments_by_task AS SELECT min(id) AS id, k, count(*) AS n, max(t) AS t, sum(d) AS d FROM comments GROUP BY k;
