CREATE TABLE cities (name text PRIMARY KEY);
CREATE TABLE users (
    id bigint PRIMARY KEY, email text UNIQUE, city text REFERENCES cities ON UPDATE CASCADE ON DELETE SET NULL,
    born date, score numeric, nick varchar(20), gone boolean NOT NULL DEFAULT false);
CREATE UNIQUE INDEX users_live_nick ON users (lower(nick)) WHERE NOT gone;
CREATE TABLE posts (
    user_id bigint REFERENCES users ON DELETE CASCADE, n int, blog int, slug text, PRIMARY KEY (user_id, n), UNIQUE (blog, slug));
CREATE TABLE visits (user_id bigint, day int, token text, UNIQUE (token, day)) PARTITION BY RANGE (day);
CREATE TABLE visits_early PARTITION OF visits FOR VALUES FROM (0) TO (10);
CREATE TABLE visits_late PARTITION OF visits FOR VALUES FROM (10) TO (20);
CREATE TABLE cards (holder int, number bigint UNIQUE, kind text, amount int NOT NULL DEFAULT 0);

INSERT INTO cities SELECT 'city' || n FROM generate_series(0, 99) n;
INSERT INTO users SELECT n, 'user' || n, 'city' || n % 100, date '2000-01-01' + n, n % 50 / 4.0, 'Nick' || n
FROM generate_series(1, 200) n;
INSERT INTO posts SELECT n % 200 + 1, n, n % 7, 'slug' || n FROM generate_series(1, 600) n;
INSERT INTO visits SELECT n, n % 20, 'token' || n FROM generate_series(1, 100) n;
INSERT INTO cards SELECT n, n, 'kind' || n % 60 FROM generate_series(1, 120) n;
