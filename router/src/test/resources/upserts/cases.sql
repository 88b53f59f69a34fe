-- Under design.yaml on three nodes, shop 1 is on node1, shop 4 on node2 and shop 2 on node3.

-- case: upsert/update-on-another-node
BEGIN;
INSERT INTO members (shop, email) VALUES (2, 'M4') ON CONFLICT (email) DO UPDATE SET visits = members.visits + 1 RETURNING id, shop, visits;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/nothing-with-no-target
BEGIN;
INSERT INTO members (shop, email) VALUES (2, 'm4'), (4, 'new'), (1, 'm2') ON CONFLICT DO NOTHING RETURNING email;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/rows-keep-their-order ordered
BEGIN;
INSERT INTO members (shop, email) VALUES (1, 'm4'), (1, 'a'), (1, 'm2'), (4, 'b'), (4, 'm1'), (2, 'c') ON CONFLICT (email) DO UPDATE SET visits = 7 RETURNING shop, email, visits;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/first-of-equal-new-rows-wins
BEGIN;
INSERT INTO members (shop, email) VALUES (2, 'a'), (4, 'a'), (1, 'a'), (4, 'b'), (1, 'b') ON CONFLICT (email) DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/one-row-twice-21000
BEGIN;
INSERT INTO members (shop, email) VALUES (2, 'a'), (4, 'a') ON CONFLICT (email) DO UPDATE SET visits = 1;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/by-constraint-with-a-condition
BEGIN;
INSERT INTO members AS m (shop, email, visits) VALUES (2, 'm4', 5), (2, 'm1', 0) ON CONFLICT ON CONSTRAINT members_email_key DO UPDATE SET visits = excluded.visits WHERE excluded.visits > m.visits RETURNING shop;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/partial-expression-index
BEGIN;
INSERT INTO members (shop, email, nick) VALUES (2, 'x', 'NICK4'), (1, 'y', 'nick2') ON CONFLICT (lower(nick)) WHERE NOT gone DO UPDATE SET nick = excluded.nick;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/another-key-still-fails-23505
BEGIN;
INSERT INTO members (shop, email, nick) VALUES (2, 'x', 'NICK4') ON CONFLICT (email) DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/local-target-and-global-duplicate-23505
BEGIN;
INSERT INTO members (shop, email, code) VALUES (2, 'm4', 99) ON CONFLICT (shop, code) DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/update-breaks-a-check-23514
BEGIN;
INSERT INTO members (shop, email) VALUES (2, 'm4') ON CONFLICT (email) DO UPDATE SET visits = 100000;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/missing-parent-23503
BEGIN;
INSERT INTO members (shop, email) VALUES (77, 'x') ON CONFLICT (email) DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/missing-parent-of-a-row-that-conflicts
BEGIN;
INSERT INTO members (shop, email) VALUES (77, 'm1'), (77, 'm2'), (77, 'm4') ON CONFLICT (email) DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/rows-from-a-query
BEGIN;
INSERT INTO members (shop, email) SELECT 13 - n, 'm' || n * 2 FROM generate_series(1, 12) n ON CONFLICT (email) DO UPDATE SET visits = excluded.shop;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/rows-from-a-sharded-table
BEGIN;
WITH chosen AS (SELECT shop FROM shops WHERE shop < 9) INSERT INTO members (shop, email) SELECT shop, 'm' || shop + 6 FROM chosen ON CONFLICT DO NOTHING;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/given-serial-id
BEGIN;
INSERT INTO members (id, shop, email) VALUES (4, 2, 'x'), (500, 2, 'y'), (2, 1, 'z') ON CONFLICT (id) DO UPDATE SET email = excluded.email RETURNING id, shop;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/given-uuid-moves-the-row
BEGIN;
INSERT INTO tokens VALUES (md5('4')::uuid, 2), (md5('2')::uuid, 1) ON CONFLICT (id) DO UPDATE SET shop = excluded.shop, uses = 1;
SELECT * FROM tokens WHERE shop IN (1, 2, 4) ORDER BY id;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/keeps-earlier-work-and-savepoints
BEGIN;
UPDATE members SET visits = 3;
SAVEPOINT a;
INSERT INTO members (shop, email) VALUES (2, 'm4') ON CONFLICT (email) DO UPDATE SET visits = members.visits * 2;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK TO a;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/repeatable-read
BEGIN;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
INSERT INTO members (shop, email) VALUES (2, 'm4') ON CONFLICT (email) DO UPDATE SET visits = 9;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/in-with-on-its-own-node
BEGIN;
WITH added AS (INSERT INTO members (shop, email) VALUES (4, 'm4'), (2, 'x') ON CONFLICT (email) DO NOTHING RETURNING email) TABLE added;
SELECT shop, email, code, visits, nick FROM members ORDER BY email, shop;
ROLLBACK;

-- case: upsert/outside-a-transaction
INSERT INTO tokens VALUES (md5('4')::uuid, 2) ON CONFLICT (id) DO UPDATE SET uses = 5 RETURNING shop;
UPDATE tokens SET uses = 0 WHERE uses = 5;

-- case: types/citext
BEGIN;
INSERT INTO profiles (shop, handle) VALUES (2, 'Händle4');
INSERT INTO profiles (shop, handle) VALUES (2, 'hANDLE4'), (1, 'Händle4') ON CONFLICT (handle) DO NOTHING;
SELECT shop FROM profiles WHERE (handle) = ('hANDLE4');
INSERT INTO profiles (shop, handle) VALUES (2, 'hANDLE4');
ROLLBACK;

-- case: types/bytea
BEGIN;
INSERT INTO profiles (shop, digest) VALUES (2, '\x000004');
INSERT INTO profiles (shop, digest) VALUES (2, '\x00000004'), (1, '\x000004') ON CONFLICT (digest) DO NOTHING;
SELECT shop FROM profiles WHERE (digest) = ('\x00000004');
INSERT INTO profiles (shop, digest) VALUES (2, '\x00000004');
ROLLBACK;

-- case: types/inet
BEGIN;
INSERT INTO profiles (shop, address) VALUES (2, '10.0.0.4/24');
INSERT INTO profiles (shop, address) VALUES (2, '10.0.0.4/32'), (1, '10.0.0.4/24') ON CONFLICT (address) DO NOTHING;
SELECT shop FROM profiles WHERE (address) = ('10.0.0.4/32');
INSERT INTO profiles (shop, address) VALUES (2, '10.0.0.4/32');
ROLLBACK;

-- case: types/enum
BEGIN;
INSERT INTO profiles (shop, mood, day) VALUES (2, 'glad', '2026-01-05');
INSERT INTO profiles (shop, mood, day) VALUES (2, 'calm', '2026-01-05'), (1, 'glad', '2026-01-05') ON CONFLICT (mood, day) DO NOTHING;
SELECT shop FROM profiles WHERE (mood, day) = ('calm', '2026-01-05');
INSERT INTO profiles (shop, mood, day) VALUES (2, 'calm', '2026-01-05');
ROLLBACK;

-- case: types/renamed-label
BEGIN;
ALTER TYPE mood RENAME VALUE 'calm' TO 'quiet';
DELETE FROM profiles WHERE shop = 1;
INSERT INTO profiles (shop, mood, day) VALUES (2, 'quiet', '2026-01-02');
INSERT INTO profiles (shop, mood, day) VALUES (2, 'quiet', '2026-01-05');
ROLLBACK;
