-- Plans, the automatic and adaptive modes, and measured load.

CREATE TABLE IF NOT EXISTS shardwright.plan (
    id bigint PRIMARY KEY, format integer NOT NULL, purpose text NOT NULL,
    created timestamptz NOT NULL DEFAULT now(), state text NOT NULL,
    started boolean NOT NULL DEFAULT false, engaged boolean NOT NULL DEFAULT false,
    automatic boolean NOT NULL DEFAULT false, rate bigint NOT NULL,
    rows_moved bigint NOT NULL DEFAULT 0, busy_millis bigint NOT NULL DEFAULT 0,
    note text, forecast text NOT NULL, course text NOT NULL);
CREATE TABLE IF NOT EXISTS shardwright.automatic (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format integer NOT NULL, settings text NOT NULL, note text);
CREATE TABLE IF NOT EXISTS shardwright.adaptive (LIKE shardwright.automatic INCLUDING ALL);
CREATE TABLE IF NOT EXISTS shardwright.hot_remedy (
    plan bigint PRIMARY KEY, format integer NOT NULL, group_name text NOT NULL, fields text NOT NULL,
    key text NOT NULL, remedy text NOT NULL, undoing boolean NOT NULL);
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.traffic (
    shape bytea PRIMARY KEY, format integer NOT NULL, written timestamptz NOT NULL, text text NOT NULL,
    calls float8 NOT NULL, millis float8 NOT NULL);
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.router_load (
    router text PRIMARY KEY, format integer NOT NULL, written timestamptz NOT NULL, report text NOT NULL);
