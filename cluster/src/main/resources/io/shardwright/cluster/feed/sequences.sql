-- Only the home node's sequences give values. Code on another node borrows them from there while its statement runs:
--
-- 1. The node locks a random key, sends the router a notice with that key and what it wants, and waits.
-- 2. The router calls draw() and flush_sequence() on the home node, and deliver() on a connection of its own to the node that asked.
-- 3. The answer is that connection's application_name, which no snapshot hides. It stays until the key is unlocked.

-- As ChangeFeed.sign computes it.
CREATE OR REPLACE FUNCTION shardwright.signature_of(message text) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT encode(sha256(convert_to(secret || encode(sha256(convert_to(secret || message, 'UTF8')), 'hex'), 'UTF8')), 'hex')
            FROM shardwright.feed_setting);
END $$;

-- Anyone can raise a notice, so a request carries proof that the role which ran the code may use the sequence. A view
-- can check that role's privileges and yet read the secret. An identity takes only the right to fill its table.
CREATE OR REPLACE VIEW shardwright.sequence_ticket WITH (security_barrier) AS
SELECT c.oid::regclass AS sequence, encode(sha256(convert_to(secret || encode(sha256(convert_to(
           secret || 'sequence:' || octet_length(convert_to(n.nspname, 'UTF8')) || '/' || n.nspname || '/' || c.relname, 'UTF8')), 'hex'), 'UTF8')), 'hex') AS ticket
FROM shardwright.feed_setting, pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE CASE WHEN c.relkind = 'S' THEN has_sequence_privilege(c.oid, 'USAGE, UPDATE') OR EXISTS (
    SELECT FROM pg_catalog.pg_depend d LEFT JOIN pg_catalog.pg_partition_tree(d.refobjid) part ON true
    WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'i'
      AND has_any_column_privilege(coalesce(part.relid, d.refobjid), 'INSERT')) END;
GRANT SELECT ON shardwright.sequence_ticket TO PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.ticket_for(wanted regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ticket FROM shardwright.sequence_ticket WHERE sequence::oid = wanted::oid
$$;

CREATE OR REPLACE FUNCTION shardwright.is_home() RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT node_number = 0 FROM shardwright.feed_setting
$$;

-- On the home node.

-- The first of up to so many consecutive values, and their number. For none, the session's currval.
CREATE OR REPLACE FUNCTION shardwright.draw_run(sequence regclass, wanted integer) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first bigint := CASE WHEN wanted = 0 THEN currval(sequence) ELSE nextval(sequence) END;
    step numeric;
    drawn integer := 1;
BEGIN
    IF wanted > 1 THEN
        SELECT seqincrement, least(wanted, 1 + div(CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END::numeric - first, seqincrement))
        INTO step, wanted FROM pg_sequence WHERE seqrelid = sequence;
        WHILE drawn < wanted AND nextval(sequence) = first + drawn * step LOOP
            drawn := drawn + 1;
        END LOOP;
    END IF;
    RETURN ARRAY[first, drawn];
END $$;

CREATE OR REPLACE FUNCTION shardwright.draw_by_ticket(sequence regclass, wanted integer, ticket text) RETURNS bigint[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (ticket = shardwright.ticket_for(sequence)) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for sequence %s', sequence);
    END IF;
    RETURN shardwright.draw_run(sequence, wanted);
END $$;

-- What an identity column's default does, which needs no privilege on the sequence.
CREATE OR REPLACE FUNCTION shardwright.next_identity(sequence regclass) RETURNS bigint LANGUAGE sql
RETURN CASE WHEN has_sequence_privilege(sequence, 'USAGE, UPDATE') THEN nextval(sequence)
            ELSE (shardwright.draw_by_ticket(sequence, 1, shardwright.ticket_for(sequence)))[1] END;

-- The answer to a request: a run of values, or a SQLSTATE. Without a sequence, the session's lastval.
CREATE OR REPLACE FUNCTION shardwright.draw(schema name, name name, wanted integer, ticket text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                          WHERE n.nspname = draw.schema AND c.relname = draw.name);
    run bigint[];
BEGIN
    IF name <> '' AND sequence IS NULL THEN
        RAISE feature_not_supported;
    END IF;
    run := CASE WHEN sequence IS NULL THEN ARRAY[lastval(), 1]
                WHEN has_sequence_privilege(sequence, 'USAGE, UPDATE') THEN shardwright.draw_run(sequence, wanted)
                ELSE shardwright.draw_by_ticket(sequence, wanted, ticket) END;
    -- A handover locks the sequence, so one that came before the draw is visible by now.
    RETURN CASE WHEN shardwright.is_home() THEN run::text ELSE '40001' END;
EXCEPTION WHEN OTHERS THEN
    -- The code that asked may catch the error, and its transaction must then be able to go on here.
    RETURN CASE WHEN shardwright.is_home() THEN SQLSTATE ELSE '40001' END;
END $$;

-- PostgreSQL logs a sequence some values ahead, and leaves the flush to the commit of the row that holds a value. That
-- commit is on another node, so a crash here could give the value again. This table says how far each sequence is known
-- to be logged on disk, and on a synchronous standby.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.flushed_sequence (sequence oid PRIMARY KEY, logged_to numeric NOT NULL);
CREATE SEQUENCE IF NOT EXISTS shardwright.flush_request;
REVOKE ALL ON shardwright.flushed_sequence, shardwright.flush_request FROM PUBLIC;

-- Once the transaction that calls this has committed, the values drawn so far survive a crash. Most calls write nothing.
CREATE OR REPLACE FUNCTION shardwright.flush_sequence(name text) RETURNS void LANGUAGE plpgsql SET lock_timeout = '5ms' AS $$
DECLARE
    target regclass;
    reached numeric;
BEGIN
    BEGIN
        target := name;
        EXECUTE format('SELECT last_value + log_cnt * $1::numeric FROM %s', target) INTO reached
        USING (SELECT seqincrement FROM pg_sequence WHERE seqrelid = target);
        IF EXISTS (SELECT FROM shardwright.flushed_sequence WHERE sequence = target AND logged_to = reached) THEN
            RETURN;
        END IF;
        INSERT INTO shardwright.flushed_sequence VALUES (target, reached) ON CONFLICT (sequence) DO UPDATE SET logged_to = reached;
    EXCEPTION WHEN lock_not_available OR syntax_error_or_access_rule_violation OR invalid_schema_name THEN
        -- The client's own transaction may have made or locked the sequence.
    END;
    PERFORM setval('shardwright.flush_request', 1), set_config('synchronous_commit', 'on', true);
END $$;

-- On the other nodes.

-- Whether this is a router's connection for a client, which introduce() has marked.
CREATE OR REPLACE FUNCTION shardwright.serves_client() RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND classid = 1398231639 AND pid = pg_backend_pid())
$$;

CREATE OR REPLACE FUNCTION shardwright.deliver(key integer, answer text) RETURNS void
LANGUAGE sql SET lock_timeout = '5s' AS $$
    SELECT pg_catalog.set_config('application_name', pg_catalog.format('shardwright %s %s', key, answer), true);
    SELECT pg_catalog.pg_advisory_xact_lock_shared(1398231650, key)
$$;

CREATE OR REPLACE FUNCTION shardwright.ask_home(sequence regclass, wanted integer, ticket text) RETURNS bigint[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET client_min_messages = notice AS $$
DECLARE
    key integer := ('x' || left(gen_random_uuid()::text, 8))::bit(32)::integer;
    label text := format('shardwright %s ', key);
    named record;
    answer text;
    polls bigint := 0;
BEGIN
    SELECT coalesce(min(nspname::text), '') AS schema, coalesce(min(relname::text), '') AS name INTO named
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = sequence;
    BEGIN
        PERFORM pg_advisory_xact_lock(1398231650, key);
        RAISE NOTICE USING ERRCODE = '01SW5', MESSAGE = key, DETAIL = wanted, HINT = coalesce(ticket, ''),
            SCHEMA = named.schema, TABLE = named.name;
        WHILE answer IS NULL LOOP
            polls := polls + 1;
            PERFORM pg_sleep(least(0.001 * (1 + polls / 50), 0.02)), pg_stat_clear_snapshot();
            SELECT substr(application_name, length(label) + 1) INTO answer FROM pg_stat_get_activity(NULL)
            WHERE starts_with(application_name, label) AND pg_get_userbyid(usesysid) = current_user;
            IF answer IS NULL AND polls % 200 = 0 THEN
                -- A router may be busy with another node for long. If it has died, this notice ends the session.
                RAISE NOTICE USING ERRCODE = '01SW5', MESSAGE = '';
                answer := CASE WHEN NOT shardwright.serves_client() THEN 'alone' END;
            END IF;
        END LOOP;
        RAISE SQLSTATE 'SW000';
    EXCEPTION WHEN SQLSTATE 'SW000' THEN
        -- Leaving the block in this way has released the lock.
    END;
    IF starts_with(answer, '{') THEN
        RETURN answer;
    ELSIF answer = 'alone' THEN
        RAISE feature_not_supported USING MESSAGE = 'only the home node has the values of sequences', HINT = 'Connect through a router.';
    ELSIF answer IN ('0A000', '55P03') THEN
        RAISE feature_not_supported USING
            MESSAGE = format('code on this node needs %s while the transaction is busy on the home node', coalesce('sequence ' || sequence, 'lastval')),
            HINT = 'Commit any change to the sequence first, or keep the statement to one shard key.';
    END IF;
    RAISE USING ERRCODE = answer, MESSAGE = format(CASE answer
        WHEN '2200H' THEN 'nextval: reached the limit of sequence "%s"'
        WHEN '42501' THEN 'permission denied for sequence %s'
        WHEN '55000' THEN CASE named.name WHEN '' THEN 'lastval' ELSE 'currval of sequence "%s"' END || ' is not yet defined in this session'
        ELSE 'the home node could not give a value of sequence "%s"' END, named.name);
END $$;

-- What the running statement has borrowed is a setting. The currval of this sequence is a hash of that setting, so one
-- that a client has changed, or that a rollback has taken back to values already used, counts as empty.
CREATE UNLOGGED SEQUENCE IF NOT EXISTS shardwright.loans_hash MINVALUE 0;
REVOKE ALL ON SEQUENCE shardwright.loans_hash FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.hash_of_loans(loans text) RETURNS bigint LANGUAGE sql STABLE
RETURN ('x' || left(md5(loans || extract(epoch FROM statement_timestamp())::text), 15))::bit(60)::bigint;

CREATE OR REPLACE FUNCTION shardwright.loans() RETURNS jsonb LANGUAGE sql
RETURN CASE WHEN coalesce(current_setting('shardwright.loans', true), '') = '' THEN '{}'
            WHEN shardwright.hash_of_loans(current_setting('shardwright.loans')) = currval('shardwright.loans_hash')
            THEN current_setting('shardwright.loans')::jsonb ELSE '{}' END;

-- The next value. If none is left and there is no ticket with which to ask for more, null. A statement gets its first
-- values one by one, which leaves no gap, and then in runs of a quarter of what it has used.
CREATE OR REPLACE FUNCTION shardwright.borrow(sequence regclass, ticket text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    loans jsonb := shardwright.loans();
    loan jsonb := loans -> sequence::oid::text;
    used bigint := coalesce((loan -> 'used')::bigint, 0);
    remaining bigint := coalesce((loan -> 'remaining')::bigint, 0);
    step bigint := loan -> 'step';
    value bigint;
    run bigint[];
    stored text;
BEGIN
    IF remaining > 0 THEN
        value := (loan -> 'value')::bigint + step;
    ELSIF ticket IS NULL THEN
        RETURN NULL;
    ELSE
        run := shardwright.ask_home(sequence, CASE WHEN used < 64 THEN 1 ELSE least(used / 4, 10000) END::integer, ticket);
        SELECT run[1], run[2], seqincrement INTO value, remaining, step FROM pg_sequence WHERE seqrelid = sequence;
    END IF;
    stored := set_config('shardwright.loans', (loans || jsonb_build_object('last', value, sequence::oid::text,
        jsonb_build_object('value', value, 'step', step, 'remaining', remaining - 1, 'used', used + 1)))::text, true);
    step := setval('shardwright.loans_hash', shardwright.hash_of_loans(stored));
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION shardwright.last_borrowed(sequence regclass) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN sequence IS NULL THEN loans -> 'last' ELSE loans -> sequence::oid::text -> 'value' END::bigint
    FROM shardwright.loans() loans
$$;

-- Whether the built-in function is the one to call: it gives the right value, or the right error.
CREATE OR REPLACE FUNCTION shardwright.is_local(sequence regclass, privileges text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardwright.is_home() OR NOT EXISTS (
        SELECT FROM pg_class WHERE oid = sequence
            AND CASE WHEN relkind = 'S' AND relpersistence <> 't' THEN has_sequence_privilege(oid, privileges) END);
END $$;

CREATE OR REPLACE FUNCTION shardwright.nextval(sequence regclass) RETURNS bigint LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN coalesce(shardwright.borrow(sequence, NULL),
                    CASE WHEN shardwright.is_local(sequence, 'USAGE, UPDATE') THEN pg_catalog.nextval(sequence)
                         ELSE shardwright.borrow(sequence, shardwright.ticket_for(sequence)) END);
END $$;

CREATE OR REPLACE FUNCTION shardwright.currval(sequence regclass) RETURNS bigint LANGUAGE sql STRICT
RETURN CASE WHEN shardwright.is_local(sequence, 'USAGE, SELECT') THEN pg_catalog.currval(sequence)
            ELSE coalesce(shardwright.last_borrowed(sequence), (shardwright.ask_home(sequence, 0, shardwright.ticket_for(sequence)))[1]) END;

CREATE OR REPLACE FUNCTION shardwright.lastval() RETURNS bigint LANGUAGE sql
RETURN CASE WHEN shardwright.is_home() THEN pg_catalog.lastval()
            ELSE coalesce(shardwright.last_borrowed(NULL), (shardwright.ask_home(NULL, 0, NULL))[1]) END;

-- An identity column's default cannot be replaced. So its sequence rests a little short of its limit, what it gives is a
-- placeholder, and a trigger exchanges that for a borrowed value and sets the sequence back.
CREATE OR REPLACE FUNCTION shardwright.resting_place(s pg_catalog.pg_sequence) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE s.seqmin END
       - s.seqincrement * least(s.seqcache * 1000.0, div(s.seqmax::numeric - s.seqmin, abs(s.seqincrement::numeric)));

-- The placeholder that this session has drawn and not yet exchanged, if any.
CREATE OR REPLACE FUNCTION shardwright.placeholder(sequence regclass) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT nullif(currval(sequence), shardwright.resting_place(s)) FROM pg_sequence s, shardwright.feed_setting
            WHERE seqrelid = sequence AND node_number <> 0);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION shardwright.exchange_placeholder(sequence regclass) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM setval(sequence, shardwright.resting_place(s)) FROM pg_sequence s
    WHERE seqrelid = sequence AND shardwright.placeholder(sequence) IS NOT NULL;
    RETURN CASE WHEN FOUND THEN shardwright.nextval(sequence) END;
END $$;

-- Its arguments are the column and the OID of its sequence.
CREATE OR REPLACE FUNCTION shardwright.fill_identity() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    placeholder bigint := shardwright.placeholder(TG_ARGV[1]::oid);
BEGIN
    IF placeholder IS NOT NULL AND placeholder = (to_jsonb(NEW) ->> TG_ARGV[0])::bigint THEN
        -- A subquery keeps no description of the row type, which the transaction may go on to change.
        NEW := (SELECT jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], shardwright.exchange_placeholder(TG_ARGV[1]::oid))));
    END IF;
    RETURN NEW;
END $$;

-- Uses up all other sequences, so that code which calls no stand-in fails rather than repeats a value.
CREATE OR REPLACE FUNCTION shardwright.retire_sequences() RETURNS void LANGUAGE sql AS $$
    SELECT setval(seqrelid, place)
    FROM (SELECT seqrelid, CASE WHEN seqrelid::text IN (SELECT split_part(encode(tgargs, 'escape'), '\000', 2) FROM pg_trigger
                                                        WHERE tgfoid = 'shardwright.fill_identity'::regproc)
                                THEN shardwright.resting_place(s) WHEN seqincrement > 0 THEN seqmax ELSE seqmin END AS place
          FROM pg_sequence s WHERE seqrelid IN (SELECT relation::oid FROM shardwright.user_relation) OFFSET 0) own
    WHERE pg_sequence_last_value(seqrelid) IS DISTINCT FROM place
$$;

REVOKE ALL ON FUNCTION shardwright.signature_of, shardwright.flush_sequence, shardwright.deliver,
    shardwright.retire_sequences FROM PUBLIC;
