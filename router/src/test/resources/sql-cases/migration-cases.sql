-- Migrations as frameworks write them, in the format of cases.sql.

-- case: rails/create-and-change
BEGIN;
CREATE TABLE "schema_migrations" ("version" character varying NOT NULL PRIMARY KEY);
CREATE TABLE "notes" ("id" bigserial primary key, "merchant_id" integer NOT NULL, "created_at" timestamp(6) NOT NULL, CONSTRAINT "fk_rails_1" FOREIGN KEY ("merchant_id") REFERENCES "merchants" ("merchant_id"));
CREATE INDEX "index_notes_on_merchant_id" ON "notes" ("merchant_id");
ALTER TABLE "customers" ADD "updated_at" timestamp(6) DEFAULT CURRENT_TIMESTAMP NOT NULL;
ALTER TABLE "currencies" ADD "updated_at" timestamptz DEFAULT now() NOT NULL;
ALTER TABLE "customers" ALTER COLUMN "email" TYPE character varying(200), ALTER COLUMN "country" SET DEFAULT 'SE';
COMMENT ON COLUMN "customers"."email" IS 'Where receipts go';
INSERT INTO "schema_migrations" ("version") VALUES ('1') RETURNING "version";
INSERT INTO notes (merchant_id, created_at) VALUES (1, '2024-01-01') RETURNING id;
SELECT count(DISTINCT updated_at), bool_and(updated_at = now()::timestamp) FROM customers;
SELECT count(DISTINCT c.updated_at) FROM transactions t JOIN currencies c ON c.code = t.currency;
SELECT column_default FROM information_schema.columns WHERE column_name = 'updated_at' ORDER BY 1;
ROLLBACK;

-- case: django/replace-a-foreign-key
BEGIN;
SET CONSTRAINTS "transactions_customer_id_fkey" IMMEDIATE;
ALTER TABLE "transactions" DROP CONSTRAINT "transactions_customer_id_fkey";
ALTER TABLE "transactions" ADD CONSTRAINT "t_fk" FOREIGN KEY ("customer_id") REFERENCES "customers" ("customer_id") DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE "transactions" ADD COLUMN "flag" boolean DEFAULT false NOT NULL;
ALTER TABLE "transactions" ALTER COLUMN "flag" DROP DEFAULT;
CREATE INDEX "t_like" ON "transactions" ("note" text_pattern_ops);
SELECT flag, count(*) FROM transactions GROUP BY 1;
ROLLBACK;

-- case: flyway/blocks
BEGIN;
DO $$ BEGIN CREATE TYPE mood AS ENUM ('ok'); EXCEPTION WHEN duplicate_object THEN NULL; END $$;
DO $$ BEGIN IF NOT EXISTS (SELECT FROM information_schema.columns WHERE column_name = 'mood') THEN ALTER TABLE customers ADD mood mood DEFAULT 'ok'; INSERT INTO settings (key) VALUES ('migrated'); END IF; END $$;
DO $$ DECLARE t text; BEGIN FOREACH t IN ARRAY ARRAY['customers', 'events'] LOOP EXECUTE format('GRANT SELECT ON %I TO PUBLIC', t); END LOOP; END $$;
SELECT mood, count(*) FROM customers GROUP BY 1;
SELECT count(*) FROM settings WHERE key = 'migrated';
ROLLBACK;

-- case: block/commits-on-home
DO $$ BEGIN INSERT INTO settings (key) VALUES ('batch'); COMMIT; DELETE FROM settings WHERE key = 'batch'; END $$;
SELECT count(*) FROM settings;

-- case: block/writes-a-reference-table
BEGIN;
DO $$ BEGIN UPDATE currencies SET minor_units = 7; END $$;
SELECT c.minor_units, count(*) FROM transactions t JOIN currencies c ON c.code = t.currency GROUP BY 1;
ROLLBACK;

-- case: trigger/keeps-to-its-row
BEGIN;
CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.email := upper(NEW.email); RETURN NEW; END $$;
CREATE TRIGGER fold BEFORE UPDATE ON customers FOR EACH ROW EXECUTE FUNCTION fold();
UPDATE customers SET tier = tier;
SELECT count(*) FROM customers WHERE email LIKE 'USER%';
ROLLBACK;

-- case: table-as/forms
BEGIN;
SELECT tier, count(*) INTO by_tier FROM customers GROUP BY 1;
CREATE TABLE few AS TABLE currencies;
CREATE MATERIALIZED VIEW codes AS SELECT code FROM currencies;
REFRESH MATERIALIZED VIEW codes;
CREATE TEMP TABLE customers ON COMMIT DROP AS SELECT customer_id FROM customers WHERE tier = 4;
CREATE INDEX temporary_index ON customers (customer_id);
DROP INDEX temporary_index;
SELECT *, (SELECT count(*) FROM few), (SELECT count(*) FROM codes), (SELECT count(*) FROM customers) FROM by_tier;
DROP TABLE few, customers;
ROLLBACK;

-- case: truncate/restart-identity
BEGIN;
TRUNCATE refunds RESTART IDENTITY;
INSERT INTO refunds (customer_id, txn_id, amount) VALUES (1, 1, 1), (2, 2, 1), (3, 3, 1), (4, 4, 1), (5, 5, 1);
SELECT count(DISTINCT refund_id), min(refund_id), max(refund_id) FROM refunds;
ROLLBACK;

-- case: rename/table
BEGIN;
ALTER TABLE sessions RENAME TO visits;
CREATE SCHEMA archive;
ALTER TABLE visits SET SCHEMA archive;
SELECT count(*) FROM archive.visits;
ROLLBACK;
