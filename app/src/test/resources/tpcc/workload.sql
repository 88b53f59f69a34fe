-- weight: 45
BEGIN;
SELECT w_tax FROM warehouse WHERE w_id = :w;
UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = :w AND d_id = :d RETURNING d_next_o_id;
SELECT c_last FROM customer WHERE c_w_id = :w AND c_d_id = :d AND c_id = :c;
INSERT INTO orders (o_w_id, o_d_id, o_id, o_c_id, o_entry_d) VALUES (:w, :d, :o, :c, now());
INSERT INTO new_order VALUES (:w, :d, :o);
SELECT i_price FROM item WHERE i_id = :i;
UPDATE stock SET s_quantity = s_quantity - :quantity WHERE s_w_id = :w AND s_i_id = :i;
INSERT INTO order_line VALUES (:w, :d, :o, 1, :i, :amount);
COMMIT;

-- weight: 43
BEGIN;
UPDATE warehouse SET w_ytd = w_ytd + :amount WHERE w_id = :w;
UPDATE district SET d_ytd = d_ytd + :amount WHERE d_w_id = :w AND d_id = :d;
UPDATE customer SET c_balance = c_balance - :amount WHERE c_w_id = :w AND c_d_id = :d AND c_id = :c;
INSERT INTO history VALUES (:w, :d, :c, now(), :amount);
COMMIT;

-- weight: 4
SELECT o.o_id, l.ol_i_id FROM orders o JOIN order_line l ON l.ol_w_id = o.o_w_id AND l.ol_d_id = o.o_d_id AND l.ol_o_id = o.o_id
WHERE o.o_w_id = :w AND o.o_d_id = :d AND o.o_c_id = :c;

-- weight: 4
BEGIN;
DELETE FROM new_order WHERE no_w_id = :w AND no_d_id = :d AND no_o_id = :o;
UPDATE orders SET o_carrier_id = 3 WHERE o_w_id = :w AND o_d_id = :d AND o_id = :o;
COMMIT;

-- weight: 4
SELECT count(DISTINCT s_i_id) FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id
WHERE ol_w_id = 1 AND ol_d_id = 3 AND ol_o_id >= 10 AND s_quantity < 15;

-- weight: 2
SELECT sum(s_quantity) FROM stock WHERE s_i_id = :i;
