CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('calm', 'glad');
CREATE TABLE shops (shop int PRIMARY KEY);
CREATE TABLE members (
  id bigserial PRIMARY KEY, shop int NOT NULL REFERENCES shops, email text UNIQUE, code int, visits int NOT NULL DEFAULT 0 CHECK (visits < 100000),
  nick text, gone boolean NOT NULL DEFAULT false, UNIQUE (shop, code));
CREATE UNIQUE INDEX ON members (lower(nick)) WHERE NOT gone;
CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.email := lower(NEW.email); RETURN NEW; END';
CREATE TRIGGER fold BEFORE INSERT ON members FOR EACH ROW EXECUTE FUNCTION fold();
CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), shop int NOT NULL, uses int NOT NULL DEFAULT 0);
CREATE TABLE profiles (shop int NOT NULL, handle citext UNIQUE, mood mood, day date, digest bytea UNIQUE, address inet UNIQUE, UNIQUE (mood, day));

INSERT INTO shops SELECT generate_series(1, 12);
INSERT INTO members (shop, email, code, nick) SELECT n, 'm' || n, n, 'Nick' || n FROM generate_series(1, 12) n;
INSERT INTO tokens SELECT md5(n::text)::uuid, n FROM generate_series(1, 12) n;
INSERT INTO profiles SELECT n, 'Handle' || n, 'calm', date '2026-01-01' + n, int4send(n), ('10.0.0.' || n)::inet FROM generate_series(1, 12) n;

CREATE TABLE badges (shop int NOT NULL, name text UNIQUE, holders bigint);
CREATE FUNCTION count_holders() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN NEW.holders := (SELECT count(*) FROM members WHERE shop = NEW.shop); RETURN NEW; END';
CREATE TRIGGER count_holders BEFORE INSERT ON badges FOR EACH ROW EXECUTE FUNCTION count_holders();
INSERT INTO badges VALUES (4, 'gold');
