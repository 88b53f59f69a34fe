-- The clock, sequences and transaction ids in stored code, over the schema and data of app-cases.
-- Shop 1 is on node1, shop 4 on node2, and shop 2 on node3.

-- case: every-spelling-of-the-clock
BEGIN;
CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql SET search_path = '' AS $x$DECLARE r record; d timestamptz; BEGIN /* now() isn't */ SELECT NOW(), current_date INTO r; EXECUTE 'SELECT now() WHERE ''a b'' <> $1' INTO d USING 'now() x'; NEW.updated_at = CURRENT_TIMESTAMP; NEW.body := concat_ws(',', 'now()', $$current_date$$, r.now = d, d = pg_catalog.now(), r.current_date, current_timestamp(2) = d::timestamptz(2), localtime = d::time, current_time (3) = d::timetz(3), LOCALTIMESTAMP = d, age(date '2020-01-01'), age(d, d)); RETURN NEW; END$x$;
UPDATE notes SET n = n;
SELECT body, count(*), bool_and(updated_at = now()) FROM notes GROUP BY 1;
SELECT prosrc FROM pg_proc WHERE proname = 'touch';
SELECT pg_get_functiondef('touch'::regproc);
ROLLBACK;

-- case: defaults-of-an-audit-table
BEGIN;
UPDATE stock SET qty = 1;
SELECT count(*), count(DISTINCT id), bool_and(at = now()), bool_and(tx = txid_current()) FROM stock_log WHERE qty = 1;
SELECT column_name, column_default FROM information_schema.columns WHERE table_name = 'stock_log';
ROLLBACK;

-- case: currval-follows-a-trigger
BEGIN;
UPDATE prices SET cents = 1;
SELECT currval('price_log_id_seq') = max(id), lastval() = max(id) FROM price_log;
ROLLBACK;

-- case: home-joins-late
BEGIN;
SELECT 1 FROM notes WHERE shop_id = 4;
UPDATE notes SET n = n WHERE shop_id = 1 RETURNING updated_at = now();
SAVEPOINT s;
UPDATE notes SET n = n WHERE shop_id = 2 RETURNING updated_at = app_now();
ROLLBACK TO s;
RESET ALL;
UPDATE notes SET n = n WHERE shop_id = 2;
SELECT count(*) FROM notes WHERE updated_at = 'now';
SELECT count(*) FROM notes WHERE updated_at = timestamptz 'now' AND body <> 'now' AND concat('today') = 'today' AND updated_at > 'yesterday 10:00';
ROLLBACK;

-- case: moddatetime
BEGIN;
DROP TRIGGER touch ON notes;
CREATE TRIGGER zz BEFORE UPDATE ON notes FOR EACH ROW WHEN (NEW.shop_id <> 2) EXECUTE FUNCTION moddatetime(updated_at);
UPDATE notes SET n = n;
SELECT count(*) FROM notes WHERE updated_at = now();
ROLLBACK;

-- case: check
BEGIN;
ALTER TABLE notes ADD CONSTRAINT c CHECK (n = 1 OR created_at >= CURRENT_TIMESTAMP AND created_at::date = current_date);
INSERT INTO notes (shop_id, n) SELECT shop_id, 2 FROM shops;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'c';
ALTER TABLE notes RENAME created_at TO made;
ALTER TABLE notes DROP CONSTRAINT c;
ROLLBACK;

-- case: argument-defaults-and-the-statement
BEGIN;
CREATE FUNCTION f(t timestamptz DEFAULT CURRENT_TIMESTAMP) RETURNS boolean STABLE BEGIN ATOMIC SELECT t = now() AND CURRENT_DATE = t::date; END;
CREATE FUNCTION g() RETURNS timestamptz STABLE LANGUAGE plpgsql AS 'BEGIN RETURN statement_timestamp(); END';
SELECT bool_and(f()), bool_and(f(now())), count(DISTINCT g()), bool_and(g() = statement_timestamp()), bool_and(g() > now()) FROM orders;
SELECT g() = statement_timestamp(), g() > now() FROM shops WHERE shop_id = 2;
SELECT pg_get_functiondef('f'::regproc);
ROLLBACK;

-- case: identity-of-an-audit-table
BEGIN;
ALTER TABLE price_log ALTER id DROP DEFAULT;
DROP SEQUENCE price_log_id_seq;
ALTER TABLE price_log ALTER id ADD GENERATED ALWAYS AS IDENTITY;
SET LOCAL ROLE clerk;
UPDATE prices SET cents = 1 WHERE shop_id = 4;
UPDATE prices SET cents = 2 WHERE shop_id = 2;
INSERT INTO price_log (shop_id, cents) VALUES (2, 3);
UPDATE prices SET cents = 4 WHERE shop_id = 1;
SELECT * FROM price_log;
UPDATE prices SET cents = 5;
SELECT count(DISTINCT id), max(id) FROM price_log;
RESET ROLE;
ALTER TABLE price_log ALTER id TYPE bigint;
UPDATE prices SET cents = 6 WHERE shop_id = 4;
SELECT count(DISTINCT id), max(id) FROM price_log;
ROLLBACK;

-- case: serial-without-usage-42501
BEGIN;
SET LOCAL ROLE clerk;
UPDATE prices SET cents = 1 WHERE shop_id = 4;
ROLLBACK;

-- case: security-definer
BEGIN;
ALTER FUNCTION log_price SECURITY DEFINER;
SET LOCAL ROLE clerk;
UPDATE prices SET cents = 1;
SELECT count(DISTINCT id) FROM price_log;
ROLLBACK;

-- case: many-rows
BEGIN;
INSERT INTO stock SELECT g % 12 + 1, 's' || g, 1 FROM generate_series(1, 3000) g;
UPDATE stock SET qty = 77;
SELECT count(*), count(DISTINCT id), count(DISTINCT tx), count(DISTINCT at), max(id) - min(id) < 4000 FROM stock_log WHERE qty = 77;
ROLLBACK;

-- case: sequence-used-to-its-end-2200H
BEGIN;
ALTER SEQUENCE invoice_numbers MAXVALUE 200 RESTART 1;
INSERT INTO invoices SELECT 4, g FROM generate_series(1, 200) g;
SELECT count(DISTINCT number), max(number) FROM invoices;
INSERT INTO invoices VALUES (2, 1);
ROLLBACK;

-- case: sequence-restarted-in-the-transaction
BEGIN;
TRUNCATE price_log RESTART IDENTITY;
UPDATE prices SET cents = 1;
SELECT count(DISTINCT id), min(id), max(id) FROM price_log;
ROLLBACK;

-- case: currval-in-a-trigger
SELECT setval('invoice_numbers', 10);
BEGIN;
CREATE OR REPLACE FUNCTION number_invoice() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.number := currval('invoice_numbers') * 1000; PERFORM nextval('invoice_numbers'); NEW.number := NEW.number + lastval(); RETURN NEW; END$$;
INSERT INTO invoices VALUES (4, 1), (4, 2) RETURNING number;
ROLLBACK;

-- case: copy
SELECT setval('invoice_numbers', 10);
BEGIN;
COPY invoices (shop_id, n) FROM STDIN;
4	1
2	1
1	1
4	2
\.
SELECT count(DISTINCT number), min(number), max(number) FROM invoices;
COPY notes (shop_id, n) FROM STDIN;
4	2
2	2
1	2
\.
SELECT count(*) FROM notes WHERE created_at = now() AND updated_at = now();
ROLLBACK;

-- case: deferred-trigger
BEGIN;
DROP TRIGGER log_stock ON stock;
CREATE CONSTRAINT TRIGGER log_stock AFTER UPDATE ON stock INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION log_stock();
COMMIT;
UPDATE stock SET qty = 55;
UPDATE stock SET qty = 55 WHERE shop_id = 4;
SELECT count(DISTINCT id), count(DISTINCT tx), count(DISTINCT at) FROM stock_log WHERE qty = 55;
DELETE FROM stock_log;
DROP TRIGGER log_stock ON stock;
CREATE TRIGGER log_stock AFTER UPDATE ON stock FOR EACH ROW EXECUTE FUNCTION log_stock();

-- case: lasting-snapshots
BEGIN ISOLATION LEVEL REPEATABLE READ;
UPDATE stock SET qty = 3;
SELECT count(DISTINCT id), count(DISTINCT tx), count(DISTINCT at) FROM stock_log WHERE qty = 3;
ROLLBACK;
BEGIN ISOLATION LEVEL SERIALIZABLE;
UPDATE stock SET qty = 3 WHERE shop_id = 4;
SELECT count(DISTINCT id), count(DISTINCT tx), count(DISTINCT at) FROM stock_log WHERE qty = 3 AND shop_id = 4;
ROLLBACK;

-- case: views
BEGIN;
CREATE VIEW v AS SELECT shop_id, now() AS t, statement_timestamp() AS s FROM shops;
SELECT count(DISTINCT t), count(DISTINCT s) FROM v;
CREATE VIEW w AS SELECT * FROM notes;
INSERT INTO w (shop_id, n) VALUES (4, 5), (2, 5), (1, 5) RETURNING created_at = now(), updated_at = now();
ROLLBACK;

-- case: values-outlive-a-rollback
SELECT setval('invoice_numbers', 10);
BEGIN;
CREATE OR REPLACE FUNCTION number_invoice() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN BEGIN NEW.number := -nextval('invoice_numbers'); RAISE 'undo'; EXCEPTION WHEN raise_exception THEN NEW.n := -NEW.number; END; NEW.number := nextval('invoice_numbers'); RETURN NEW; END$$;
INSERT INTO invoices SELECT 4, g FROM generate_series(1, 200) g;
SELECT count(DISTINCT v) FROM invoices, LATERAL (VALUES (n), (number)) x (v);
ROLLBACK;

-- case: cascade-from-a-reference-table
BEGIN;
CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := now(); RETURN NEW; END';
CREATE TRIGGER mark BEFORE UPDATE ON shops FOR EACH ROW EXECUTE FUNCTION mark();
DELETE FROM regions;
SELECT count(*) FROM shops WHERE name = now()::text;
ROLLBACK;

-- case: columns-filled-by-ddl
BEGIN;
SELECT 1 FROM notes WHERE shop_id = 4;
ALTER TABLE wallets ADD seen timestamptz DEFAULT app_now(), ALTER balance TYPE timestamptz USING CURRENT_TIMESTAMP;
SELECT count(*) FROM wallets WHERE seen = now() AND balance = now();
ROLLBACK;

-- case: a-function-of-the-users-named-age
BEGIN;
CREATE FUNCTION age(s shops) RETURNS int LANGUAGE sql AS 'SELECT s.shop_id';
CREATE FUNCTION twice(s shops) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 2 * age(s); END';
SELECT twice(s) FROM shops s WHERE shop_id = 4;
ROLLBACK;

-- case: dynamic-sql
BEGIN;
CREATE OR REPLACE FUNCTION log_price() RETURNS trigger LANGUAGE plpgsql AS $$DECLARE q text := $q$INSERT INTO stock_log (shop_id, qty, at, tx) VALUES ($1, nextval('invoice_numbers'), now(), txid_current())$q$; BEGIN EXECUTE q USING NEW.shop_id; EXECUTE format('INSERT INTO %I (shop_id) VALUES ($1)', 'price' || '_log') USING NEW.shop_id; RETURN NULL; END$$;
DELETE FROM stock_log;
DELETE FROM price_log;
UPDATE prices SET cents = 1;
SELECT count(DISTINCT qty), bool_and(at = now()), count(DISTINCT tx), (SELECT count(DISTINCT id) FROM price_log) FROM stock_log;
ROLLBACK;

-- case: fixtures-after-a-restart
BEGIN;
CREATE TRIGGER logged AFTER INSERT ON prices FOR EACH ROW EXECUTE FUNCTION log_price();
TRUNCATE prices, price_log RESTART IDENTITY;
INSERT INTO prices VALUES (4, 1), (1, 1), (2, 1);
INSERT INTO prices VALUES (6, 1), (3, 1), (5, 1) RETURNING shop_id;
SELECT count(DISTINCT id), max(id), currval('price_log_id_seq') FROM price_log;
ROLLBACK;

-- case: the-statements-own-text
BEGIN;
CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.body := rtrim(current_query(), ';'); RETURN NEW; END$$;
UPDATE notes SET n = n WHERE n = 1 RETURNING body;
UPDATE notes SET n = n WHERE shop_id = 4 RETURNING body;
INSERT INTO notes (shop_id, n) VALUES (4, 7), (2, 7) RETURNING body;
ROLLBACK;

-- case: a-trigger-renumbers-an-identity
BEGIN;
CREATE OR REPLACE FUNCTION log_price() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN UPDATE tasks SET id = DEFAULT WHERE shop_id = NEW.shop_id; RETURN NULL; END$$;
SELECT setval(pg_get_serial_sequence('tasks', 'id'), 7000);
UPDATE prices SET cents = 1 WHERE shop_id = 4;
SELECT max(id) FROM tasks WHERE shop_id = 4;
ROLLBACK;
