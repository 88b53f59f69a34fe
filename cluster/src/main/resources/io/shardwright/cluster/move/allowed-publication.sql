-- The publications whose tables an operator has allowed to move.
CREATE TABLE IF NOT EXISTS shardwright.allowed_publication (name text PRIMARY KEY);
