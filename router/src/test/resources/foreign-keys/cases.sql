-- Over schema.sql and data.sql. A case whose name ends in a SQLSTATE is meant to raise it.

-- case: child/other-group
BEGIN;
INSERT INTO uses VALUES (100, 1, 2), (101, 2, 1), (102, 4, 6), (103, 4, NULL);
TABLE uses;
ROLLBACK;

-- case: child/missing-23503
BEGIN;
INSERT INTO uses VALUES (100, 1, 2), (101, 2, 99);
ROLLBACK;

-- case: child/missing-alone-23503
INSERT INTO ranks VALUES (2, 1, 99);

-- case: child/alone
INSERT INTO events VALUES (2, 3, 1);
UPDATE events SET file = 6 WHERE shop = 2 AND day = 3;
TABLE events;
DELETE FROM events WHERE day = 3;

-- case: child/its-other-keys-23503
BEGIN;
INSERT INTO uses VALUES (100, 77, 1), (101, 77, 2), (102, 77, 4);
ROLLBACK;

-- case: child/updated-twice
BEGIN;
INSERT INTO ranks VALUES (2, 1, 1);
UPDATE ranks SET rank = 2;
TABLE ranks;
ROLLBACK;

-- case: child/repointed-23503
BEGIN;
UPDATE uses SET file = 99 WHERE shop = 2;
ROLLBACK;

-- case: child/to-unsharded
BEGIN;
UPDATE files SET owner = 2;
TABLE files;
SAVEPOINT s;
UPDATE files SET owner = 99 WHERE id = 4;
ROLLBACK TO s;
TABLE files;
ROLLBACK;

-- case: child/unsharded
BEGIN;
INSERT INTO reports VALUES (2, 4, 2);
SAVEPOINT s;
INSERT INTO reports VALUES (3, 99, 2);
ROLLBACK TO s;
TABLE reports;
ROLLBACK;

-- case: child/reference
BEGIN;
INSERT INTO banners VALUES (2, 2, 3);
UPDATE banners SET file = 1;
SELECT shop, b.* FROM shops, banners b;
INSERT INTO banners VALUES (3, 99, 3);
ROLLBACK;

-- case: child/parent-in-same-statement
BEGIN;
WITH f AS (INSERT INTO files VALUES (20, 1) RETURNING id) INSERT INTO uses SELECT 100 + shop, shop, id FROM f, shops;
TABLE uses;
ROLLBACK;

-- case: child/many
BEGIN;
INSERT INTO events SELECT 1 + n % 6, n % 20, 1 + n % 7 FROM generate_series(1, 3000) n;
SELECT count(*), sum(file) FROM events;
INSERT INTO events SELECT 2, 1, CASE n WHEN 900 THEN 99 ELSE 1 END FROM generate_series(1, 1000) n;
ROLLBACK;

-- case: child/copy-23503
BEGIN;
COPY events FROM STDIN;
1	1	2
2	12	1
\.
TABLE events;
COPY events FROM STDIN;
4	1	99
\.
ROLLBACK;

-- case: child/match-full-23503
BEGIN;
INSERT INTO pins VALUES (1, 2, 1), (1, NULL, NULL);
INSERT INTO pins VALUES (1, 2, 1), (1, 2, NULL);
ROLLBACK;

-- case: child/deferrable-unique-23505
BEGIN;
INSERT INTO ranks SELECT 2, n, 1 FROM generate_series(1, 500) n;
SET CONSTRAINTS ALL IMMEDIATE;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO ranks SELECT 2, n, 1 FROM generate_series(500, 1000) n;
SELECT count(*) FROM ranks;
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK;

-- case: parent/no-action-23503
BEGIN;
DELETE FROM files WHERE id = 3;
ROLLBACK;

-- case: parent/no-action-alone-23503
DELETE FROM versions WHERE file = 6;

-- case: parent/no-action-update-23503
BEGIN;
UPDATE versions SET n = 2 WHERE file = 6;
ROLLBACK;

-- case: parent/replaced
BEGIN;
WITH gone AS (DELETE FROM versions WHERE file = 6 RETURNING *) INSERT INTO versions TABLE gone;
TABLE versions;
ROLLBACK;

-- case: parent/restrict-23503
BEGIN;
DELETE FROM orders WHERE id = 6;
ROLLBACK;

-- case: parent/cascade-chain
BEGIN;
DELETE FROM files WHERE id = 4;
TABLE uses;
TABLE events;
TABLE reports;
SELECT shop, what, at = now() FROM audit;
SELECT shop, b.* FROM shops, banners b;
ROLLBACK;

-- case: parent/cascade-from-unsharded
BEGIN;
DELETE FROM users WHERE id IN (4, 2);
TABLE files;
TABLE versions;
TABLE uses;
TABLE shops;
TABLE reports;
SELECT shop, what FROM audit;
ROLLBACK;

-- case: parent/update-cascade
BEGIN;
UPDATE users SET id = 18 WHERE id = 8;
UPDATE users SET id = 17 WHERE id = 7;
TABLE files;
ROLLBACK;

-- case: parent/update-set-null
BEGIN;
UPDATE files SET id = 9 WHERE id = 8;
TABLE uses;
SELECT shop, what FROM audit;
ROLLBACK;

-- case: parent/default-is-gone-23503
BEGIN;
DELETE FROM banners;
UPDATE shops SET keeper = 3;
UPDATE shops SET keeper = 1 WHERE shop = 2;
DELETE FROM users WHERE id = 1;
ROLLBACK;

-- case: parent/tree
BEGIN;
INSERT INTO orders VALUES (101, 2, NULL, 1), (102, 4, NULL, 101), (103, 1, NULL, 102), (104, 2, NULL, 103);
DELETE FROM orders WHERE id = 1;
TABLE orders;
TABLE lines;
ROLLBACK;

-- case: parent/repeatable-read
BEGIN;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
DELETE FROM events WHERE shop = 2;
DELETE FROM files WHERE id = 4;
TABLE uses;
DELETE FROM files WHERE id = 3;
ROLLBACK;

-- case: parent/truncate
BEGIN;
TRUNCATE users CASCADE;
SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM lines), (SELECT count(*) FROM reports);
ROLLBACK;

-- case: deferred/child-first
BEGIN;
SET CONSTRAINTS pinned DEFERRED;
INSERT INTO pins VALUES (1, 2, 5);
INSERT INTO versions VALUES (2, 5);
SET CONSTRAINTS pinned IMMEDIATE;
TABLE pins;
INSERT INTO pins VALUES (1, 2, 6);
ROLLBACK;

-- case: deferred/at-commit-23503
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO pins VALUES (1, 2, 5);
SELECT count(*) FROM pins;
COMMIT;
TABLE pins;

-- case: deferred/child-gone
BEGIN;
INSERT INTO parcels VALUES (1, 99);
DELETE FROM parcels WHERE order_id = 99;
COMMIT;

-- case: deferred/parent-back
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
DELETE FROM versions WHERE file = 6;
INSERT INTO versions VALUES (6, 1);
COMMIT;

-- case: deferred/parent-gone-23503
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
DELETE FROM versions WHERE file = 6;
SELECT count(*) FROM versions;
COMMIT;

-- case: deferred/savepoint-23503
BEGIN;
INSERT INTO parcels VALUES (2, 99);
SAVEPOINT s;
DELETE FROM parcels WHERE order_id = 99;
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK TO s;
SELECT count(*) FROM parcels;
COMMIT;

-- case: deferred/mode-rolled-back-23503
BEGIN;
SAVEPOINT s;
SET CONSTRAINTS ALL DEFERRED;
ROLLBACK TO s;
INSERT INTO pins VALUES (1, 2, 5);
ROLLBACK;

-- case: link/stray-is-joined
BEGIN;
INSERT INTO lines VALUES (100, 2, 4, 2);
SELECT l.id, o.shop FROM lines l JOIN orders o ON o.id = l.order_id;
SELECT l.id, o.shop FROM lines l JOIN orders o ON o.id = l.order_id WHERE o.shop = 4;
DELETE FROM orders WHERE id = 4;
TABLE lines;
ROLLBACK;

-- case: link/stray-on-the-same-node
BEGIN;
INSERT INTO lines VALUES (100, 6, 4, 2);
SELECT l.id, o.shop FROM lines l JOIN orders o ON o.id = l.order_id WHERE l.shop = 6;
ROLLBACK;

-- case: link/parent-comes-later
BEGIN;
INSERT INTO parcels VALUES (2, 100);
INSERT INTO orders VALUES (100, 4);
SELECT p.shop, o.shop FROM parcels p JOIN orders o ON o.id = p.order_id;
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK;

-- case: link/parent-gets-another-key
BEGIN;
UPDATE orders SET shop = 6 WHERE id = 4;
SELECT l.id, o.shop FROM lines l JOIN orders o ON o.id = l.order_id;
SELECT l.id, o.shop FROM lines l JOIN orders o ON o.id = l.order_id WHERE o.shop = 6;
ROLLBACK;

-- case: link/child-table
BEGIN;
UPDATE notes SET label = 2;
SELECT n.id, l.name FROM notes n JOIN labels l ON l.id = n.label;
DELETE FROM labels WHERE id = 2;
ROLLBACK;

-- case: ddl/add
BEGIN;
ALTER TABLE audit ADD file int;
INSERT INTO audit SELECT shop, '', NULL, 7 - shop FROM shops;
ALTER TABLE audit ADD CONSTRAINT f FOREIGN KEY (file) REFERENCES files;
SELECT convalidated FROM pg_constraint WHERE conname = 'f';
TABLE files;
DELETE FROM files WHERE id = 5;
ROLLBACK;

-- case: ddl/add-orphan-23503
BEGIN;
ALTER TABLE audit ADD file int;
INSERT INTO audit SELECT shop, '', NULL, 13 - shop FROM shops;
ALTER TABLE audit ADD FOREIGN KEY (file) REFERENCES files;
ROLLBACK;

-- case: ddl/validate
BEGIN;
ALTER TABLE lines ADD FOREIGN KEY (place) REFERENCES users NOT VALID;
UPDATE lines SET place = 2;
ALTER TABLE lines VALIDATE CONSTRAINT lines_place_fkey;
SELECT convalidated FROM pg_constraint WHERE conname = 'lines_place_fkey';
TABLE users;
ROLLBACK;

-- case: ddl/add-to-partitioned
BEGIN;
ALTER TABLE events ADD FOREIGN KEY (file) REFERENCES users;
TABLE users;
INSERT INTO files VALUES (30);
INSERT INTO events VALUES (2, 1, 30);
ROLLBACK;

-- case: ddl/add-to-itself
BEGIN;
ALTER TABLE labels ADD next int;
UPDATE labels SET next = 1 + id % 6;
ALTER TABLE labels ADD FOREIGN KEY (next) REFERENCES labels;
SELECT a.id, b.id FROM labels a JOIN labels b ON b.id = a.next;
ROLLBACK;

-- case: ddl/column-with-default
BEGIN;
ALTER TABLE lines ADD file int DEFAULT 2 NOT NULL REFERENCES files;
TABLE lines;
TABLE files;
ROLLBACK;

-- case: ddl/widen
BEGIN;
ALTER TABLE users ALTER id TYPE bigint;
ALTER TABLE uses ALTER file TYPE bigint USING file::bigint;
TABLE users;
TABLE files;
INSERT INTO uses VALUES (100, 1, 5000000000);
ROLLBACK;

-- case: ddl/drop
BEGIN;
ALTER TABLE pins DROP CONSTRAINT pinned;
INSERT INTO pins VALUES (1, 99, 1);
DELETE FROM versions;
ROLLBACK;

-- case: ddl/in-a-block
BEGIN;
DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_constraint WHERE conname = 'f') THEN ALTER TABLE lines ADD CONSTRAINT f FOREIGN KEY (place) REFERENCES files; END IF; END $$;
UPDATE lines SET place = 99;
ROLLBACK;

-- case: child/updated-after-a-savepoint
BEGIN;
SAVEPOINT s;
INSERT INTO events VALUES (2, 1, 1);
RELEASE s;
UPDATE events SET day = 2 WHERE shop = 2 AND file = 1;
TABLE events;
ROLLBACK;

-- case: link/parent-leaves-a-new-child
BEGIN;
INSERT INTO parcels VALUES (4, 4);
UPDATE orders SET shop = 2 WHERE id = 4;
SET CONSTRAINTS ALL IMMEDIATE;
SELECT p.shop, o.shop FROM parcels p JOIN orders o ON o.id = p.order_id;
DELETE FROM orders WHERE id = 4;
ROLLBACK;

-- case: link/upsert-after-a-stray
BEGIN;
UPDATE orders SET shop = 2 WHERE id = 4;
INSERT INTO lines VALUES (100, 2, 4, 1) ON CONFLICT (order_id, place) DO UPDATE SET place = 7;
TABLE lines;
ROLLBACK;

-- case: parent/reference-cascade-fires-triggers
BEGIN;
ALTER TABLE uses ADD banner int DEFAULT 1 REFERENCES banners ON DELETE CASCADE;
CREATE OR REPLACE FUNCTION log_use() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit VALUES (OLD.shop, to_timestamp(0)::text); RETURN NULL; END$$;
SET LOCAL TimeZone = 'Asia/Tokyo';
DELETE FROM banners;
SELECT shop, what FROM audit;
ROLLBACK;
