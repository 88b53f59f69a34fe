-- Small tables with few distinct values and many NULLs, so that generated conditions often match and often do not.
-- All have the same columns; which of them is the key differs.
CREATE TABLE accounts (id int, k bigint PRIMARY KEY, n int, t text COLLATE "en-x-icu", d numeric(8, 2));
CREATE TABLE orders (id int NOT NULL, k int NOT NULL, n int, t text, d numeric(8, 2), PRIMARY KEY (k, id));
CREATE TABLE notes (id int, k bigint, n int, t text, d numeric(8, 2));
CREATE TABLE readings (id int, k int, n smallint, t text, d numeric(8, 2));
CREATE TABLE alarms (id int, k bigint, n int, t text, d numeric(8, 2));
CREATE TABLE visits (id int PRIMARY KEY, k bigint, n int, t text, d numeric(8, 2));
CREATE TABLE kinds (id int PRIMARY KEY, k bigint, n int, t text, d numeric(8, 2));
CREATE TABLE options (id int PRIMARY KEY, k bigint, n int, t text, d numeric(8, 2));

CREATE TEMPORARY VIEW sample AS
SELECT name, i AS id,
       nullif(h % 13, 12) AS k,
       nullif(h / 13 % 7, 6) AS n,
       (ARRAY['a', 'A', 'b', 'é', 'z', '', NULL])[1 + h / 91 % 7] AS t,
       nullif(h / 637 % 9, 8) * 1.25 AS d
FROM unnest('{accounts, orders, notes, readings, alarms, visits, kinds, options}'::text[]) AS name,
     generate_series(0, 23) AS i,
     CAST(CAST('x' || left(md5(name || i), 7) AS bit(28)) AS int) AS h;

INSERT INTO accounts SELECT k, id, n, t, d FROM sample WHERE name = 'accounts' AND id < 10;
INSERT INTO orders SELECT id, k, n, t, d FROM sample WHERE name = 'orders' AND k IS NOT NULL;
INSERT INTO notes SELECT id, k, n, t, d FROM sample WHERE name = 'notes' AND id < 16;
INSERT INTO notes VALUES (NULL, NULL, 1, 'a', NULL), (NULL, NULL, 1, 'a', NULL);
INSERT INTO readings SELECT id, k, n, t, d FROM sample WHERE name = 'readings';
INSERT INTO alarms SELECT id, k, n, t, d FROM sample WHERE name = 'alarms' AND id < 6;
INSERT INTO alarms SELECT id, k, n + 1, t, d FROM readings WHERE id < 10;
INSERT INTO visits SELECT id, k, n, t, d FROM sample WHERE name = 'visits' AND id < 14;
INSERT INTO kinds SELECT id, k, n, t, d FROM sample WHERE name = 'kinds' AND id < 7;
INSERT INTO options SELECT id, k, n, t, d FROM sample WHERE name = 'options' AND id < 5;

CREATE VIEW large_orders AS SELECT * FROM orders WHERE d > 2;
CREATE VIEW totals_by_key AS SELECT min(id) AS id, k, count(*) AS n, max(t) AS t, sum(d) AS d FROM orders GROUP BY k;
CREATE VIEW totals_by_number AS SELECT min(id) AS id, max(k) AS k, n, min(t) AS t, sum(d) AS d FROM notes GROUP BY n;
CREATE VIEW first_accounts AS SELECT * FROM accounts ORDER BY n, k LIMIT 5;
CREATE VIEW visited AS SELECT v.id, a.k, v.n, v.t, a.d FROM visits v LEFT JOIN first_accounts a USING (k);
