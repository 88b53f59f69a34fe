CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TYPE point2 AS (x integer, y integer);

CREATE TABLE plans (
    name  text PRIMARY KEY,
    price numeric(8, 2) NOT NULL
);

CREATE TABLE accounts (
    id      bigint PRIMARY KEY,
    name    text NOT NULL,
    plan    text REFERENCES plans,
    balance numeric(12, 2) NOT NULL DEFAULT 0 CHECK (balance >= 0),
    mood    mood,
    moods   mood[],
    place   point2,
    tags    text[],
    profile jsonb,
    photo   bytea,
    token   uuid,
    seen    timestamptz
);

CREATE TABLE notes (
    account_id bigint REFERENCES accounts ON DELETE CASCADE,
    id         bigserial,
    body       text,
    written    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account_id, id)
);

INSERT INTO plans VALUES ('free', 0), ('pro', 9.5);
