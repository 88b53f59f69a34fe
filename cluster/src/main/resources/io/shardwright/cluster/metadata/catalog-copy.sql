-- The catalog's state, from which a lost catalog is rebuilt.
CREATE TABLE IF NOT EXISTS shardwright.catalog_copy (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision bigint NOT NULL, state bytea NOT NULL);
