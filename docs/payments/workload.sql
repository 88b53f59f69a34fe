-- weight: 40
SELECT p.paid_at, m.name, p.amount FROM payments p JOIN merchants m USING (merchant_id)
WHERE p.customer_id = $1 ORDER BY p.paid_at DESC LIMIT 20;

-- weight: 25
SELECT name, balance FROM customers WHERE customer_id = $1;

-- weight: 15
INSERT INTO payments (customer_id, merchant_id, amount, status, paid_at) VALUES ($1, $2, $3, 'settled', now());

-- weight: 15
UPDATE customers SET balance = balance - $1 WHERE customer_id = $2;

-- weight: 4
SELECT sum(amount) FROM payments WHERE customer_id = $1 AND paid_at >= $2;

-- weight: 1
SELECT count(*), sum(amount) FROM payments WHERE merchant_id = $1;
