CREATE TABLE orgs (id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE projects (id serial PRIMARY KEY, org_id int NOT NULL REFERENCES orgs, name text NOT NULL);
CREATE TABLE tasks (id serial PRIMARY KEY, project_id int NOT NULL REFERENCES projects, title text NOT NULL UNIQUE);
CREATE TABLE comments (id serial PRIMARY KEY, task_id int, body text);
CREATE TABLE events (id bigserial, org_id int NOT NULL REFERENCES orgs, day date NOT NULL, code text,
                     PRIMARY KEY (id, day), UNIQUE (code, day)) PARTITION BY RANGE (day);
CREATE TABLE events_jan PARTITION OF events FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
CREATE TABLE pages (slug varchar(20) PRIMARY KEY, hits int);
CREATE TABLE plans (code text PRIMARY KEY);
CREATE TABLE rates (day date NOT NULL, cents int) PARTITION BY RANGE (day);
