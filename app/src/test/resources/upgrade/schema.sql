CREATE TABLE kinds (id int PRIMARY KEY, name text);
CREATE TABLE settings (id serial PRIMARY KEY, value text);
CREATE TABLE orders (
    id serial PRIMARY KEY, customer int NOT NULL, kind int REFERENCES kinds, code text UNIQUE, city text, total int DEFAULT 0);
CREATE TABLE lines (id bigserial PRIMARY KEY, customer int NOT NULL, order_id int REFERENCES orders);
CREATE TABLE audit (id bigserial PRIMARY KEY, customer int NOT NULL, what text);
CREATE TABLE visits (id serial, customer int NOT NULL, day date NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE visits_ever PARTITION OF visits DEFAULT;
CREATE TABLE logs (id int PRIMARY KEY);

CREATE FUNCTION audit_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit (customer, what) VALUES (NEW.customer, TG_OP);
    RETURN NULL;
END $$;
CREATE TRIGGER audited AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION audit_order();

CREATE ROLE customer_7 LOGIN PASSWORD 'secret';
GRANT SELECT ON orders TO customer_7;

INSERT INTO kinds VALUES (1, 'plain');
INSERT INTO settings (value) VALUES ('first');
INSERT INTO orders (customer, kind, code, city) SELECT n, 1, 'code ' || n, 'city ' || n % 5 FROM generate_series(1, 199) n;
INSERT INTO lines (customer, order_id) SELECT customer, id FROM orders WHERE customer <> 10;
INSERT INTO visits (customer, day) SELECT customer, '2027-01-01' FROM orders;
INSERT INTO logs SELECT generate_series(1, 20000);
