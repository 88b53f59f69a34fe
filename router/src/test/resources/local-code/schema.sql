-- On three nodes, org 1 is on node1, orgs 4 and 6 on node2, and org 2 on node3. The design declares no function.
CREATE ROLE staff;
GRANT staff TO CURRENT_USER;

CREATE TABLE orgs (id int PRIMARY KEY, name text);
CREATE TABLE projects (id bigserial PRIMARY KEY, org_id int NOT NULL REFERENCES orgs, open_tasks int NOT NULL DEFAULT 0);
CREATE TABLE tasks (id bigserial PRIMARY KEY, project_id bigint NOT NULL REFERENCES projects, title text);
CREATE TABLE members (org_id int NOT NULL, login text NOT NULL, PRIMARY KEY (org_id, login));
CREATE TABLE notes (org_id int NOT NULL DEFAULT current_setting('app.org')::int, body text);
CREATE TABLE tallies (org_id int PRIMARY KEY, n int NOT NULL);
CREATE TABLE readings (org_id int NOT NULL, day int NOT NULL, value float8) PARTITION BY RANGE (day);
CREATE TABLE early_readings PARTITION OF readings FOR VALUES FROM (0) TO (10);
CREATE TABLE late_readings PARTITION OF readings DEFAULT;

CREATE TABLE settings (name text PRIMARY KEY, value text);
CREATE TABLE audit (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, what text NOT NULL, who text DEFAULT current_user, detail jsonb);

INSERT INTO orgs SELECT id, 'org ' || id FROM generate_series(1, 6) id;
INSERT INTO projects (org_id) SELECT id FROM orgs ORDER BY id;
INSERT INTO members VALUES (1, 'staff'), (4, 'staff'), (2, 'other');
INSERT INTO notes SELECT id, 'note ' || id FROM orgs;
INSERT INTO tallies SELECT id, id FROM orgs;
INSERT INTO readings SELECT id, day, id / 3.0 FROM orgs, generate_series(8, 11) day;
INSERT INTO settings VALUES ('mode', 'live');

CREATE FUNCTION count_tasks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP <> 'INSERT' THEN
    UPDATE projects SET open_tasks = open_tasks - 1 WHERE id = OLD.project_id;
  END IF;
  IF TG_OP <> 'DELETE' THEN
    UPDATE projects SET open_tasks = open_tasks + 1 WHERE id = NEW.project_id;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER count_tasks AFTER INSERT OR UPDATE OR DELETE ON tasks FOR EACH ROW EXECUTE FUNCTION count_tasks();
INSERT INTO tasks (project_id, title) SELECT id, 'first' FROM projects ORDER BY id;

CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO audit (what, detail) VALUES (TG_OP, to_jsonb(NEW));
  PERFORM pg_notify('rows', NEW.org_id || ':' || NEW.n);
  NOTIFY Tallies, 'it''s changed';
  RETURN NULL;
END $$;
CREATE TRIGGER log_row AFTER UPDATE ON tallies FOR EACH ROW EXECUTE FUNCTION log_row();

CREATE FUNCTION log_statement() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN INSERT INTO audit (what) VALUES (TG_WHEN || ' ' || TG_OP); RETURN NULL; END$$;
CREATE TRIGGER log_before BEFORE INSERT OR UPDATE OR DELETE ON readings EXECUTE FUNCTION log_statement();
CREATE TRIGGER log_after AFTER INSERT OR UPDATE OR DELETE ON readings EXECUTE FUNCTION log_statement();

CREATE FUNCTION run(command text) RETURNS text LANGUAGE plpgsql AS
  $$DECLARE result text; BEGIN EXECUTE command INTO result; RETURN result; END$$;

CREATE FUNCTION is_member(int) RETURNS boolean STABLE LANGUAGE plpgsql AS
  'BEGIN RETURN EXISTS (SELECT FROM members WHERE org_id = $1 AND login = current_user); END';

ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (org_id = nullif(current_setting('app.org', true), '')::int);

CREATE MATERIALIZED VIEW totals AS SELECT day, sum(org_id) AS total, max(value) AS most FROM readings GROUP BY day;
CREATE UNIQUE INDEX ON totals (day);
COMMENT ON MATERIALIZED VIEW totals IS 'By day';
CREATE VIEW big_totals AS SELECT * FROM totals WHERE total > 0;

GRANT ALL ON ALL TABLES IN SCHEMA public TO staff;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO staff;
