-- Under design.yaml on three nodes, shop and file 1 are on node1, 4 and 6 on node2, and 2 on node3.

-- Unsharded.
CREATE TABLE users (id int PRIMARY KEY, name text);

-- Group file.
CREATE TABLE files (id int PRIMARY KEY, owner int REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE versions (file int REFERENCES files ON DELETE CASCADE, n int, PRIMARY KEY (file, n));

-- Group shop. The keys among its tables are links, but for that of returns.
CREATE TABLE shops (shop int PRIMARY KEY, keeper int DEFAULT 1 REFERENCES users ON DELETE SET DEFAULT);
CREATE TABLE labels (id serial PRIMARY KEY, shop int NOT NULL REFERENCES shops, name text);
CREATE TABLE orders (
  id serial PRIMARY KEY, shop int NOT NULL REFERENCES shops, label int REFERENCES labels ON DELETE SET NULL, after int REFERENCES orders ON DELETE CASCADE);
CREATE TABLE lines (id serial PRIMARY KEY, shop int NOT NULL, order_id int REFERENCES orders ON DELETE CASCADE, place int, UNIQUE (order_id, place));
CREATE TABLE parcels (shop int NOT NULL, order_id int REFERENCES orders DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE returns (shop int NOT NULL, order_id int REFERENCES orders ON DELETE RESTRICT);
CREATE TABLE notes (id serial PRIMARY KEY, order_id int NOT NULL REFERENCES orders ON DELETE CASCADE, label int REFERENCES labels);
CREATE TABLE uses (id serial PRIMARY KEY, shop int NOT NULL REFERENCES shops, file int REFERENCES files ON DELETE CASCADE ON UPDATE SET NULL);
CREATE TABLE pins (
  shop int NOT NULL, file int, n int, CONSTRAINT pinned FOREIGN KEY (file, n) REFERENCES versions MATCH FULL DEFERRABLE);
CREATE TABLE ranks (shop int NOT NULL, rank int, file int REFERENCES files, UNIQUE (shop, rank) DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE events (shop int NOT NULL, day int NOT NULL, file int REFERENCES files ON DELETE CASCADE) PARTITION BY RANGE (day);
CREATE TABLE events_early PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE events_late PARTITION OF events FOR VALUES FROM (10) TO (20);
CREATE TABLE audit (shop int NOT NULL, what text, at timestamptz DEFAULT now());
CREATE FUNCTION log_use() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN INSERT INTO audit VALUES (OLD.shop, TG_OP || OLD.id); RETURN NULL; END';
CREATE TRIGGER log_use AFTER UPDATE OR DELETE ON uses FOR EACH ROW EXECUTE FUNCTION log_use();

-- An unsharded table and a reference table that point at sharded ones.
CREATE TABLE reports (id int PRIMARY KEY, use_id int REFERENCES uses ON DELETE CASCADE, file int REFERENCES files);
CREATE TABLE banners (id int PRIMARY KEY, file int REFERENCES files ON DELETE SET NULL, author int REFERENCES users);
