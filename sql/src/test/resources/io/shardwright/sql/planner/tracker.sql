CREATE TABLE projects (id bigserial PRIMARY KEY, org_id bigint NOT NULL, parent_id bigint REFERENCES projects, name text);
CREATE TABLE sprints (id serial PRIMARY KEY, org_id bigint NOT NULL, project_id int REFERENCES projects);
CREATE TABLE drafts (org_id bigint NOT NULL, project_id bigint NOT NULL REFERENCES projects DEFERRABLE);
-- Its foreign key is no link.
CREATE TABLE mentions (org_id bigint NOT NULL, project_id bigint REFERENCES projects);
-- Child tables.
CREATE TABLE tasks (id bigserial PRIMARY KEY, project_id bigint NOT NULL REFERENCES projects, done boolean);
CREATE TABLE comments (task_id bigint, body text);
