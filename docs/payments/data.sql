CREATE TABLE merchants (
    merchant_id integer PRIMARY KEY,
    name        text NOT NULL,
    category    text NOT NULL
);
CREATE TABLE customers (
    customer_id bigint PRIMARY KEY,
    name        text NOT NULL,
    country     text NOT NULL,
    balance     numeric(12, 2) NOT NULL
);
CREATE TABLE payments (
    payment_id  bigserial PRIMARY KEY,
    customer_id bigint NOT NULL,
    merchant_id integer NOT NULL,
    amount      numeric(12, 2) NOT NULL,
    status      text NOT NULL,
    paid_at     timestamptz NOT NULL
);

SELECT setseed(0.25);

INSERT INTO merchants
SELECT id,
       (ARRAY['Blue', 'Corner', 'Golden', 'Harbour', 'Maple', 'North', 'Old Town', 'Silver'])[1 + id % 8] || ' '
           || (ARRAY['Grocers', 'Travel', 'Books', 'Fuel', 'Cafe'])[1 + id % 5] || ' ' || id,
       (ARRAY['food', 'travel', 'books', 'fuel', 'food'])[1 + id % 5]
FROM generate_series(1, 200) id;

INSERT INTO customers
SELECT id, 'Customer ' || id,
       (ARRAY['US', 'DE', 'GB', 'FR', 'JP', 'BR'])[1 + floor(6 * random() ^ 2)::int],
       round(5000 * random()::numeric, 2)
FROM generate_series(1, 15000) id;

-- A few merchants take most of the payments, and time only goes forward: two keys that look good and are not.
INSERT INTO payments (customer_id, merchant_id, amount, status, paid_at)
SELECT 1 + floor(15000 * random()), 1 + floor(200 * random() ^ 5), round((2 + 400 * random() ^ 3)::numeric, 2),
       CASE WHEN random() < 0.96 THEN 'settled' ELSE 'refunded' END,
       timestamptz '2025-01-01 00:00+00' + n * interval '200 seconds'
FROM generate_series(1, 150000) n;

ALTER TABLE payments ADD FOREIGN KEY (customer_id) REFERENCES customers, ADD FOREIGN KEY (merchant_id) REFERENCES merchants;
CREATE INDEX ON payments (customer_id, paid_at);
ANALYZE merchants, customers, payments;
