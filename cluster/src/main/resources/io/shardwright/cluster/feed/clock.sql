-- The start of the transaction and of the statement, and the transaction's id, as one value on every node.
--
-- A router pins them in settings of the transaction where a node's own would differ. The stand-ins below give the pinned
-- value if there is one, and otherwise the node's own.

-- Anyone can change a setting, so pinned values carry a seal that is valid in one transaction.
CREATE OR REPLACE FUNCTION shardwright.seal_of_pins() RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN shardwright.signature_of(concat_ws(' ', 'seal', extract(epoch FROM now()), ARRAY[
        current_setting('shardwright.transaction_start', true), current_setting('shardwright.statement_start', true),
        current_setting('shardwright.transaction_id', true)]));
END $$;

CREATE OR REPLACE FUNCTION shardwright.pin(transaction_start text, statement_start text, id text, signature text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF signature IS DISTINCT FROM
       shardwright.signature_of(format('pin:%s/%s/%s/%s', pg_backend_pid(), transaction_start, statement_start, id)) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a Shardwright router can set the clock of a transaction';
    END IF;
    PERFORM set_config('shardwright.transaction_start', transaction_start, true),
            set_config('shardwright.statement_start', statement_start, true), set_config('shardwright.transaction_id', id, true);
    PERFORM set_config('shardwright.seal', shardwright.seal_of_pins(), true);
END $$;

CREATE OR REPLACE FUNCTION shardwright.check_pins() RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('shardwright.seal', true) IS DISTINCT FROM shardwright.seal_of_pins() THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a Shardwright router can set the clock of a transaction';
    END IF;
    RETURN true;
END $$;

-- A client could have an instant of the last minute just by starting earlier, so such a one needs no check, and scans
-- that read the clock for each row stay fast. These functions have no SET clause, so that they are inlined.
CREATE OR REPLACE FUNCTION shardwright.pinned_time(setting text, own timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN coalesce(current_setting(setting, true), '') = '' THEN own
            WHEN current_setting(setting)::timestamptz BETWEEN own - interval '1 minute' AND own OR shardwright.check_pins()
            THEN current_setting(setting)::timestamptz END;

CREATE OR REPLACE FUNCTION shardwright.now() RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN shardwright.pinned_time('shardwright.transaction_start', pg_catalog.now());

CREATE OR REPLACE FUNCTION shardwright.statement_timestamp() RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN shardwright.pinned_time('shardwright.statement_start', pg_catalog.statement_timestamp());

DO $$
DECLARE
    definition text := 'CREATE OR REPLACE FUNCTION shardwright.%I(%s) RETURNS %s LANGUAGE sql STABLE PARALLEL SAFE RETURN %s';
    name text;
    type text;
BEGIN
    FOR name, type IN VALUES ('transaction_timestamp', 'timestamptz'), ('current_timestamp', 'timestamptz'),
        ('localtimestamp', 'timestamp'), ('current_date', 'date'), ('current_time', 'timetz'), ('localtime', 'time')
    LOOP
        EXECUTE format(definition, name, '', type, 'shardwright.now()::' || type);
        IF name NOT IN ('transaction_timestamp', 'current_date') THEN
            -- A type's function of two arguments rounds to a precision.
            EXECUTE format(definition, name, 'integer', type,
                           format('pg_catalog.%I(shardwright.now()::%s, least($1, 6))', type, type));
        END IF;
    END LOOP;
    FOREACH type IN ARRAY '{timestamptz,timestamp}'::text[] LOOP
        EXECUTE format(definition, 'age', type, 'interval', format('pg_catalog.age(shardwright.now()::date::%s, $1)', type));
        EXECUTE format(definition, 'age', type || ', ' || type, 'interval', 'pg_catalog.age($1, $2)');
    END LOOP;
    EXECUTE format(definition, 'age', 'xid', 'integer', 'pg_catalog.age($1)');
END $$;

-- A transaction's id is the one that it has on the home node.
CREATE OR REPLACE FUNCTION shardwright.own_transaction_id() RETURNS xid8 LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT shardwright.is_home() THEN
        RAISE feature_not_supported USING MESSAGE = 'only the home node knows the id of this transaction',
            HINT = 'Connect through a router, and name the function or table that needs the id outside dynamic SQL.';
    END IF;
    RETURN pg_catalog.pg_current_xact_id();
END $$;

CREATE OR REPLACE FUNCTION shardwright.pg_current_xact_id() RETURNS xid8 LANGUAGE sql STABLE
RETURN CASE WHEN coalesce(current_setting('shardwright.transaction_id', true), '') = '' THEN shardwright.own_transaction_id()
            WHEN shardwright.check_pins() THEN current_setting('shardwright.transaction_id')::xid8 END;

CREATE OR REPLACE FUNCTION shardwright.txid_current() RETURNS bigint LANGUAGE sql STABLE
RETURN shardwright.pg_current_xact_id()::text::bigint;

-- A plan sends its nodes other text than the client's, so the router pins the client's, with its signature.
CREATE OR REPLACE FUNCTION shardwright.current_query() RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pinned text := current_setting('shardwright.query', true);
BEGIN
    IF pinned <> '' AND current_setting('shardwright.query_signature', true)
            = shardwright.signature_of(format('query:%s/%s', pg_backend_pid(), pinned)) THEN
        RETURN pinned;
    END IF;
    RETURN pg_catalog.current_query();
END $$;

-- The extension moddatetime is compiled, so this trigger follows it, and corrects the column that it has just set.
CREATE OR REPLACE FUNCTION shardwright.restamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.jsonb_object_field(pg_catalog.to_jsonb(NEW), TG_ARGV[0])
       OPERATOR(pg_catalog.=) ANY (ARRAY[pg_catalog.to_jsonb(pg_catalog.now()), pg_catalog.to_jsonb(LOCALTIMESTAMP)]) THEN
        NEW := (SELECT pg_catalog.jsonb_populate_record(NEW, pg_catalog.jsonb_build_object(TG_ARGV[0], shardwright.now())));
    END IF;
    RETURN NEW;
END $$;

REVOKE ALL ON FUNCTION shardwright.seal_of_pins FROM PUBLIC;
