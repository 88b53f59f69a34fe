-- Each case runs through a router and on one PostgreSQL, and keeps its changes.

-- case: reads
SELECT id FROM users WHERE email = 'user7';
SELECT id FROM users WHERE email = 'nobody';
SELECT id FROM users WHERE email = 'user7' AND gone;
SELECT id FROM users WHERE email = NULL;
SELECT count(*), max(id) FROM users WHERE email = 'nobody';
SELECT id FROM users WHERE email IN ('user1', 'user2', 'nobody', NULL);
SELECT id FROM users WHERE email = ANY ('{user3,user4}');
SELECT id FROM users WHERE email = 'user5' OR id = 6;
SELECT id FROM users WHERE email = 'user5' OR email IS NULL;
SELECT id FROM users WHERE city = 'city3'::varchar;
SELECT id FROM users WHERE born BETWEEN '2000-01-03' AND '2000-01-05';
SELECT id FROM users WHERE born > '2000-07-15';
SELECT id FROM users WHERE born < timestamp '2000-01-03 12:00';
SELECT id FROM users WHERE score = 1;
SELECT id FROM users WHERE score = 0.250 AND born >= '2000-02-01';
SELECT holder FROM cards WHERE number = 7.0;
SELECT holder FROM cards WHERE number = 7.5;
SELECT u.id, p.slug FROM users u JOIN posts p ON p.user_id = u.id WHERE u.email = 'user9';
SELECT u.id, p.slug FROM users u LEFT JOIN posts p ON p.user_id = u.id AND p.blog = 3 AND p.slug = 'slug10';
SELECT p.n, u.id FROM posts p LEFT JOIN users u ON p.user_id = u.id AND u.email = 'user9';
SELECT n FROM posts WHERE user_id = (SELECT id FROM users WHERE email = 'user11');
SELECT count(*) FROM posts WHERE user_id NOT IN (SELECT id FROM users WHERE email = 'user11');
SELECT a.id, b.id FROM users a, users b WHERE a.email = 'user1' AND b.email = 'user2';
SELECT user_id FROM visits_late WHERE token = 'token15';
COPY (SELECT id FROM users WHERE email = 'user8') TO STDOUT;
COPY (SELECT id FROM users WHERE email = 'nobody') TO STDOUT (HEADER, FORMAT csv);
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT id FROM users WHERE city = 'city4';
COMMIT;

-- case: duplicates on any node
INSERT INTO users (id, email) VALUES (1001, 'user1');
INSERT INTO users (id, email) VALUES (1001, 'user2');
INSERT INTO users (id, email) VALUES (1001, 'user3');
INSERT INTO users (id, email) SELECT n, 'twin' FROM generate_series(1001, 1002) n;
INSERT INTO users (id, email) SELECT n, 'twin' FROM generate_series(1003, 1004) n;
UPDATE users SET email = 'user1' WHERE id = 4;
UPDATE users SET email = 'user1' WHERE email = 'user5';
INSERT INTO users (id, nick) VALUES (1001, 'NICK1');
INSERT INTO users (id, nick) VALUES (1001, 'NICK2');
INSERT INTO users (id, nick, gone) VALUES (1001, 'NICK1', true), (1002, 'NICK1', true);
UPDATE users SET gone = false WHERE id = 1002;
INSERT INTO posts VALUES (1, 9001, 2, 'slug2');
INSERT INTO visits VALUES (500, 1, 'token1'), (501, 2, 'token2');
COPY users (id, email) FROM STDIN;
1010	copied
1011	user12
1012	user13
\.
SELECT count(*) FROM users;

-- case: nulls
INSERT INTO users (id) SELECT generate_series(1100, 1110);
INSERT INTO posts SELECT n, 0, 1, NULL FROM generate_series(1100, 1110) n;
SELECT count(*) FROM posts WHERE blog = 1;
SELECT count(*) FROM posts WHERE blog = 1 AND slug IS NULL;
UPDATE posts SET slug = 'late' || user_id WHERE blog = 1 AND slug IS NULL AND user_id < 1105;
INSERT INTO cards (holder, number) VALUES (NULL, 900);
SELECT holder FROM cards WHERE number = 900;
DELETE FROM cards WHERE number = 900;
DELETE FROM users WHERE id >= 1100;

-- case: a transaction sees its own entries
BEGIN;
INSERT INTO users (id, email, city) VALUES (1200, 'mine', 'city5');
SELECT id FROM users WHERE email = 'mine';
SAVEPOINT before;
UPDATE users SET email = 'yours' WHERE email = 'mine';
SELECT id FROM users WHERE email IN ('mine', 'yours');
INSERT INTO users (id, email) VALUES (1201, 'yours');
ROLLBACK TO before;
SELECT id, email FROM users WHERE city = 'city5';
DELETE FROM users WHERE email = 'mine';
INSERT INTO users (id, email) VALUES (1202, 'mine'), (1203, 'yours');
COMMIT;
SELECT id FROM users WHERE email = 'mine';
BEGIN ISOLATION LEVEL SERIALIZABLE;
UPDATE users SET email = 'serial1' WHERE id = 1202;
UPDATE users SET email = 'serial2' WHERE id = 1202;
COMMIT;
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
DELETE FROM users WHERE email = 'serial2' RETURNING id;
COMMIT;

-- case: a value passes to another row within a statement
WITH gone AS (DELETE FROM cards WHERE number = 20 RETURNING number) INSERT INTO cards (holder, number) SELECT 777, number FROM gone;
UPDATE cards SET holder = holder + 1000 WHERE number BETWEEN 1 AND 12;
SELECT holder FROM cards WHERE number = 20;
SELECT holder FROM cards WHERE number IN (1, 2);
UPDATE visits SET day = day + 10 WHERE token = 'token3';
SELECT day FROM visits WHERE token = 'token3';

-- case: cascades and upserts
DELETE FROM users WHERE email = 'user31';
SELECT user_id FROM posts WHERE blog = 2 AND slug = 'slug30';
INSERT INTO posts VALUES (1, 9002, 2, 'slug30');
UPDATE cities SET name = 'renamed' WHERE name = 'city40';
SELECT id FROM users WHERE city = 'renamed';
DELETE FROM cities WHERE name = 'city41';
SELECT id FROM users WHERE city = 'city41';
INSERT INTO users (id, email) VALUES (50, 'upserted'), (1300, 'inserted') ON CONFLICT (id) DO UPDATE SET email = excluded.email;
SELECT id FROM users WHERE email IN ('upserted', 'user50');
MERGE INTO users u USING (VALUES (51, 'merged')) v (id, email) ON u.id = v.id WHEN MATCHED THEN UPDATE SET email = v.email;
SELECT id FROM users WHERE email = 'merged';

-- case: many rows at once
INSERT INTO cards (holder, number, kind) SELECT n % 3, n, 'bulk' FROM generate_series(10000, 15000) n;
SELECT count(*) FROM cards WHERE kind = 'bulk';
UPDATE cards SET number = -number WHERE kind = 'bulk';
SELECT holder FROM cards WHERE number = -12345;
DELETE FROM cards WHERE kind = 'bulk';

-- case: partitions come and go
CREATE TABLE visits_next PARTITION OF visits FOR VALUES FROM (20) TO (30);
INSERT INTO visits SELECT n, 25, 'next' || n FROM generate_series(1, 8) n;
TRUNCATE visits_next;
INSERT INTO visits SELECT n + 1, 25, 'next' || n FROM generate_series(1, 8) n;
INSERT INTO visits VALUES (600, 25, 'next1');
DROP TABLE visits_next;
CREATE TABLE visits_next PARTITION OF visits FOR VALUES FROM (20) TO (30);
INSERT INTO visits SELECT n + 2, 25, 'next' || n FROM generate_series(1, 8) n;
SELECT user_id FROM visits WHERE token = 'next3';
TRUNCATE visits;
INSERT INTO visits SELECT n + 3, n % 20, 'token' || n FROM generate_series(1, 100) n;

-- case: unique keys come and go
BEGIN;
ALTER TABLE posts ADD CONSTRAINT posts_n UNIQUE (n);
INSERT INTO posts VALUES (1, 5, 100, 'x');
ROLLBACK;
INSERT INTO posts VALUES (1, 5, 100, 'x');
ALTER TABLE posts ADD CONSTRAINT posts_n UNIQUE (n);
ALTER TABLE users ADD COLUMN phone varchar(10) UNIQUE;
UPDATE users SET phone = id WHERE id <= 20;
ALTER TABLE users RENAME phone TO mobile;
ALTER TABLE users RENAME id TO user_id;
ALTER TABLE users RENAME TO people;
ALTER TABLE people ALTER mobile TYPE varchar(20);
UPDATE people SET mobile = '1' WHERE user_id = 22;
SELECT user_id FROM people WHERE mobile = '7';
ALTER TABLE people ALTER mobile TYPE bigint USING mobile::bigint + 100;
SELECT user_id FROM people WHERE mobile = 107;
UPDATE people SET mobile = 101 WHERE user_id = 23;
ALTER TABLE people RENAME TO users;
ALTER TABLE users RENAME user_id TO id;
ALTER TABLE users DROP COLUMN mobile;
CREATE UNIQUE INDEX CONCURRENTLY posts_one_slug ON posts (slug);
INSERT INTO posts VALUES (2, 9003, 101, 'slug100');
INSERT INTO posts VALUES (2, 9003, 101, 'slug101');
DROP INDEX CONCURRENTLY posts_one_slug;
INSERT INTO posts VALUES (2, 9003, 101, 'slug100');

-- case: other ways to reach a row
SELECT id FROM users u (id, address, email) WHERE email = 'city7';
SELECT id FROM users WHERE email = 'user7' AND email = 'user8';
SELECT id FROM users WHERE (score, born) IN ((0.25, '2000-01-02'), (0.5, '2000-01-03'));
SELECT id FROM users WHERE NOT (email <> 'user7');
SELECT count(*) FROM posts p WHERE NOT EXISTS (SELECT FROM users u WHERE u.id = p.user_id AND u.email = 'user7');
SELECT count(*), count(u.id) FROM (SELECT * FROM users WHERE email = 'user7') u FULL JOIN posts p ON p.user_id = u.id;
SELECT id FROM (SELECT * FROM users ORDER BY id LIMIT 3) first WHERE email = 'user7';
SELECT place FROM (SELECT email, rank() OVER (ORDER BY id) AS place FROM users) ranked WHERE email = 'user7';
SELECT id FROM users WHERE email = 'user7' UNION ALL SELECT holder FROM cards WHERE number = 50;
SELECT count(*) FROM users WHERE email = 'nobody' GROUP BY ();
SELECT 1 FROM users WHERE email = 'nobody' HAVING true;
CREATE COLLATION blind (provider = icu, locale = '@colStrength=secondary', deterministic = false);
SELECT id FROM users WHERE email = 'USER7' COLLATE blind;
SELECT id FROM users WHERE email COLLATE blind = 'USER7';
UPDATE users SET born = '0044-03-15 BC', score = 'NaN' WHERE email = 'user120';
UPDATE users SET born = 'infinity', score = '-Infinity' WHERE email = 'user121';
SELECT id FROM users WHERE born < '0001-01-01';
SELECT id FROM users WHERE born > '9999-01-01';
SELECT id FROM users WHERE score IN ('NaN', '-Infinity');
UPDATE users SET email = E'it''s \\ "NULL", {é}' WHERE email = 'user122';
UPDATE users SET email = 'NULL' WHERE email = 'user123';
UPDATE users SET email = '' WHERE email = 'user124';
SELECT id FROM users WHERE email IN (E'it''s \\ "NULL", {é}', 'NULL', '');
MERGE INTO users u USING (VALUES (125), (1400), (1401), (1402)) v (id) ON u.id = v.id AND u.email = 'user125'
WHEN MATCHED THEN UPDATE SET gone = true WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id);
SELECT id, gone FROM users WHERE id = 125 OR id >= 1400;
INSERT INTO cards (holder, kind) SELECT id, 'copied' FROM users WHERE email IN ('user126', 'user127');
DELETE FROM cards c USING users u WHERE c.holder = u.id AND u.email = 'user126' RETURNING kind;
SELECT holder FROM cards WHERE kind = 'copied';
