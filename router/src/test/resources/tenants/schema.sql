-- Tenant big is on three nodes; every other is on one.
CREATE SCHEMA "odd schema";
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TYPE pair AS (left_side text, right_side mood);
CREATE DOMAIN slug AS varchar(40);
CREATE FUNCTION shout(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN upper($1);
CREATE FUNCTION is_short(text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN length(shout($1)) < 100; END';

CREATE TABLE plans (code text PRIMARY KEY);
CREATE TABLE projects (
    tenant text, project int,
    id bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    plan text REFERENCES plans,
    name text CHECK (is_short(name)),
    loud text GENERATED ALWAYS AS (upper(name)) STORED,
    balance bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, project));
CREATE TABLE "odd schema"."thing ""1""" (
    "Tenant" slug, project int, words text, raw bytea, ratio float8, small float4, exact numeric, price money,
    span interval, moment timestamptz, day date, doc json, tree jsonb, grid int[][], moods mood[], both_sides pair,
    during tstzrange, place point, bits varbit, address inet, search tsvector,
    FOREIGN KEY ("Tenant", project) REFERENCES projects ON DELETE CASCADE);
CREATE TABLE events (
    tenant text, project int, at date, id bigserial, amount int,
    FOREIGN KEY (tenant, project) REFERENCES projects) PARTITION BY RANGE (at);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
CREATE TABLE events_new PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2030-01-01');
CREATE TABLE stars (tenant text, project int, starred bigint REFERENCES projects (id) ON DELETE CASCADE);
CREATE TABLE history (tenant text, project int, what text);
CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history VALUES (coalesce(NEW.tenant, OLD.tenant), coalesce(NEW.project, OLD.project), TG_OP);
    RETURN NULL;
END $$;
CREATE TRIGGER remembered AFTER INSERT OR DELETE ON projects FOR EACH ROW EXECUTE FUNCTION remember();

CREATE TABLE posts (author int, id int, body text, PRIMARY KEY (author, id));

INSERT INTO plans VALUES ('free'), ('gold'), ('rare');
INSERT INTO projects (tenant, project, plan, name)
SELECT tenant, project, CASE tenant WHEN 'zeta' THEN 'rare' ELSE 'free' END, 'project ' || project
FROM unnest(ARRAY['acme', 'acme ', 'big', 'mid', 'zeta', E'o''b\\%s\t?']) tenant,
     generate_series(1, CASE tenant WHEN 'big' THEN 30 ELSE 3 END) project;
INSERT INTO events (tenant, project, at, amount)
SELECT tenant, project, date '2024-12-30' + n, n FROM projects, generate_series(1, 4) n;
INSERT INTO stars SELECT tenant, project, id FROM projects;
INSERT INTO "odd schema"."thing ""1""" SELECT tenant, project, words, '\x005c2e0aff', ratio, 1e-45, exact, '-12.34',
    '-1 year 2 days -3.000001 seconds', '1900-01-01 00:00:00.000001+05:30', '0044-03-15 BC', E'{"a":  1,\n"a": 2}',
    '{"é": [1.0, null]}', '[0:1][2:2]={{1},{NULL}}', '{cross,NULL}', ('a,"b', 'calm')::pair, '[2024-01-01,infinity]',
    point(0.1, 1e300), B'00101', '::1/64', 'cat:1A'
FROM projects, (VALUES (E'\\.', 'NaN'::float8, 1.2300), (E'a\n\\.\nb\r\t', '-0', 'NaN'), ('\N', 0.1::float8 + 0.2, 1e-30),
                       ('', '-Infinity', NULL), (NULL, NULL, 0)) v (words, ratio, exact);
INSERT INTO "odd schema"."thing ""1""" ("Tenant", project, words) VALUES ('big', 1, repeat('long 🙂 ', 30000)), (NULL, 1, 'nobody''s');
INSERT INTO posts SELECT author, id, 'post' FROM generate_series(1, 12) author, generate_series(1, author * 5) id;
