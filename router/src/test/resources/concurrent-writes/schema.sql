CREATE TABLE regions (code text PRIMARY KEY, tax int NOT NULL DEFAULT 0);
CREATE TABLE wallets (
    shop int PRIMARY KEY, balance int NOT NULL DEFAULT 100, label text COLLATE "en-x-icu", region text REFERENCES regions);
CREATE TABLE copies (shop int PRIMARY KEY, balance int);
CREATE TABLE jobs (id int NOT NULL, shop int NOT NULL, state text NOT NULL DEFAULT 'ready', tries int NOT NULL DEFAULT 0);
CREATE TABLE members (shop int NOT NULL, email text UNIQUE, team int, visits int NOT NULL DEFAULT 0);
CREATE TABLE readings (shop int NOT NULL, day int NOT NULL, value int NOT NULL DEFAULT 0) PARTITION BY RANGE (day);
CREATE TABLE early_readings PARTITION OF readings FOR VALUES FROM (0) TO (10);
CREATE TABLE late_readings PARTITION OF readings FOR VALUES FROM (10) TO (20);
CREATE TABLE uses (shop int NOT NULL, file int NOT NULL);
CREATE TABLE files (file int PRIMARY KEY);
CREATE TABLE notes (file int PRIMARY KEY);

-- A commit with a ticket goes on when a query is being planned with let_tickets_commit(), which waits for it to end.
CREATE TABLE tickets (code int);
CREATE FUNCTION await_planning() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WHILE NOT EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND classid = 0 AND objid = 7) LOOP
        PERFORM pg_sleep(0.001);
    END LOOP;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER await_planning AFTER INSERT ON tickets INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION await_planning();
CREATE FUNCTION let_tickets_commit() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(7);
    PERFORM pg_advisory_xact_lock_shared(8);
    RETURN 0;
END $$;

CREATE VIEW rich AS SELECT shop, balance FROM wallets WHERE balance >= 100;
CREATE VIEW amounts AS SELECT balance FROM wallets;
INSERT INTO regions VALUES ('north'), ('south');

CREATE ROLE sweeper;
CREATE ROLE worker;
CREATE ROLE narrow;
GRANT sweeper, worker, narrow TO CURRENT_USER;
GRANT SELECT, DELETE ON files, uses, jobs TO sweeper;
GRANT SELECT, UPDATE ON readings TO worker;
GRANT SELECT (id, shop, state), UPDATE (state) ON jobs TO narrow;
