-- The tables whose reads the routers may cache.
CREATE TABLE IF NOT EXISTS shardwright.cached_table (
    relation regclass PRIMARY KEY, format integer NOT NULL, staleness integer NOT NULL, redis text,
    adaptive boolean NOT NULL);
