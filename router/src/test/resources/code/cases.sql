-- Over the schema of sql-cases, in the format of its cases. Those named refused/ must be refused, and no other.

-- case: code/domain-check-reads-sharded
BEGIN;
CREATE FUNCTION known(bigint) RETURNS boolean STABLE RETURN true;
CREATE DOMAIN customer AS bigint CHECK (known(VALUE));
CREATE OR REPLACE FUNCTION known(bigint) RETURNS boolean STABLE RETURN EXISTS (SELECT FROM customers WHERE customer_id = $1);
SELECT count(*) FROM json_to_recordset('[{"a":1},{"a":2},{"a":3},{"a":4},{"a":5}]') AS r (a customer);
ROLLBACK;

-- case: refused/domain-default-of-a-new-column-reads-sharded
BEGIN;
CREATE DOMAIN total AS bigint DEFAULT transaction_count();
ALTER TABLE settings ADD n total;
ROLLBACK;

-- case: code/domain-of-a-sharded-column-gains-a-check
BEGIN;
CREATE FUNCTION configured() RETURNS boolean STABLE RETURN EXISTS (SELECT FROM settings);
ALTER DOMAIN currency_code ADD CHECK (configured()) NOT VALID;
ROLLBACK;

-- case: domain-check-reads-unsharded-on-home
BEGIN;
CREATE FUNCTION configured() RETURNS boolean STABLE RETURN EXISTS (SELECT FROM settings);
CREATE DOMAIN option AS text CHECK (configured());
SELECT code::option FROM currencies;
ROLLBACK;

-- case: refused/values-of-a-domain-of-the-home-node-are-sent-to-others
BEGIN;
CREATE FUNCTION configured() RETURNS boolean STABLE RETURN EXISTS (SELECT FROM settings);
CREATE DOMAIN option AS text CHECK (configured());
CREATE TABLE choices (o option);
INSERT INTO choices VALUES ('x');
UPDATE sessions SET agent = o FROM choices;
ROLLBACK;

-- case: gathered-values-of-a-domain-are-not-checked-again
BEGIN;
ALTER DOMAIN currency_code ADD CHECK (VALUE = 'XXX') NOT VALID;
SELECT DISTINCT currency, rank() OVER (ORDER BY currency) FROM transactions;
ROLLBACK;

-- case: aggregate-reads-unsharded
BEGIN;
CREATE FUNCTION step(bigint, bigint) RETURNS bigint STABLE RETURN $1 + (SELECT count(*) FROM settings);
CREATE AGGREGATE stepped(bigint) (sfunc = step, stype = bigint, initcond = 0);
SELECT customer_id, stepped(txn_id) FROM transactions WHERE customer_id < 9 GROUP BY 1;
ROLLBACK;

-- case: refused/cast-behind-to-json
BEGIN;
CREATE TYPE mood AS ENUM ('calm');
CREATE FUNCTION told(mood) RETURNS json STABLE RETURN to_json((SELECT count(*) FROM settings));
CREATE CAST (mood AS json) WITH FUNCTION told(mood);
SELECT to_json('calm'::mood) FROM customers;
ROLLBACK;

-- case: refused/operator-behind-any
BEGIN;
CREATE FUNCTION near(a bigint, b int) RETURNS boolean STABLE RETURN a = b AND EXISTS (SELECT FROM settings);
CREATE OPERATOR === (leftarg = bigint, rightarg = int, function = near);
SELECT count(*) FROM customers WHERE customer_id === ANY (ARRAY[1, 2, 3, 4, 5, 6]);
ROLLBACK;

-- case: computed-field-reads-unsharded
BEGIN;
CREATE FUNCTION options(customers) RETURNS bigint STABLE RETURN (SELECT count(*) FROM settings);
SELECT customer_id, (c).options FROM customers c WHERE customer_id < 9;
ROLLBACK;

-- case: argument-default-reads-unsharded
BEGIN;
CREATE FUNCTION options() RETURNS bigint STABLE RETURN (SELECT count(*) FROM settings);
CREATE FUNCTION plus(a bigint, b bigint DEFAULT options()) RETURNS bigint STABLE RETURN a + b;
SELECT plus(customer_id) FROM customers WHERE customer_id < 9;
ROLLBACK;

-- case: refused/index-reads-unsharded
BEGIN;
CREATE FUNCTION salted(text) RETURNS text IMMUTABLE RETURN $1 || (SELECT min(key) FROM settings);
CREATE INDEX ON merchants (salted(name));
ROLLBACK;

-- case: code/function-replaced-under-an-index
BEGIN;
CREATE FUNCTION salted(text) RETURNS text IMMUTABLE RETURN $1;
CREATE INDEX ON customers (salted(email));
CREATE OR REPLACE FUNCTION salted(text) RETURNS text IMMUTABLE RETURN $1 || (SELECT min(key) FROM settings);
ROLLBACK;

-- case: refused/view-replaced-under-a-check-of-a-reference-table
BEGIN;
CREATE VIEW allowed AS SELECT true AS yes;
CREATE FUNCTION is_allowed() RETURNS boolean STABLE RETURN (SELECT yes FROM allowed);
ALTER TABLE merchants ADD CHECK (is_allowed());
CREATE OR REPLACE VIEW allowed AS SELECT count(*) > 0 AS yes FROM settings;
ROLLBACK;

-- case: function-replaced-under-a-default
BEGIN;
CREATE FUNCTION greeting() RETURNS text STABLE RETURN 'hello';
ALTER TABLE sessions ALTER agent SET DEFAULT greeting();
CREATE OR REPLACE FUNCTION greeting() RETURNS text STABLE RETURN (SELECT min(key) FROM settings);
INSERT INTO sessions (session_id) SELECT md5(g::text)::uuid FROM generate_series(9001, 9008) g RETURNING agent;
COPY sessions (session_id, customer_id) FROM STDIN;
00000000-0000-0000-0000-00000000aa01	-7
00000000-0000-0000-0000-00000000aa02	-7
00000000-0000-0000-0000-00000000aa03	-7
00000000-0000-0000-0000-00000000aa04	-7
\.
SELECT agent FROM sessions WHERE customer_id = -7;
ROLLBACK;

-- case: code/generated-column-reads-unsharded
BEGIN;
CREATE FUNCTION first_key() RETURNS text IMMUTABLE RETURN (SELECT min(key) FROM settings);
ALTER TABLE sessions ADD tag text NOT NULL GENERATED ALWAYS AS (first_key()) STORED;
ROLLBACK;

-- case: refused/truncate-trigger-writes-sharded
BEGIN;
CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
CREATE TRIGGER clear AFTER TRUNCATE ON settings EXECUTE FUNCTION clear();
CREATE OR REPLACE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN EXECUTE 'DELETE FROM ' || 'sessions'; RETURN NULL; END$$;
TRUNCATE settings;
ROLLBACK;

-- case: column-named-as-a-table-changes-type
BEGIN;
ALTER TABLE sessions ADD settings text, ADD execute boolean;
ALTER TABLE sessions ALTER settings TYPE jsonb USING settings::jsonb;
ROLLBACK;

-- case: common-extensions
BEGIN;
CREATE EXTENSION citext;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION hstore;
CREATE EXTENSION pgcrypto;
CREATE EXTENSION "uuid-ossp";
ALTER TABLE sessions ADD who citext, ADD attrs hstore, ADD token uuid DEFAULT uuid_generate_v4(), ADD secret text;
CREATE INDEX ON sessions USING gin (agent gin_trgm_ops, attrs);
UPDATE sessions SET who = agent, attrs = hstore('a', agent), secret = encode(hmac(agent, 'k', 'md5'), 'hex');
SELECT count(DISTINCT token), count(*) FILTER (WHERE who IN ('CURL', 'x') OR agent % 'curl'), max(attrs -> 'a'), min(secret) FROM sessions;
SELECT count(DISTINCT gen_salt('bf')) = count(*) FROM sessions;
ROLLBACK;

-- case: views-grant-access ordered
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
CREATE SCHEMA hidden;
CREATE FUNCTION hidden.twice(numeric) RETURNS numeric IMMUTABLE RETURN $1 * 2;
CREATE VIEW by_status AS SELECT status, count(*), sum(hidden.twice(amount)), max(note), bool_or(quantity > 3) FROM transactions GROUP BY 1 ORDER BY count(*) DESC, status;
CREATE VIEW whole AS SELECT count(*), sum(quantity), min(created_at) FROM transactions;
CREATE VIEW largest WITH (security_barrier) AS SELECT customer_id, txn_id, amount FROM transactions ORDER BY amount DESC, customer_id, txn_id LIMIT 7;
CREATE VIEW names AS SELECT DISTINCT name FROM customers ORDER BY name;
CREATE VIEW by_month AS SELECT date_trunc('month', created_at) AS month, count(*) FROM transactions GROUP BY 1;
GRANT SELECT ON by_status, whole, largest, names, by_month, settled_transactions TO reader;
SET LOCAL ROLE reader;
SELECT * FROM by_status;
SELECT * FROM whole;
SELECT l.customer_id FROM largest AS l (customer_id, t) WHERE customer_id > 20 ORDER BY amount, t;
SELECT * FROM names LIMIT 20;
SELECT * FROM by_month WHERE count > 2 ORDER BY 1;
SELECT merchant_id, sum(amount) FROM settled_transactions GROUP BY 1 ORDER BY 1;
ROLLBACK;

-- case: view-that-reads-the-clock-grants-access
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
CREATE VIEW recent WITH (security_barrier) AS SELECT customer_id, now(), current_date FROM customers WHERE created_at < now();
GRANT SELECT ON recent TO reader;
SET LOCAL ROLE reader;
SELECT count(*), count(DISTINCT now), bool_and(now = now()) FROM recent;
SELECT pg_get_viewdef(oid), reloptions FROM pg_class WHERE relname = 'recent';
ROLLBACK;

-- case: view-applies-its-owners-row-security
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
ALTER TABLE transactions ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON transactions USING (amount < 10);
GRANT SELECT ON merchant_totals, transactions TO reader;
SET LOCAL ROLE reader;
SELECT * FROM merchant_totals;
SELECT count(*) FROM transactions;
RESET ROLE;
ALTER VIEW merchant_totals SET (security_invoker);
SET LOCAL ROLE reader;
SELECT * FROM merchant_totals;
ROLLBACK;

-- case: refused/view-that-does-not-follow-from-the-nodes-answers
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
CREATE VIEW busy AS SELECT merchant_id, avg(amount) FROM transactions GROUP BY 1 HAVING count(*) > 5;
GRANT SELECT ON busy TO reader;
SET LOCAL ROLE reader;
SELECT * FROM busy;
ROLLBACK;

-- case: view-that-is-not-granted-42501
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
GRANT SELECT ON transactions TO reader;
SELECT * FROM merchant_totals;
SET LOCAL ROLE reader;
SELECT * FROM merchant_totals;
ROLLBACK;

-- case: column-of-a-view-that-is-not-granted-42501
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
GRANT SELECT ON transactions TO reader;
GRANT SELECT (merchant_id, txns) ON merchant_totals TO reader;
SET LOCAL ROLE reader;
SELECT merchant_id, txns FROM merchant_totals;
SELECT count(*) FROM merchant_totals;
SELECT merchant_id FROM merchant_totals WHERE total > 0;
ROLLBACK;

-- case: view-whose-owner-has-no-access-42501
BEGIN;
CREATE ROLE maker;
GRANT maker TO CURRENT_USER;
GRANT CREATE ON SCHEMA public TO maker;
ALTER VIEW merchant_totals OWNER TO maker;
SELECT * FROM merchant_totals;
ROLLBACK;

-- case: function-without-execute-42501
BEGIN;
CREATE ROLE reader;
GRANT reader TO CURRENT_USER;
GRANT SELECT ON transactions TO reader;
SET LOCAL ROLE reader;
SELECT transaction_count();
RESET ROLE;
REVOKE EXECUTE ON FUNCTION transaction_count FROM PUBLIC;
SET LOCAL ROLE reader;
SELECT transaction_count();
ROLLBACK;

-- case: inlined-function-keeps-whole-characters
BEGIN;
CREATE FUNCTION living_in(c char) RETURNS char STABLE STRICT RETURN (SELECT max(country) FROM customers WHERE country <= c);
SELECT living_in('US'), living_in(NULL);
ROLLBACK;

-- case: refused/volatile-argument-of-an-inlined-function
BEGIN;
CREATE SEQUENCE steps;
CREATE FUNCTION above(n bigint) RETURNS bigint STABLE RETURN (SELECT count(*) FROM customers WHERE customer_id > n);
SELECT above(nextval('steps')) FROM generate_series(1, 3);
ROLLBACK;

-- case: refused/volatile-function-after-a-lock
BEGIN;
CREATE FUNCTION fresh_count() RETURNS bigint RETURN (SELECT count(*) FROM customers);
SELECT fresh_count();
SELECT pg_advisory_xact_lock(1), fresh_count();
ROLLBACK;

-- case: refused/declared-volatile-function-reads-what-is-inserted
BEGIN;
ALTER FUNCTION customer_spend VOLATILE;
INSERT INTO transactions (customer_id, txn_id, amount) SELECT c, 900000 + g, coalesce(customer_spend(c), 0) + 1 FROM generate_series(1, 6) c, generate_series(1, 2) g RETURNING amount;
ROLLBACK;
