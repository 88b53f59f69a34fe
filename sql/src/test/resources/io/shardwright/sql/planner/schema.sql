CREATE TABLE merchants (id int PRIMARY KEY, name text, category text);
CREATE TABLE customers (id bigint PRIMARY KEY, name text, country text, balance numeric(12, 2), referrer bigint);
CREATE TABLE orders (
    customer_id bigint NOT NULL REFERENCES customers,
    id bigserial,
    merchant_id int REFERENCES merchants,
    quantity int,
    amount numeric(12, 2),
    placed timestamptz DEFAULT now(),
    PRIMARY KEY (customer_id, id));
CREATE TABLE events (device text COLLATE "C", at timestamptz, customer_id bigint, PRIMARY KEY (device, at));
CREATE TABLE settings (key text PRIMARY KEY, number bigint);

CREATE VIEW large_orders AS SELECT customer_id, id, amount FROM orders WHERE amount > 100;
CREATE VIEW merchant_totals AS SELECT merchant_id, sum(amount) AS total FROM orders GROUP BY merchant_id;
CREATE VIEW recent_orders AS SELECT customer_id, id FROM orders WHERE placed > now() - interval '1 day';
CREATE VIEW first_customer AS SELECT * FROM customers WHERE id = 1;

CREATE FUNCTION order_count() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM orders';
CREATE FUNCTION credit(customer bigint, amount numeric) RETURNS numeric LANGUAGE sql
    AS 'UPDATE customers SET balance = balance + amount WHERE id = customer RETURNING balance';
CREATE PROCEDURE close_account(customer bigint) LANGUAGE sql AS 'DELETE FROM customers WHERE id = customer';
CREATE FUNCTION setting(name text) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT number FROM settings WHERE key = name';
CREATE FUNCTION run(query text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE query; END';
CREATE FUNCTION depth(n int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT 0::bigint';
CREATE OR REPLACE FUNCTION depth(n int) RETURNS bigint LANGUAGE sql STABLE
    AS 'SELECT CASE WHEN n = 0 THEN count(*) ELSE depth(n - 1) + depth(n - 2) END FROM orders';
