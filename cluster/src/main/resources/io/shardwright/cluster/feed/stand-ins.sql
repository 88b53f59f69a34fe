-- Makes the users' stored code call the stand-ins of clock.sql and sequences.sql: now() becomes shardwright.now(), and
-- CURRENT_DATE becomes shardwright.CURRENT_DATE(). The spelling is kept, so the change can be undone exactly. Routers
-- see which readings of the clock are left, and refuse to run those where they would be wrong.

-- It has a row while the cluster has one node, whose code then stays as it was written.
CREATE TABLE IF NOT EXISTS shardwright.only_node (single boolean PRIMARY KEY DEFAULT true CHECK (single));
REVOKE ALL ON shardwright.only_node FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.clock_keywords() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'current_timestamp|localtimestamp|current_date|current_time|localtime';

CREATE OR REPLACE FUNCTION shardwright.clock_functions() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'now|transaction_timestamp|statement_timestamp|age|txid_current|pg_current_xact_id|current_query|pg_notify';

CREATE OR REPLACE FUNCTION shardwright.sequence_functions() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'nextval|currval|lastval';

-- As StandIns.original does it.
CREATE OR REPLACE FUNCTION shardwright.without_stand_ins(code text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(regexp_replace(
    regexp_replace(replace(code, '/*pg_catalog*/shardwright.', 'pg_catalog.'),
        'PERFORM shardwright\.notify\(\$notify\$(.*?)\$notify\$\)', '\1', 'g'),
    'shardwright\.(' || shardwright.clock_functions() || '|' || shardwright.sequence_functions() || ')(?=\s*\()', '\1', 'gi'),
    'shardwright\."?(' || shardwright.clock_keywords() || ')"?(?:\(\)|(?=\s*\())', '\1', 'gi');

-- Strings stay as they are, except for a function's body, what EXECUTE is given, and whole statements in code that uses it.
CREATE OR REPLACE FUNCTION shardwright.with_stand_ins(code text, names text[], has_body boolean, is_dynamic boolean) RETURNS text
LANGUAGE plpgsql STABLE AS $function$
DECLARE
    tokens text[] := ARRAY(SELECT match[1] FROM regexp_matches(code, $$(--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|[eE]'(?:[^'\\]|\\.|'')*'$$
        || $$|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$(?:[[:alpha:]_]\w*)?\$|(?:pg_catalog\.)?[[:alpha:]_][\w$]*|\s+|.)$$, 'g') match);
    statement text := '^\s*(select|insert|update|delete|merge|with)\s';
    place integer := 0;
    closing integer;
    token text;
    word text;
    previous text := '';
    called boolean;
    executing boolean := false;
    procedural boolean := false;
BEGIN
    WHILE place < cardinality(tokens) LOOP
        place := place + 1;
        token := tokens[place];
        CONTINUE WHEN token ~ '^(\s|--|/\*)';
        word := lower(regexp_replace(token, '^pg_catalog\.', ''));
        IF token ~ '^\$.*\$$' THEN
            -- A tag may lie within what was taken for a string or a comment, so the rest is read afresh.
            code := array_to_string(tokens[place + 1:], '');
            closing := strpos(code, token);
            EXIT WHEN closing = 0;
            RETURN array_to_string(tokens[:place], '')
                || CASE WHEN executing OR has_body AND previous = 'as' OR is_dynamic AND left(code, closing - 1) ~* statement
                        THEN shardwright.with_stand_ins(left(code, closing - 1), names, false, is_dynamic AND has_body)
                        ELSE left(code, closing - 1) END
                || token || shardwright.with_stand_ins(substr(code, closing + length(token)), names, false, is_dynamic);
        ELSIF token ~ '^''.*\s' AND (executing OR is_dynamic AND substr(token, 2) ~* statement) THEN
            tokens[place] := '''' || replace(shardwright.with_stand_ins(
                replace(substr(token, 2, length(token) - 2), '''''', ''''), names, false, false), '''', '''''') || '''';
        ELSIF word = 'notify' AND word = ANY (names) AND procedural AND previous IN (';', 'begin', 'then', 'else', 'loop') THEN
            closing := array_position(tokens, ';', place) - 1;
            IF array_to_string(tokens[place + 1:closing], '') ~ $re$^\s+("([^"]|"")*"|[\w$]+)\s*(,\s*'([^']|'')*')?\s*$$re$
                AND lower(tokens[place + 2]) <> 'end' THEN
                tokens[place] := 'PERFORM shardwright.notify($notify$' || token;
                tokens[closing] := tokens[closing] || '$notify$)';
            END IF;
        ELSIF word = ANY (names) AND word <> 'notify' AND previous NOT IN ('.', 'as', 'with', 'into') THEN
            called := array_to_string(tokens[place + 1:place + 2], '') ~ '^\s*\(';
            IF called OR word ~ ('^(' || shardwright.clock_keywords() || ')$') THEN
                tokens[place] := regexp_replace(token, '^(?:(pg_catalog)\.)?',
                    CASE WHEN token ~ '\.' THEN '/*\1*/' ELSE '' END || 'shardwright.') || CASE WHEN called THEN '' ELSE '()' END;
            END IF;
        END IF;
        executing := word = 'execute' OR executing AND word NOT IN (';', 'using', 'loop');
        procedural := procedural OR word = 'begin';
        previous := word;
    END LOOP;
    RETURN array_to_string(tokens, '');
END $function$;

CREATE OR REPLACE VIEW shardwright.user_function AS
SELECT oid, proowner, coalesce(pg_get_function_sqlbody(oid), prosrc) AS body
FROM (SELECT oid, proowner, prosrc FROM pg_catalog.pg_proc p
      WHERE oid >= 16384 AND prolang IN (SELECT oid FROM pg_catalog.pg_language WHERE lanname IN ('sql', 'plpgsql'))
        AND pronamespace IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname <> 'shardwright' AND nspname !~ '^pg_')
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
      OFFSET 0) own;

-- The tables whose defaults the routers cannot spell out, as it is code that fills them. It errs on the side of more.
CREATE OR REPLACE FUNCTION shardwright.filled_by_code() RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    statements text := lower((SELECT string_agg(match[1], ';') FROM shardwright.user_function,
                                  regexp_matches(body, '\m((?:insert|merge|update)\M[^;]*)', 'gi') match
                              WHERE match[1] ~* '\m(into|default)\M'));
BEGIN
    IF statements IS NULL THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        WITH word AS (SELECT DISTINCT word FROM regexp_split_to_table(statements, '[^\w$]+') word)
        SELECT coalesce(tree.relid, c.oid) FROM pg_class c LEFT JOIN pg_partition_tree(c.oid) tree ON true
        WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p')
          AND CASE WHEN c.relname ~ '[^\w$]' THEN strpos(statements, lower(replace(c.relname, '"', '""')) COLLATE "default") > 0
                   ELSE lower(c.relname COLLATE "default") IN (TABLE word) END
        UNION
        -- Dynamic SQL that computes a table's name may mean any.
        SELECT relation::oid FROM shardwright.member_part WHERE (SELECT statements ~ '\m(insert|merge)\s+into\s+(''|[^\s(]*%)'));
END $$;

-- Each piece of code that may need a change, and the command that defines it anew, with %s for the code.
CREATE OR REPLACE FUNCTION shardwright.stored_code(names text, filled oid[])
RETURNS TABLE (owner oid, kind text, code text, command text, wanted boolean) LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Printing an expression locks its table, so the stored tree is searched first.
    calls text := (SELECT 'SQLVALUEFUNCTION|:funcid (' || string_agg(oid::text, '|') || ') ' FROM pg_proc
                   WHERE proname = ANY (string_to_array(names, '|')::name[]));
BEGIN
    RETURN QUERY
    WITH relation AS (
        SELECT c.oid, c.relowner, replace(c.oid::regclass::text, '%', '%%') AS name
        FROM pg_class c WHERE c.oid IN (SELECT relation::oid FROM shardwright.user_relation)
    )
    SELECT proowner, 'function', pg_get_functiondef(oid), '%s', true FROM shardwright.user_function
    WHERE pg_has_role(proowner, 'USAGE')
    UNION ALL
    SELECT relowner, 'default', pg_get_expr(adbin, 0),
           format('ALTER TABLE ONLY %s ALTER %s SET DEFAULT %%s', name, replace(quote_ident(attname), '%', '%%')), r.oid = ANY (filled)
    FROM relation r JOIN pg_attribute ON attrelid = r.oid JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attgenerated = '' AND adbin::text ~ calls
    UNION ALL
    SELECT relowner, 'policy', pg_get_expr(expression, r.oid),
           format('ALTER POLICY %s ON %s %s (%%s)', replace(quote_ident(polname), '%', '%%'), name, clause), true
    FROM relation r JOIN pg_policy ON polrelid = r.oid, LATERAL (VALUES ('USING', polqual), ('WITH CHECK', polwithcheck)) v (clause, expression)
    WHERE expression::text ~ calls
    UNION ALL
    -- The routers then need not take the view apart, which a client may lack the privileges for.
    SELECT relowner, 'view', rtrim(pg_get_viewdef(c.oid), ';'),
           format('CREATE OR REPLACE VIEW %s %s AS %%s', replace(c.oid::regclass::text, '%', '%%'),
                  'WITH (' || array_to_string(reloptions, ', ') || ')'), true
    FROM pg_class c JOIN pg_rewrite ON ev_class = c.oid AND ev_type = '1'
    WHERE c.oid >= 16384 AND relkind = 'v' AND relpersistence <> 't' AND relnamespace <> 'shardwright'::regnamespace
      AND pg_has_role(relowner, 'USAGE') AND ev_action::text ~ calls
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    UNION ALL
    SELECT relowner, 'check', pg_get_constraintdef(k.oid),
           format('ALTER TABLE %1$s DROP CONSTRAINT %2$s, ADD CONSTRAINT %2$s %%s; COMMENT ON CONSTRAINT %2$s ON %1$s IS %3$L',
                  name, replace(quote_ident(conname), '%', '%%'), replace(obj_description(k.oid, 'pg_constraint'), '%', '%%')), true
    FROM relation r JOIN pg_constraint k ON conrelid = r.oid
    WHERE contype = 'c' AND coninhcount = 0 AND conbin::text ~ calls
    UNION ALL
    SELECT typowner, 'default', pg_get_expr(typdefaultbin, 0),
           format('ALTER DOMAIN %s SET DEFAULT %%s', replace(t.oid::regtype::text, '%', '%%')), true
    FROM pg_type t WHERE typtype = 'd' AND t.oid >= 16384 AND pg_has_role(typowner, 'USAGE')
      AND (typdefault ~ 'shardwright' OR t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = ANY (filled)));
END $$;

-- Digests of the code that needs no change, so that DDL does not read it all again.
CREATE UNLOGGED TABLE IF NOT EXISTS shardwright.settled_code (digest uuid NOT NULL);
REVOKE ALL ON shardwright.settled_code FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.refresh_stand_ins(is_home boolean) RETURNS void
LANGUAGE plpgsql SET check_function_bodies = off SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    sharing boolean := EXISTS (SELECT FROM shardwright.member) AND NOT EXISTS (SELECT FROM shardwright.only_node);
    clock text := shardwright.clock_keywords() || '|' || shardwright.clock_functions() || '|notify';
    all_names text := clock || '|' || shardwright.sequence_functions();
    filled oid[] := shardwright.filled_by_code();
    -- A name that the users have given to a function of their own may not mean the built-in one.
    names text[] := ARRAY(
        SELECT name FROM string_to_table(concat_ws('|', clock, CASE WHEN NOT is_home THEN shardwright.sequence_functions() END), '|') name
        WHERE sharing AND NOT EXISTS (SELECT FROM pg_proc WHERE proname = name::name AND name <> 'notify' AND oid >= 16384
                                                            AND pronamespace <> 'shardwright'::regnamespace));
    piece record;
    rewritten text;
    settled uuid[] := '{}';
BEGIN
    FOR piece IN
        SELECT *, digest IN (TABLE shardwright.settled_code) AS is_settled
        FROM shardwright.stored_code(all_names, filled), LATERAL (SELECT md5(concat(names, wanted, code))::uuid) d (digest)
        WHERE code ~* ('\m(' || all_names || ')\M') AND (wanted OR code ~ 'shardwright')
    LOOP
        rewritten := CASE WHEN piece.is_settled THEN piece.code
                          WHEN piece.wanted THEN shardwright.with_stand_ins(shardwright.without_stand_ins(piece.code), names,
                              piece.kind = 'function', piece.code ~* '\mexecute\M')
                          ELSE shardwright.without_stand_ins(piece.code) END;
        -- PostgreSQL prints a keyword's stand-in in quotes and in lower case.
        IF piece.is_settled OR lower(replace(rewritten, '"', '')) = lower(replace(piece.code, '"', '')) THEN
            settled := settled || piece.digest;
            CONTINUE;
        END IF;
        piece.command := format(piece.command, rewritten);
        BEGIN
            -- Defining code can run some, as a check does for the rows that exist.
            IF session_user = current_user AND NOT shardwright.serves_client() THEN
                PERFORM shardwright.alter_as(piece.owner, piece.command);
            ELSE
                PERFORM shardwright.call_runner(piece.owner, piece.command || E'\n; SELECT NULL', NULL, NULL, false, 'pg_catalog, pg_temp');
            END IF;
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR integrity_constraint_violation OR data_exception
                    OR raise_exception OR object_in_use THEN
            RAISE LOG 'Shardwright leaves this code as it is: %', SQLERRM;
        END;
    END LOOP;
    DELETE FROM shardwright.settled_code WHERE digest <> ALL (settled);
    INSERT INTO shardwright.settled_code SELECT unnest(settled) EXCEPT TABLE shardwright.settled_code;
    PERFORM shardwright.refresh_companions(sharing, CASE WHEN NOT is_home THEN filled END);
END $$;

-- The triggers that stand in where no code can be changed. Triggers fire in the order of their names, so these have
-- Shardwright's at the end.
CREATE OR REPLACE FUNCTION shardwright.refresh_companions(sharing boolean, borrowing oid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    FOR command IN
        WITH companion (relation, prefix, definition) AS (
            SELECT tgrelid, left(tgname, 40), format($t$BEFORE UPDATE ON %s FOR EACH ROW
                WHEN (current_setting('shardwright.transaction_start', true) <> '') EXECUTE FUNCTION shardwright.restamp(%L)$t$,
                tgrelid::regclass, convert_from(rtrim(tgargs, '\x00'::bytea), getdatabaseencoding()))
            FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
            WHERE p.prosrc = 'moddatetime' AND tgparentid = 0 AND tgnargs = 1
              AND tgrelid IN (SELECT relation::oid FROM shardwright.user_relation)
            UNION ALL
            SELECT attrelid, '', format('BEFORE INSERT OR UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION shardwright.fill_identity(%L, %L)',
                                        attrelid::regclass, attname, objid)
            FROM shardwright.user_relation u JOIN pg_attribute ON attrelid = u.relation AND attidentity <> ''
            JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
                          AND classid = 'pg_class'::regclass AND deptype = 'i'
            WHERE attrelid = ANY (borrowing) AND coalesce(pg_partition_root(attrelid), attrelid) = attrelid
                AND attrelid NOT IN (SELECT relation::oid FROM shardwright.member WHERE group_name IS NULL))
        SELECT CASE WHEN wanted.name IS NULL THEN format('DROP TRIGGER %I ON %s', present.name, present.relation::regclass)
                    ELSE format('SELECT shardwright.create_trigger(%L, %L)', wanted.relation::regclass,
                                format('CREATE TRIGGER %I %s', wanted.name, definition)) END
        FROM (SELECT DISTINCT relation, format('%s %s shardwright', prefix, left(md5(definition), 8)) AS name, definition
              FROM companion WHERE sharing) wanted
        FULL JOIN (SELECT tgrelid AS relation, tgname::text AS name FROM pg_trigger
                   WHERE tgfoid IN ('shardwright.restamp'::regproc, 'shardwright.fill_identity'::regproc) AND tgparentid = 0) present
            ON present.relation = wanted.relation AND present.name = wanted.name COLLATE "C"
        WHERE wanted.name IS NULL OR present.name IS NULL
        ORDER BY wanted.name IS NOT NULL
    LOOP
        EXECUTE command;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shardwright.set_only_node(is_only boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM shardwright.only_node;
    INSERT INTO shardwright.only_node SELECT WHERE is_only;
    PERFORM shardwright.refresh_rules();
END $$;

-- The default privileges of the router's role may not let the clients' code call these.
DO $$
BEGIN
    EXECUTE (SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', string_agg(oid::regprocedure::text, ', ')) FROM pg_proc
             WHERE pronamespace = 'shardwright'::regnamespace AND proname::text ~ ('^(' || concat_ws('|',
                 shardwright.clock_keywords(), shardwright.clock_functions(), shardwright.sequence_functions(),
                 'pin|check_pins|pinned_time|own_transaction_id|restamp|is_home|is_local|ticket_for|draw|draw_run|draw_by_ticket',
                 'next_identity|ask_home|borrow|last_borrowed|placeholder|exchange_placeholder|fill_identity') || ')$'));
END $$;
REVOKE ALL ON FUNCTION shardwright.refresh_stand_ins, shardwright.refresh_companions, shardwright.set_only_node FROM PUBLIC;
