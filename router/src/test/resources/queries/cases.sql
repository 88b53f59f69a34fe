-- Cases over sql-cases/schema.sql and data.sql, in the format of sql-cases/cases.sql, for what the planner must mind
-- when it takes a statement apart. Those named refused/... must be refused; all others must give PostgreSQL's answer.

-- case: rows/whole-row-keeps-its-type
SELECT c, pg_typeof(c)::text, to_json(p) FROM customers c LEFT JOIN customers p ON p.customer_id = c.referred_by WHERE c.customer_id < 12;

-- case: rows/whole-row-beside-a-star
SELECT *, count(p) OVER (), ROW(p.*, 1)::text FROM settings s LEFT JOIN customers p ON p.customer_id = s.number;

-- case: rows/whole-row-of-a-join
SELECT t::text, rank() OVER (ORDER BY t.amount) FROM transactions t JOIN customers c USING (customer_id) WHERE c.country = 'JP' AND t.amount > 480;

-- case: rows/whole-row-aggregated
SELECT c.tier, json_agg(r ORDER BY r.refund_id) FROM customers c JOIN refunds r ON r.txn_id = c.customer_id GROUP BY 1;

-- case: rows/whole-row-of-a-subquery
SELECT json_agg(s ORDER BY s.customer_id) FROM (SELECT customer_id, name FROM customers WHERE tier = 0) s;

-- case: rows/whole-row-of-a-view
SELECT v FROM customer_totals v JOIN settings s ON s.number = v.customer_id;

-- case: rows/record-in-a-subquery
SELECT pair::text FROM (SELECT (customer_id, tier) AS pair FROM customers) s ORDER BY pair LIMIT 3;

-- case: rows/system-column
SELECT c.customer_id, c.xmax::text <> '', s.* FROM customers c JOIN settings s ON s.number = c.customer_id;

-- case: rows/table-name-of-each-row
SELECT DISTINCT tableoid::regclass::text FROM customers;

-- case: names/schema-qualified-columns
SELECT public.customers.name, public.customers.* FROM public.customers JOIN settings ON settings.number = public.customers.customer_id;

-- case: names/schema-qualified-view-columns
SELECT public.merchant_totals.txns FROM public.merchant_totals WHERE public.merchant_totals.merchant_id = 3;

-- case: names/natural-join
SELECT * FROM (SELECT customer_id, tier FROM customers) c NATURAL JOIN (SELECT customer_id, agent FROM sessions) s;

-- case: names/natural-join-with-a-function
SELECT * FROM customers NATURAL JOIN json_to_recordset('[{"customer_id": 1}, {"customer_id": 7}]') AS j (customer_id bigint) JOIN settings ON key = 'page_size';

-- case: names/join-with-an-alias
SELECT j.a, j.agent FROM (customers JOIN sessions USING (customer_id)) AS j (a) WHERE j.tier = 1;

-- case: names/using-alias
SELECT u.customer_id, count(*) FROM customers FULL JOIN sessions USING (customer_id) AS u GROUP BY 1;

-- case: names/like-the-generated-ones
SELECT customer_id AS _c1, _r1.tier AS __c1, count(*) OVER () FROM customers _r1 JOIN refunds USING (customer_id) ORDER BY _c1 LIMIT 1;

-- case: names/no-spaces
SELECT*FROM(TABLE"customers")"c"JOIN"settings"ON(number=customer_id)WHERE(tier>=0)AND(true);

-- case: names/comments-at-the-cuts
SELECT tier, -- one
       count(*) -- two
FROM customers -- three
WHERE active -- four
GROUP BY tier -- five
ORDER BY 1 /* six */ DESC -- seven
LIMIT 3;

-- case: names/repeated-in-a-subquery
SELECT * FROM (SELECT customer_id, customer_id, 1, 2 FROM customers WHERE tier = 0) s JOIN settings ON key = 'page_size';

-- case: names/subquery-without-alias
SELECT count(*) OVER (), tier FROM (SELECT tier FROM customers WHERE balance > 9000);

-- case: names/no-columns
SELECT count(*) FROM (SELECT FROM customers ORDER BY balance LIMIT 7) s;

-- case: names/table-statement ordered
TABLE merchant_totals ORDER BY 1 LIMIT 3;

-- case: names/parenthesized ordered
(SELECT customer_id FROM customers ORDER BY balance, 1) LIMIT 4;

-- case: names/columns-of-a-function
SELECT key, value, name FROM customers, jsonb_each_text(profile) WHERE jsonb_typeof(profile) = 'object' AND customer_id IN (SELECT number FROM settings);

-- case: group/star-of-the-primary-key
SELECT c.*, count(s.session_id) FROM customers c LEFT JOIN sessions s USING (customer_id) GROUP BY c.customer_id;

-- case: group/json-column-of-the-primary-key
BEGIN;
ALTER TABLE customers ADD COLUMN doc json DEFAULT '{"a":  1}';
SELECT c.doc, c.name, count(*) FROM customers c JOIN sessions s USING (customer_id) GROUP BY c.customer_id;
SELECT to_json(c), count(*) FROM customers c JOIN sessions s USING (customer_id) GROUP BY c.customer_id;
ROLLBACK;

-- case: group/by-a-constant-empty
SELECT 'all', count(*) FROM transactions WHERE amount > 1e9 GROUP BY 1;

-- case: group/aggregate-inside-a-subquery
SELECT tier, (SELECT max(c.balance) + count(*) FROM currencies) FROM customers c GROUP BY tier;

-- case: group/aggregate-only-inside-a-subquery
SELECT (SELECT max(c.balance)) FROM customers c;

-- case: group/subquery-on-the-group
SELECT merchant_id, (SELECT name FROM merchants m WHERE m.merchant_id = t.merchant_id), count(*) FROM transactions t GROUP BY merchant_id
HAVING count(*) > (SELECT count(*) / 2 FROM customers);

-- case: group/window-over-aggregates
SELECT currency, sum(sum(amount)) OVER (ORDER BY currency), rank() OVER (ORDER BY count(*)) FROM transactions GROUP BY currency;

-- case: group/types-of-sums
SELECT sum(quantity::int8), sum(tier * 2), sum(CASE WHEN active THEN 1 ELSE 0 END), sum(CASE WHEN active THEN amount END), sum(score::float4 * 0),
       avg(tier::float4), sum(length(name)), avg(coalesce(merchant_id, 0)), sum(t.created_at - c.created_at), sum(tier::numeric::money), avg(txn_id),
       sum(extract(year FROM t.created_at)), sum(ascii(name)), sum(-tier), sum(1), avg(1.5)
FROM transactions t JOIN customers c USING (customer_id);

-- case: group/empty-rollup
SELECT status, count(*), sum(quantity) FROM transactions WHERE amount > 1e9 GROUP BY ROLLUP (status);

-- case: group/distinct-with-filter
SELECT status, count(DISTINCT currency) FILTER (WHERE amount > 499), string_agg(DISTINCT currency, '/' ORDER BY currency), avg(amount) FROM transactions GROUP BY 1;

-- case: group/equal-but-different-arguments
SELECT count(DISTINCT settle_delay), count(DISTINCT settle_delay::text) FROM transactions;

-- case: order/array-of-a-sorted-subquery
SELECT ARRAY(SELECT customer_id FROM customers WHERE tier = 1 ORDER BY name DESC, 1), (SELECT array_agg(txn_id) FROM (SELECT txn_id FROM refunds ORDER BY refund_id DESC) r);

-- case: order/merged-by-the-router ordered
SELECT * FROM transactions ORDER BY created_at DESC, txn_id LIMIT 5 OFFSET 7;

-- case: order/limit-from-a-subquery ordered
SELECT txn_id FROM transactions ORDER BY txn_id LIMIT (SELECT number FROM settings WHERE key = 'page_size') OFFSET 1 + 1;

-- case: order/random-keeps-the-count
SELECT count(DISTINCT customer_id) FROM (SELECT customer_id FROM customers ORDER BY random() LIMIT 20) s;

-- case: order/distinct-on-before-a-set
SELECT DISTINCT ON (tier) tier, generate_series(1, 2) FROM customers ORDER BY tier;

-- case: order/first-row-only ordered
SELECT name FROM customers ORDER BY customer_id FETCH FIRST ROW ONLY;

-- case: types/strings-and-nulls-in-a-union
SELECT customer_id, NULL, '1' FROM customers WHERE tier = 0 UNION ALL SELECT 1, now()::date - now()::date, 2;

-- case: once/volatile-subquery
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM customers) s;

-- case: once/volatile-function-in-from
SELECT count(DISTINCT u) FROM customers, gen_random_uuid() u;

-- case: once/volatile-common-table-used-twice
WITH r AS (SELECT customer_id, random() AS x FROM customers) SELECT count(*) FROM r a JOIN r b ON a.x = b.x;

-- case: once/sample
SELECT count(*) FROM customers c TABLESAMPLE BERNOULLI (100) JOIN sessions s TABLESAMPLE SYSTEM (100) USING (customer_id);

-- case: once/sequence-for-each-row
BEGIN;
CREATE SEQUENCE tickets;
SELECT nextval('tickets') FROM customers WHERE tier = 0;
INSERT INTO transactions (customer_id, txn_id, amount) VALUES (2, 900000 + nextval('tickets'), 1), (3, 900000 + nextval('tickets'), 1), (4, 900000 + nextval('tickets'), 1) RETURNING customer_id, txn_id;
UPDATE customers SET balance = (SELECT nextval('tickets')) WHERE tier = 0 RETURNING balance;
SELECT currval('tickets');
ROLLBACK;

-- case: clock/one-instant-everywhere
BEGIN;
CREATE VIEW stamped AS SELECT customer_id, now() AS at, current_date AS day FROM customers;
SELECT count(DISTINCT at), bool_and(at = transaction_timestamp()) FROM stamped;
SELECT count(*) FROM (SELECT DISTINCT now(), current_timestamp(3), localtimestamp, current_time, localtime(2), current_date, (SELECT now()) FROM customers) s (now) WHERE s."current_date" = current_date;
SELECT count(*), max(age(created_at)) > '1 day' FROM customers, now() WHERE now > created_at;
ROLLBACK;

-- case: clock/in-defaults
BEGIN;
ALTER TABLE sessions ALTER started_at SET DEFAULT now();
INSERT INTO sessions (agent) VALUES ('clock'), ('clock'), ('clock'), ('clock');
INSERT INTO sessions (agent, duration) SELECT 'clock', '1 day' FROM generate_series(1, 9);
INSERT INTO sessions DEFAULT VALUES;
UPDATE sessions SET started_at = DEFAULT WHERE agent = 'curl';
SELECT count(*) FROM sessions WHERE started_at = now();
ROLLBACK;

-- case: function/inlined
BEGIN;
CREATE FUNCTION name_of(bigint) RETURNS text LANGUAGE sql STRICT AS 'SELECT coalesce(max(name), ''nobody'') FROM customers WHERE customer_id = $1';
CREATE FUNCTION top(n int) RETURNS TABLE (id int, total numeric) LANGUAGE sql STABLE
    AS 'SELECT merchant_id, sum(amount) AS n FROM transactions GROUP BY 1 ORDER BY n DESC LIMIT top.n';
CREATE FUNCTION richest() RETURNS int STABLE RETURN (SELECT customer_id FROM customers WHERE customer_id BETWEEN 1 AND 99 ORDER BY balance DESC LIMIT 1);
CREATE FUNCTION ids(tier int) RETURNS SETOF bigint LANGUAGE sql AS 'SELECT customer_id FROM customers WHERE tier = ids.tier';
SELECT name_of(referred_by), name_of(NULL), name_of(5000) FROM customers WHERE customer_id BETWEEN 1 AND 20;
SELECT * FROM top(3);
WITH customers AS (SELECT 1) SELECT richest(), r FROM richest() r;
SELECT ids FROM ids(4);
SELECT m.merchant_id, t.txn_id FROM merchants m, transactions_over(m.merchant_id * 30000) t;
UPDATE customers SET balance = transaction_count() WHERE tier = 0 RETURNING balance;
ROLLBACK;

-- case: function/local-on-each-row
BEGIN;
SELECT customer_id, customer_spend(customer_id), add_credit(customer_id, 1) FROM customers WHERE tier = 0;
SELECT add_credit(1, -5), add_credit(2, 5), add_credit(3, 0);
SELECT key, add_credit(number, 1) FROM settings;
ROLLBACK;

-- case: function/runs-for-rows-that-are-filtered-later
BEGIN;
WITH credited AS (SELECT customer_id, add_credit(customer_id, 1) FROM customers WHERE tier = 0) SELECT count(*) FROM credited WHERE customer_id = 42;
SELECT sum(balance) FROM customers;
ROLLBACK;

-- case: lock/with-an-input-from-elsewhere ordered
BEGIN;
SELECT c.customer_id FROM customers c JOIN sessions s USING (customer_id) WHERE s.agent = 'curl' ORDER BY 1 LIMIT 5 FOR UPDATE OF c;
SELECT customer_id FROM customers WHERE balance > (SELECT avg(balance) * 2 FROM customers) ORDER BY name, 1 FOR NO KEY UPDATE;
SELECT key FROM settings WHERE number IN (SELECT customer_id FROM customers) ORDER BY 1 FOR UPDATE;
SELECT t.txn_id FROM transactions t JOIN merchants m USING (merchant_id) ORDER BY 1 LIMIT 2 FOR SHARE;
ROLLBACK;

-- case: lock/with-reference-rows ordered
BEGIN;
SELECT t.txn_id, m.name FROM transactions t JOIN merchants m USING (merchant_id) JOIN currencies c ON c.code = t.currency WHERE t.amount > 495 ORDER BY 1 FOR UPDATE NOWAIT;
ROLLBACK;

-- case: lock/queue-in-with
BEGIN;
WITH next AS (SELECT customer_id, txn_id FROM transactions WHERE status = 'pending' ORDER BY txn_id LIMIT 4 FOR UPDATE SKIP LOCKED)
UPDATE transactions t SET status = 'authorized' FROM next WHERE (t.customer_id, t.txn_id) = (next.customer_id, next.txn_id) RETURNING t.txn_id;
ROLLBACK;

-- case: write/random-choice-is-made-once
BEGIN;
DELETE FROM sessions WHERE session_id IN (SELECT session_id FROM sessions ORDER BY random() LIMIT 10);
ROLLBACK;

-- case: write/returning-follows-arrays ordered
BEGIN;
INSERT INTO customers (customer_id, name, created_at) SELECT *, '2024-01-01' FROM unnest('{1005, 1001, 1004, 1002, 1003}'::bigint[], '{e, a, d, b, c}'::text[]) RETURNING customer_id, name, created_at;
INSERT INTO customers (customer_id, name) SELECT 1010, 'none' FROM generate_series(1, 0) RETURNING name;
ROLLBACK;

-- case: write/null-key-from-a-join-23502
BEGIN;
INSERT INTO refunds (customer_id, txn_id, amount) SELECT c.customer_id, 1, 1 FROM settings s LEFT JOIN customers c ON c.customer_id = s.number AND c.customer_id = 42;
ROLLBACK;

-- case: write/value-too-long-22001
BEGIN;
ALTER TABLE events ADD COLUMN code varchar(2);
INSERT INTO events (device_id, ts, code) SELECT name, now(), name FROM customers;
ROLLBACK;

-- case: write/identity-always
BEGIN;
ALTER TABLE refunds ALTER refund_id SET GENERATED ALWAYS;
INSERT INTO refunds (customer_id, txn_id, amount) VALUES (1, 1, 1), (2, 2, 1), (3, 3, 1), (4, 4, 1);
INSERT INTO refunds VALUES (5, DEFAULT, 5, 1), (6, DEFAULT, 6, 1);
MERGE INTO refunds r USING (VALUES (8), (9), (10)) v (id) ON r.customer_id = v.id AND r.txn_id = v.id WHEN NOT MATCHED THEN INSERT (customer_id, txn_id, amount) VALUES (v.id, v.id, 1);
SELECT count(DISTINCT refund_id), max(refund_id) - min(refund_id) FROM refunds WHERE refund_id >= 1000000;
ROLLBACK;

-- case: write/keys-from-subqueries-and-sets
BEGIN;
INSERT INTO customers (customer_id, name) VALUES ((SELECT max(customer_id) + 1000 FROM customers WHERE customer_id < 500), 'next'), (1001, (SELECT min(name) FROM customers)) RETURNING customer_id, name;
INSERT INTO customers (customer_id, name) VALUES (generate_series(1010, 1015), 'set');
SELECT customer_id, count(*) FROM customers WHERE customer_id BETWEEN 1001 AND 1999 GROUP BY 1;
ROLLBACK;

-- case: write/key-in-another-date-style
BEGIN;
SET LOCAL DateStyle = 'ISO, DMY';
INSERT INTO events (device_id, ts) VALUES ('dev-10', '02/04/2024 09:00'), ('dev-10', '04/02/2024 09:00');
SELECT kind FROM events WHERE device_id = 'dev-10' AND ts = '2024-02-04 09:00+00';
ROLLBACK;

-- case: write/subqueries-after-the-rows
BEGIN;
INSERT INTO customers AS c (customer_id, name) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (1001, 'd')
ON CONFLICT (customer_id) DO UPDATE SET balance = (SELECT count(*) FROM sessions s WHERE s.customer_id = c.customer_id)
RETURNING balance, (SELECT count(*) FROM transactions t WHERE t.customer_id = c.customer_id), (SELECT count(*) FROM events);
ROLLBACK;

-- case: write/returning-sees-the-new-key
BEGIN;
UPDATE events e SET device_id = 'dev-25', ts = '2025-01-01' WHERE device_id = 'dev-01' AND ts = '2024-03-01 00:00+00' RETURNING (SELECT count(*) FROM events o WHERE o.device_id = e.device_id);
UPDATE sessions s SET session_id = md5('moved')::uuid WHERE session_id = md5('session-9')::uuid RETURNING (SELECT count(*) FROM sessions o WHERE o.session_id = s.session_id);
ROLLBACK;

-- case: write/several-columns-from-a-subquery
BEGIN;
UPDATE customers c SET (name, balance) = (SELECT name, balance FROM customers p WHERE p.customer_id = c.referred_by) WHERE referred_by IS NOT NULL;
SELECT sum(balance) FROM customers;
ROLLBACK;

-- case: write/through-a-view
BEGIN;
UPDATE settled_transactions SET amount = amount + 1 WHERE merchant_id = 3;
DELETE FROM settled_transactions WHERE txn_id IN (SELECT customer_id FROM sessions);
INSERT INTO settled_transactions (customer_id, txn_id, amount) VALUES (1, 900001, 1), (2, 900002, 1), (3, 900003, 1), (4, 900004, 1);
INSERT INTO reporting.customers (referral_id, customer_id, name) VALUES (1001, 1, 'a'), (1002, 1, 'b'), (1003, 1, 'c');
SELECT count(*), sum(amount) FROM transactions JOIN customers USING (customer_id);
ROLLBACK;

-- case: write/reference-from-sharded
BEGIN;
UPDATE merchants m SET fee_rate = t.txns / 10000.0 FROM merchant_totals t WHERE t.merchant_id = m.merchant_id;
DELETE FROM merchants m WHERE NOT EXISTS (SELECT FROM transactions t WHERE t.merchant_id = m.merchant_id);
SELECT sum(fee_rate) FROM transactions JOIN merchants USING (merchant_id);
ROLLBACK;

-- case: write/parent-then-children
BEGIN;
WITH added AS (INSERT INTO customers (customer_id, name) VALUES (1001, 'a'), (1002, 'b'), (1003, 'c') RETURNING customer_id),
     paid AS (INSERT INTO transactions (customer_id, txn_id, amount) SELECT customer_id, 900001, 5 FROM added RETURNING customer_id, txn_id)
INSERT INTO refunds (customer_id, txn_id, amount) VALUES ((SELECT min(customer_id) FROM paid), 900001, 1), ((SELECT max(customer_id) FROM paid), 900001, 2) RETURNING customer_id, amount;
ROLLBACK;

-- case: write/update-or-insert
BEGIN;
WITH wanted (id) AS (VALUES (1), (2), (1001), (1002)),
     found AS (UPDATE customers SET tier = 5 FROM wanted WHERE customer_id = id RETURNING customer_id)
INSERT INTO customers (customer_id, name) SELECT id, 'new' FROM wanted WHERE id NOT IN (TABLE found) RETURNING customer_id;
ROLLBACK;

-- case: write/unread-write-in-with
BEGIN;
WITH gone AS (DELETE FROM refunds) SELECT refund_id FROM refunds WHERE amount > 79;
SELECT count(*) FROM refunds;
ROLLBACK;

-- case: write/duplicates-by-address
BEGIN;
DELETE FROM refunds a USING refunds b WHERE a.customer_id = b.customer_id AND a.txn_id = b.txn_id AND a.ctid < b.ctid;
ROLLBACK;

-- case: write/joined-by-address
BEGIN;
UPDATE transactions SET quantity = 77 FROM transactions t JOIN merchants m ON m.merchant_id = t.merchant_id WHERE m.merchant_id < 5 AND transactions.ctid = t.ctid;
DELETE FROM refunds USING refunds r WHERE r.amount > 50 AND (refunds.ctid = r.ctid);
SELECT count(*), sum(quantity) FROM transactions WHERE quantity = 77;
SELECT count(*), sum(a.amount - b.amount) FROM refunds a JOIN refunds b ON a.ctid = b.ctid;
ROLLBACK;

-- case: write/batches-by-address
BEGIN;
DELETE FROM sessions WHERE ctid IN (SELECT ctid FROM sessions ORDER BY session_id LIMIT 10) RETURNING session_id;
UPDATE sessions s SET agent = 'x' WHERE s.ctid = ANY (ARRAY(SELECT ctid FROM sessions ORDER BY session_id LIMIT 7 FOR UPDATE SKIP LOCKED));
WITH gone AS (DELETE FROM sessions WHERE ctid IN (SELECT ctid FROM sessions WHERE agent <> 'x' LIMIT 5) RETURNING 1) SELECT count(*) FROM gone;
SELECT count(*), count(*) FILTER (WHERE agent = 'x') FROM sessions;
ROLLBACK;

-- case: write/duplicates-by-address-across-nodes
BEGIN;
DELETE FROM sessions a USING sessions b WHERE a.customer_id = b.customer_id AND a.ctid < b.ctid;
SELECT customer_id, count(*) FROM sessions GROUP BY 1;
ROLLBACK;

-- case: write/view-hides-the-key
BEGIN;
CREATE VIEW logins AS SELECT agent AS program, customer_id FROM sessions;
INSERT INTO logins VALUES ('new', 1), ('new', 2), ('new', 3) RETURNING customer_id;
INSERT INTO logins AS l (customer_id, program) SELECT customer_id, 'new' FROM customers WHERE customer_id < 9;
SELECT agent, customer_id FROM sessions WHERE agent = 'new';
ROLLBACK;

-- case: refused/checked-view-hides-the-key
BEGIN;
CREATE VIEW logins AS SELECT agent, customer_id FROM sessions WHERE customer_id > 0 WITH CHECK OPTION;
INSERT INTO logins VALUES ('new', -1);
ROLLBACK;

-- case: write/returning-subquery-names-a-new-value-bare
BEGIN;
UPDATE sessions SET customer_id = 7, agent = '3' WHERE customer_id < 20
RETURNING session_id, (SELECT max(name) FROM customers WHERE tier::text = agent), (SELECT count(*) FROM customers WHERE customer_id = 5);
UPDATE sessions SET agent = '2' WHERE customer_id < 20
RETURNING session_id, (SELECT count(*) FROM customers c, LATERAL (SELECT count(*) FROM merchants WHERE merchant_id::text = agent) m WHERE tier::text = agent);
ROLLBACK;

-- case: write/no-cascade-reaches-a-statement-trigger
BEGIN;
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
CREATE TRIGGER complain AFTER UPDATE ON refunds FOR EACH STATEMENT EXECUTE FUNCTION complain();
UPDATE transactions SET quantity = 3 WHERE customer_id < 9;
ROLLBACK;

-- case: lock/two-groups
SELECT * FROM customers JOIN sessions USING (customer_id) FOR UPDATE;
SELECT name, s.agent FROM sessions s, customers c WHERE c.customer_id = s.customer_id AND c.tier = 2 ORDER BY 1, 2 LIMIT 100000 FOR SHARE OF c FOR UPDATE OF s NOWAIT;
SELECT c.name, r.name FROM customers c JOIN customers r ON r.customer_id = c.referred_by FOR NO KEY UPDATE SKIP LOCKED;

-- case: lock/sharded-reference-and-unsharded
SELECT t.txn_id, m.name, s.* FROM transactions t JOIN merchants m USING (merchant_id) CROSS JOIN settings s WHERE t.customer_id = 5 FOR UPDATE;
SELECT t.txn_id, s.* FROM settings s, transactions t JOIN customers c USING (customer_id) WHERE c.customer_id IN (5, 6, 7) FOR UPDATE;

-- case: refused/address-across-nodes
BEGIN;
DELETE FROM sessions WHERE ctid NOT IN (SELECT min(ctid) FROM sessions GROUP BY agent);
ROLLBACK;

-- case: refused/limited-locks-in-two-groups
SELECT 1 FROM customers JOIN sessions USING (customer_id) LIMIT 1 FOR UPDATE;

-- case: refused/sequence-in-update
BEGIN;
UPDATE refunds SET refund_id = DEFAULT;
ROLLBACK;

-- case: functions/procedural
BEGIN;
CREATE FUNCTION how_many() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM customers); END';
SELECT how_many();
ROLLBACK;

-- case: refused/trigger-on-an-unsharded-table
BEGIN;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE settings SET number = 0; RETURN NEW; END';
CREATE TRIGGER noted AFTER UPDATE ON sessions FOR EACH ROW EXECUTE FUNCTION note();
UPDATE sessions SET agent = 'x';
ROLLBACK;

-- case: refused/one-table-written-twice
BEGIN;
WITH raised AS (UPDATE customers SET tier = 5 WHERE tier = 4) UPDATE customers SET tier = 0 WHERE tier = 5;
ROLLBACK;

-- case: refused/merge-off-the-key
BEGIN;
MERGE INTO customers c USING (VALUES ('new@example.com')) v (email) ON c.email = v.email WHEN NOT MATCHED THEN INSERT (customer_id, name) VALUES (1001, 'a');
ROLLBACK;

-- case: views/over-row-security
BEGIN;
ALTER TABLE transactions ENABLE ROW LEVEL SECURITY;
SELECT * FROM merchant_totals;
ROLLBACK;

-- case: grouping/one-column-spelled-twice
SELECT count(*) FROM (SELECT txn_id, txn_id::bigint AS same FROM refunds GROUP BY CUBE (txn_id::bigint, txn_id)) g WHERE same IS NULL;

-- case: write/unused-common-table-beside-computed-rows
BEGIN;
WITH few AS (SELECT customer_id, name FROM customers ORDER BY 1 LIMIT 3), unused AS (SELECT * FROM few)
INSERT INTO customers (customer_id, name) VALUES (1000 + 1, (SELECT min(name) FROM few)), (1002, 'b') RETURNING name;
ROLLBACK;

-- case: grouping/key-in-every-set
SELECT customer_id, name, grouping(customer_id, tier, country) FROM customers GROUP BY GROUPING SETS ((customer_id, tier), (customer_id, country));
SELECT customer_id, email, count(*) FROM customers GROUP BY GROUPING SETS ((customer_id, tier), customer_id), ROLLUP (country);

-- case: write/returning-keeps-order-past-conflicts ordered
BEGIN;
INSERT INTO customers (customer_id, name) VALUES (1, 'a'), (2001, 'b'), (2, 'c'), (2002, 'd'), (3, 'e'), (2003, 'f'), (4, 'g'), (2004, 'h'), (2005, 'i') ON CONFLICT DO NOTHING RETURNING name;
WITH wanted AS (SELECT generate_series(2010, 2000, -1) AS id) INSERT INTO customers (customer_id, name) SELECT id, 'x' FROM wanted ON CONFLICT DO NOTHING RETURNING customer_id;
WITH made AS (INSERT INTO customers (customer_id, name) SELECT generate_series(2020, 2030), 'y' RETURNING customer_id) SELECT array_agg(customer_id) FROM made;
ROLLBACK;

-- case: write/children-before-their-parents-in-with
BEGIN;
WITH r AS (INSERT INTO refunds (customer_id, refund_id, txn_id, amount) VALUES (1, 9001, 9001, 1), (2, 9002, 9002, 1), (4, 9004, 9004, 1))
INSERT INTO transactions (customer_id, txn_id, amount) VALUES (1, 9001, 5), (2, 9002, 5), (4, 9004, 5) RETURNING txn_id;
WITH r AS (INSERT INTO refunds (customer_id, txn_id, amount) VALUES (1, 9011, 1), (2, 9012, 1)),
     t AS (INSERT INTO transactions (customer_id, txn_id, amount) VALUES (1, 9011, 5), (2, 9012, 5) RETURNING txn_id)
SELECT * FROM t;
SELECT customer_id, txn_id FROM refunds WHERE txn_id BETWEEN 9001 AND 9012;
ROLLBACK;

-- case: write/values-from-other-rows
BEGIN;
UPDATE customers c SET tags = r.tags, (email, country) = (r.email, 'SE') FROM customers r WHERE r.customer_id = c.referred_by RETURNING c.customer_id, r.name, r.name < c.name, c.tags;
UPDATE customers c SET (balance, risk) = (SELECT coalesce(sum(amount), 0), max(score) FROM transactions t WHERE t.customer_id = c.customer_id) RETURNING customer_id, (SELECT count(*) FROM transactions t WHERE t.customer_id = c.customer_id AND t.amount > c.tier);
WITH customers AS (SELECT 2 AS n) UPDATE customers SET tier = c.n FROM customers c WHERE customer_id < 9 RETURNING customer_id, tier;
DELETE FROM refunds r USING transactions t WHERE (t.customer_id, t.txn_id) = (r.customer_id, r.txn_id) AND t.amount > 400 RETURNING to_jsonb(t) -> 'amount', r.*;
ROLLBACK;

-- case: write/subqueries-that-stay-in-the-write
BEGIN;
UPDATE customers c SET balance = 0 RETURNING (SELECT count(*) FROM transactions t WHERE t.customer_id = c.customer_id AND t.amount > c.balance);
INSERT INTO customers AS c (customer_id, name) VALUES (1, 'a'), (2, 'b'), (4, 'c'), (1001, 'd') ON CONFLICT (customer_id)
DO UPDATE SET (email, risk) = (SELECT max(excluded.name), count(*) FROM transactions t WHERE t.customer_id = c.customer_id)
RETURNING email, risk, tier IN (SELECT minor_units FROM currencies), ARRAY(SELECT name FROM merchants m WHERE m.name > c.name ORDER BY 1 LIMIT 2), (SELECT m FROM currencies m WHERE minor_units > tier ORDER BY code LIMIT 1);
MERGE INTO customers c USING (VALUES (1, 5.5), (2, 300), (4, 100)) v (id, least) ON c.customer_id = v.id
WHEN MATCHED AND EXISTS (SELECT FROM transactions t WHERE t.customer_id = c.customer_id) THEN
UPDATE SET risk = (SELECT count(*) FROM transactions t WHERE t.customer_id = c.customer_id AND amount > v.least);
SELECT customer_id, risk FROM customers WHERE customer_id < 5;
ROLLBACK;
