-- Constraints that are checked at once.
CREATE TABLE orgs (id int PRIMARY KEY);
CREATE TABLE projects (id serial PRIMARY KEY, org int REFERENCES orgs, name text);
CREATE TABLE tasks (
  id serial PRIMARY KEY, project int REFERENCES projects ON DELETE SET NULL ON UPDATE CASCADE, number int,
  token text UNIQUE, writes int NOT NULL DEFAULT 0, weight float8, due timestamptz, UNIQUE (project, number));
CREATE TABLE comments (task int NOT NULL REFERENCES tasks ON DELETE CASCADE, day int, body text) PARTITION BY RANGE (day);
CREATE TABLE old_comments PARTITION OF comments FOR VALUES FROM (0) TO (2);
CREATE TABLE new_comments PARTITION OF comments DEFAULT;
CREATE INDEX ON comments (task);
CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.writes := NEW.writes + 1; RETURN NEW; END';
CREATE TRIGGER count_write BEFORE INSERT OR UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION count_write();

-- Deferred constraints.
CREATE TABLE boards (id serial PRIMARY KEY, org int NOT NULL REFERENCES orgs DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE cards (id serial PRIMARY KEY, board int REFERENCES boards DEFERRABLE INITIALLY DEFERRED, title text);
CREATE TABLE marks (card int NOT NULL REFERENCES cards DEFERRABLE INITIALLY DEFERRED, mark text);

-- No constraints.
CREATE TABLE issues (id serial PRIMARY KEY, org int);
CREATE TABLE journals (id serial PRIMARY KEY, issue bigint, note text);
CREATE TABLE details (journal int, detail text);
ALTER TABLE details ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY anyone ON details USING (true);
CREATE TABLE files (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), org int);
CREATE TABLE chunks (file uuid);
CREATE TABLE pages (org int, slug text, PRIMARY KEY (org, slug));
CREATE TABLE versions (page_org int, page text, n int);

-- Rows that have a key of their own.
CREATE TABLE invoices (org int REFERENCES orgs, n int, PRIMARY KEY (org, n));
CREATE TABLE lines (org int, invoice int, FOREIGN KEY (org, invoice) REFERENCES invoices ON UPDATE CASCADE);
CREATE TABLE units (name text PRIMARY KEY);
CREATE TABLE stock (org int, qty int, unit text REFERENCES units DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE stock_log (org int, qty int);
CREATE FUNCTION log_stock() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN INSERT INTO stock_log VALUES (NEW.org, NEW.qty); RETURN NULL; END';
CREATE TRIGGER log_stock AFTER UPDATE ON stock FOR EACH ROW EXECUTE FUNCTION log_stock();

-- A trigger that needs the parent beside its row.
CREATE TABLE votes (project int, name text);
CREATE FUNCTION name_vote() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN NEW.name := (SELECT name FROM projects WHERE id = NEW.project); RETURN NEW; END';
CREATE TRIGGER name_vote BEFORE INSERT OR UPDATE ON votes FOR EACH ROW EXECUTE FUNCTION name_vote();

-- The joins run on the nodes, so they lose a row that is not with its parent.
CREATE VIEW task_tree AS
  SELECT p.org, t.project, t.id, t.token, t.writes, t.weight, t.due, c.body
  FROM tasks t LEFT JOIN projects p ON p.id = t.project LEFT JOIN comments c ON c.task = t.id;
CREATE VIEW card_tree AS
  SELECT b.org, c.board, c.id, m.mark FROM cards c LEFT JOIN boards b ON b.id = c.board LEFT JOIN marks m ON m.card = c.id;
CREATE VIEW journal_tree AS
  SELECT i.org, j.issue, j.id, d.detail FROM journals j LEFT JOIN issues i ON i.id = j.issue LEFT JOIN details d ON d.journal = j.id;
