-- Cases about sessions, transactions, cursors and COPY, in the format of cases.sql. None may be refused.
-- Customers 1 to 20 lie on all nodes.

-- case: settings/follow-the-client
SET app.tenant = '7';
SET statement_timeout = '20s';
SELECT DISTINCT current_setting('app.tenant'), current_setting('statement_timeout') FROM customers;
RESET ALL;
SELECT DISTINCT current_setting('app.tenant'), current_setting('statement_timeout') FROM customers;

-- case: settings/savepoint-restores
BEGIN;
SET app.step = 'one';
SELECT DISTINCT current_setting('app.step') FROM customers;
SAVEPOINT s;
SET LOCAL app.step = 'two';
SELECT DISTINCT current_setting('app.step') FROM customers;
ROLLBACK TO s;
SELECT DISTINCT current_setting('app.step') FROM customers;
SET LOCAL app.step = 'three';
COMMIT;
SELECT DISTINCT current_setting('app.step') FROM customers;

-- case: settings/survive-a-commit-on-several-nodes
BEGIN;
UPDATE customers SET tier = tier WHERE customer_id <= 20;
SET work_mem = '7MB';
SET LOCAL lock_timeout = '9s';
COMMIT;
SELECT DISTINCT current_setting('work_mem'), current_setting('lock_timeout') FROM customers;

-- case: settings/local-by-function
BEGIN;
SELECT set_config('app.user', 'ada', true);
SELECT DISTINCT current_setting('app.user') FROM customers;
COMMIT;
SELECT DISTINCT current_setting('app.user') FROM customers;

-- case: settings/default-isolation
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT DISTINCT current_setting('transaction_isolation') FROM customers;
BEGIN;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SELECT DISTINCT current_setting('transaction_isolation') FROM customers;
COMMIT;

-- case: settings/isolation-after-set
BEGIN;
SET LOCAL work_mem = '5MB';
SET transaction_isolation = 'repeatable read';
SELECT DISTINCT current_setting('transaction_isolation'), current_setting('work_mem') FROM customers;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
ROLLBACK;

-- case: settings/discard-all
SET app.kept = 'x';
SET work_mem = '9MB';
PREPARE p AS SELECT 1;
CREATE TEMP TABLE scratch (n int);
SELECT pg_advisory_lock(77);
DISCARD ALL;
SELECT DISTINCT current_setting('work_mem') FROM customers;
EXECUTE p;
SELECT * FROM scratch;
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 77;

-- case: txn/chain-keeps-modes
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT count(*) FROM customers;
COMMIT AND CHAIN;
SELECT DISTINCT current_setting('transaction_isolation') FROM customers;
UPDATE customers SET tier = tier;
ROLLBACK AND CHAIN;
SHOW transaction_read_only;
ROLLBACK;

-- case: txn/commands-out-of-place
COMMIT;
ROLLBACK;
SAVEPOINT s;
LOCK TABLE customers;
DECLARE c CURSOR FOR SELECT 1;
BEGIN;
BEGIN;
ROLLBACK TO nowhere;
RELEASE nowhere;
ROLLBACK;
BEGIN;
VACUUM customers;
ROLLBACK;

-- case: txn/released-savepoint-keeps-work
BEGIN;
SAVEPOINT a;
UPDATE customers SET balance = 1 WHERE customer_id = 1;
SAVEPOINT b;
UPDATE customers SET balance = 2 WHERE customer_id <= 20;
RELEASE b;
SAVEPOINT c;
SELECT 1 / 0;
SELECT 1;
ROLLBACK TO c;
SELECT sum(balance) FROM customers;
ROLLBACK TO a;
SELECT sum(balance) FROM customers;
ROLLBACK;

-- case: txn/lock-table
BEGIN;
LOCK TABLE customers, settings IN SHARE MODE;
SELECT count(*) FROM customers;
COMMIT;

-- case: txn/now-is-one-instant-on-every-node
BEGIN;
SELECT count(*) FROM transactions WHERE customer_id = 2;
SELECT pg_sleep(0.01);
SELECT count(DISTINCT now()), count(DISTINCT current_timestamp), bool_and(now() = transaction_timestamp()) FROM customers;
COMMIT;

-- case: sequence/currval-after-the-transaction
CREATE SEQUENCE tickets;
SELECT lastval();
SELECT nextval('tickets');
SELECT count(*) FROM customers;
SELECT currval('tickets'), lastval();
DROP SEQUENCE tickets;

-- case: sequence/nothing-left-from-earlier-clients
SELECT lastval();

-- case: temporary/joins-sharded-rows
CREATE TEMP TABLE wanted AS SELECT customer_id FROM customers WHERE tier = 0;
SELECT count(*), sum(amount) FROM transactions JOIN wanted USING (customer_id);
BEGIN;
DELETE FROM wanted WHERE customer_id > 100;
UPDATE customers SET tier = tier WHERE customer_id IN (SELECT customer_id FROM wanted);
NOTIFY nobody;
COMMIT;
SELECT count(*) FROM wanted;

-- case: temporary/dropped-at-commit
BEGIN;
CREATE TEMP TABLE customers (n int) ON COMMIT DROP;
SELECT count(*) FROM customers;
COMMIT;
SELECT count(*) FROM customers;

-- case: prepared/follows-a-schema-change
PREPARE whole (bigint) AS SELECT * FROM refunds WHERE customer_id = $1;
PREPARE total AS SELECT count(*) FROM refunds;
EXECUTE whole(7);
BEGIN;
ALTER TABLE refunds ADD COLUMN extra int;
EXECUTE total;
EXECUTE whole(7);
ROLLBACK;
EXECUTE whole(7);
PREPARE total AS SELECT 2;
EXECUTE whole(1, 2);
DEALLOCATE nothing;

-- case: prepared/user-types
PREPARE by_status (txn_status, currency_code, txn_status[]) AS
SELECT status, count(*), array_agg(DISTINCT currency) FROM transactions WHERE (status = $1 OR status = ANY ($3)) AND currency = $2 GROUP BY 1;
EXECUTE by_status('failed', 'EUR', '{pending}');
EXECUTE by_status('unheard of', 'EUR', '{}');

-- case: types/user-types-from-every-node
SELECT status, ARRAY[status], ARRAY[currency], t, ROW(status, 1) FROM transactions t WHERE txn_id <= 20;

-- case: types/gathered-rows-keep-their-types
SELECT pg_typeof(currency), pg_typeof(amount), pg_collation_for(name), max(tags), count(*) OVER ()
FROM transactions t JOIN customers c ON c.customer_id = t.counterparty_id GROUP BY 1, 2, 3;

-- case: cursor/streams-from-each-node
BEGIN;
DECLARE c CURSOR FOR SELECT 1 AS one FROM customers;
FETCH 120 FROM c;
MOVE 100 IN c;
DECLARE c CURSOR FOR SELECT 2;
ROLLBACK;
BEGIN;
DECLARE c NO SCROLL CURSOR FOR SELECT customer_id FROM customers;
FETCH ALL FROM c;
FETCH 1 FROM c;
CLOSE ALL;
FETCH 1 FROM c;
ROLLBACK;

-- case: cursor/one-key ordered
BEGIN;
DECLARE a SCROLL CURSOR FOR SELECT txn_id FROM transactions WHERE customer_id = 2 ORDER BY 1;
DECLARE b SCROLL CURSOR FOR SELECT txn_id FROM transactions WHERE customer_id = 3 ORDER BY 1;
FETCH LAST FROM a;
FETCH 2 FROM b;
FETCH PRIOR FROM a;
COMMIT;

-- case: cursor/held ordered
DECLARE c CURSOR WITH HOLD FOR SELECT customer_id, name FROM customers ORDER BY customer_id DESC LIMIT 9 OFFSET 2;
SELECT count(*) FROM refunds;
FETCH 4 FROM c;
FETCH ALL FROM c;
CLOSE c;

-- case: copy/defaults-for-key-and-identity
BEGIN;
COPY sessions (agent) FROM STDIN;
copied
copied
copied
\.
SELECT count(DISTINCT session_id) FROM sessions WHERE agent = 'copied';
COPY refunds (customer_id, txn_id, amount, reason) FROM STDIN WITH (FORMAT csv);
1,1,1,copied
2,2,1,copied
3,3,1,copied
4,4,1,copied
\.
SELECT count(DISTINCT refund_id), max(refund_id) - min(refund_id) FROM refunds WHERE reason = 'copied';
ROLLBACK;

-- case: copy/keys-that-only-postgres-reads
BEGIN;
SET LOCAL TimeZone = 'America/New_York';
COPY events (device_id, ts) FROM STDIN;
dev-10	March 14, 2024 21:00
dev-10	2024-03-14 19:00
\.
SELECT kind FROM events WHERE device_id = 'dev-10' AND ts = '2024-03-15 01:00+00';
SELECT kind FROM events WHERE device_id = 'dev-10' AND ts = '2024-03-14 23:00+00';
ROLLBACK;

-- case: copy/bad-key
COPY customers (customer_id, name) FROM STDIN;
1001	a
oops	b
\.
SELECT count(*) FROM customers;

-- case: copy/into-reference
BEGIN;
COPY merchants (merchant_id, name) FROM STDIN;
900	Pop-up
\.
SELECT count(*), count(DISTINCT api_token) FROM customers, merchants WHERE merchant_id = 900;
ROLLBACK;

-- case: copy/out-with-options
COPY customers (name, tags, profile) TO STDOUT WITH (FORMAT csv, DELIMITER ';', NULL 'nil', FORCE_QUOTE (name));
COPY (SELECT * FROM refunds WHERE customer_id = 7) TO STDOUT;
COPY nowhere TO STDOUT;
COPY customers (nothing) TO STDOUT;

-- case: ddl/outside-a-transaction
CREATE INDEX CONCURRENTLY refunds_reason ON refunds (reason);
VACUUM (ANALYZE) refunds;
SELECT count(*) FROM pg_indexes WHERE indexname = 'refunds_reason';
DROP INDEX CONCURRENTLY refunds_reason;

-- case: ddl/new-type-in-a-transaction
BEGIN;
CREATE TYPE mood AS ENUM ('calm', 'cross');
ALTER TABLE customers ADD COLUMN mood mood DEFAULT 'cross';
SELECT mood, ARRAY[mood] FROM customers WHERE customer_id <= 20;
SELECT mood, count(*) FROM customers GROUP BY 1;
ROLLBACK;

-- case: ddl/reference-truncated
BEGIN;
TRUNCATE merchants CASCADE;
SELECT count(*) FROM customers, merchants;
ROLLBACK;
