-- The shape of TPC-C's tables at a small size, with fewer columns.
CREATE TABLE warehouse (w_id int PRIMARY KEY, w_tax numeric NOT NULL, w_ytd numeric NOT NULL);
CREATE TABLE district (
    d_w_id int REFERENCES warehouse, d_id int, d_ytd numeric NOT NULL, d_next_o_id int NOT NULL, PRIMARY KEY (d_w_id, d_id));
CREATE TABLE customer (
    c_w_id int, c_d_id int, c_id int, c_last text NOT NULL, c_balance numeric NOT NULL,
    PRIMARY KEY (c_w_id, c_d_id, c_id), FOREIGN KEY (c_w_id, c_d_id) REFERENCES district);
CREATE TABLE history (
    h_w_id int, h_d_id int, h_c_id int, h_date timestamp, h_amount numeric, FOREIGN KEY (h_w_id, h_d_id, h_c_id) REFERENCES customer);
CREATE TABLE item (i_id int PRIMARY KEY, i_name text NOT NULL, i_price numeric NOT NULL);
CREATE TABLE stock (s_w_id int REFERENCES warehouse, s_i_id int REFERENCES item, s_quantity int NOT NULL, PRIMARY KEY (s_w_id, s_i_id));
CREATE TABLE orders (
    o_w_id int, o_d_id int, o_id int, o_c_id int NOT NULL, o_entry_d timestamp, o_carrier_id int,
    PRIMARY KEY (o_w_id, o_d_id, o_id), FOREIGN KEY (o_w_id, o_d_id, o_c_id) REFERENCES customer);
CREATE TABLE new_order (
    no_w_id int, no_d_id int, no_o_id int, PRIMARY KEY (no_w_id, no_d_id, no_o_id), FOREIGN KEY (no_w_id, no_d_id, no_o_id) REFERENCES orders);
CREATE TABLE order_line (
    ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int NOT NULL, ol_amount numeric NOT NULL,
    PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number),
    FOREIGN KEY (ol_w_id, ol_d_id, ol_o_id) REFERENCES orders, FOREIGN KEY (ol_w_id, ol_i_id) REFERENCES stock);

INSERT INTO warehouse SELECT w, 0.1, 0 FROM generate_series(1, 20) w;
INSERT INTO district SELECT w_id, d, 0, 31 FROM warehouse, generate_series(1, 10) d;
INSERT INTO customer SELECT d_w_id, d_id, c, 'name ' || c % 10, 0 FROM district, generate_series(1, 30) c;
INSERT INTO history SELECT c_w_id, c_d_id, c_id, '2025-01-01', 10 FROM customer ORDER BY c_id;
INSERT INTO item SELECT i, 'item ' || i, i % 100 FROM generate_series(1, 300) i;
INSERT INTO stock SELECT w_id, i_id, 50 FROM warehouse, item;
INSERT INTO orders SELECT c_w_id, c_d_id, c_id, c_id, '2025-01-01', NULL FROM customer ORDER BY c_id;
INSERT INTO new_order SELECT o_w_id, o_d_id, o_id FROM orders WHERE o_id > 20;
INSERT INTO order_line SELECT o_w_id, o_d_id, o_id, n, 1 + (o_id * 7 + n * 31) % 300, 5 FROM orders, generate_series(1, 5) n;
ANALYZE;
