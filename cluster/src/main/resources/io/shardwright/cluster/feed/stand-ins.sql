-- Makes the users' stored code call the stand-ins of clock.sql and sequences.sql: now() becomes shardwright.now(), and
-- CURRENT_DATE becomes shardwright.CURRENT_DATE(). The spelling is kept, so the change can be undone exactly. Routers
-- see which readings of the clock are left, and refuse to run those where they would be wrong.

-- It has a row while the cluster has one node, whose code then stays as it was written.
CREATE TABLE IF NOT EXISTS shardwright.only_node (single boolean PRIMARY KEY DEFAULT true CHECK (single));
REVOKE ALL ON shardwright.only_node FROM PUBLIC;

CREATE OR REPLACE FUNCTION shardwright.clock_keywords() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'current_timestamp|localtimestamp|current_date|current_time|localtime';

CREATE OR REPLACE FUNCTION shardwright.clock_functions() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'now|transaction_timestamp|statement_timestamp|age|txid_current|pg_current_xact_id';

CREATE OR REPLACE FUNCTION shardwright.sequence_functions() RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'nextval|currval|lastval';

-- As StandIns.original does it.
CREATE OR REPLACE FUNCTION shardwright.without_stand_ins(code text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(regexp_replace(replace(code, '/*pg_catalog*/shardwright.', 'pg_catalog.'),
    'shardwright\.(' || shardwright.clock_functions() || '|' || shardwright.sequence_functions() || ')(?=\s*\()', '\1', 'gi'),
    'shardwright\."?(' || shardwright.clock_keywords() || ')"?(?:\(\)|(?=\s*\())', '\1', 'gi');

-- Strings stay as they are, except for a function's body and the statements that EXECUTE is given.
CREATE OR REPLACE FUNCTION shardwright.with_stand_ins(code text, names text[], has_body boolean) RETURNS text
LANGUAGE plpgsql STABLE AS $function$
DECLARE
    tokens text[] := ARRAY(SELECT match[1] FROM regexp_matches(code, $$(--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|[eE]'(?:[^'\\]|\\.|'')*'$$
        || $$|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$(?:[[:alpha:]_]\w*)?\$|(?:pg_catalog\.)?[[:alpha:]_][\w$]*|\s+|.)$$, 'g') match);
    place integer := 0;
    closing integer;
    token text;
    word text;
    previous text := '';
    called boolean;
    executing boolean := false;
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
                || CASE WHEN executing OR has_body AND previous = 'as'
                        THEN shardwright.with_stand_ins(left(code, closing - 1), names, false) ELSE left(code, closing - 1) END
                || token || shardwright.with_stand_ins(substr(code, closing + length(token)), names, false);
        ELSIF executing AND token ~ '^''.*\s' THEN
            tokens[place] := '''' || replace(shardwright.with_stand_ins(
                replace(substr(token, 2, length(token) - 2), '''''', ''''), names, false), '''', '''''') || '''';
        ELSIF word = ANY (names) AND previous NOT IN ('.', 'as', 'with', 'into') THEN
            called := array_to_string(tokens[place + 1:place + 2], '') ~ '^\s*\(';
            IF called OR word ~ ('^(' || shardwright.clock_keywords() || ')$') THEN
                tokens[place] := regexp_replace(token, '^(?:(pg_catalog)\.)?',
                    CASE WHEN token ~ '\.' THEN '/*\1*/' ELSE '' END || 'shardwright.') || CASE WHEN called THEN '' ELSE '()' END;
            END IF;
        END IF;
        executing := word = 'execute' OR executing AND word NOT IN (';', 'using', 'loop');
        previous := word;
    END LOOP;
    RETURN array_to_string(tokens, '');
END $function$;

CREATE OR REPLACE VIEW shardwright.user_function AS
SELECT p.oid, p.proowner, p.proname, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) AS body
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE p.oid >= 16384 AND l.lanname IN ('sql', 'plpgsql')
  AND p.pronamespace IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname <> 'shardwright' AND nspname !~ '^pg_');

-- The tables whose defaults the routers cannot spell out, as it is code that fills them. It errs on the side of more.
CREATE OR REPLACE VIEW shardwright.filled_by_code AS
WITH writer AS MATERIALIZED (SELECT oid, lower(body) AS body FROM shardwright.user_function WHERE body ~* '\m(insert|merge|update)\M')
SELECT coalesce(tree.relid, u.relation) AS relation
FROM shardwright.user_relation u JOIN pg_catalog.pg_class c ON c.oid = u.relation
LEFT JOIN pg_catalog.pg_partition_tree(u.relation) tree ON true
WHERE u.kind <> 'S' AND EXISTS (
    SELECT FROM writer WHERE strpos(body, lower(c.relname)) > 0 AND body ~ ('\m(insert|merge|default)\M[^;]*(?<![\w$])'
            || regexp_replace(lower(c.relname), '\W', '.', 'g') || '(?![\w$])')
        OR body ~ '\mexecute\M' AND body ~ '\m(insert|merge)\s+into\s+(''|[^\s(]*%)'
           AND u.relation IN (SELECT relation FROM shardwright.member_part));

-- Printing an expression locks its table, so the stored tree is searched first.
CREATE OR REPLACE FUNCTION shardwright.may_read_clock(expression pg_node_tree) RETURNS boolean LANGUAGE sql STABLE
RETURN expression::text ~ ('SQLVALUEFUNCTION|:funcid (' || (
    SELECT string_agg(oid::text, '|') FROM pg_catalog.pg_proc WHERE proname = ANY (string_to_array(concat_ws('|',
        shardwright.clock_keywords(), shardwright.clock_functions(), shardwright.sequence_functions()), '|')::name[])) || ') ');

-- Each piece of code that may need a change, and the command that defines it anew, with %s for the code.
CREATE OR REPLACE FUNCTION shardwright.stored_code(names text)
RETURNS TABLE (owner oid, kind text, code text, command text, wanted boolean) LANGUAGE sql STABLE AS $$
    WITH relation AS (
        SELECT c.oid, c.relowner, replace(c.oid::regclass::text, '%', '%%') AS name
        FROM pg_class c WHERE c.oid IN (SELECT relation::oid FROM shardwright.user_relation)
    ), filled AS MATERIALIZED (SELECT relation::oid FROM shardwright.filled_by_code)
    SELECT proowner, 'function', pg_get_functiondef(oid), '%s', true FROM shardwright.user_function f
    WHERE (body ~* names OR pg_get_function_arguments(oid) ~* names) AND pg_has_role(proowner, 'USAGE')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = f.oid AND deptype = 'e')
    UNION ALL
    SELECT relowner, 'default', CASE attgenerated WHEN '' THEN pg_get_expr(adbin, 0) END,
           format('ALTER TABLE ONLY %s ALTER %s SET DEFAULT %%s', name, replace(quote_ident(attname), '%', '%%')), r.oid IN (TABLE filled)
    FROM relation r JOIN pg_attribute ON attrelid = r.oid JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    UNION ALL
    SELECT relowner, 'policy', pg_get_expr(expression, r.oid),
           format('ALTER POLICY %s ON %s %s (%%s)', replace(quote_ident(polname), '%', '%%'), name, clause), true
    FROM relation r JOIN pg_policy ON polrelid = r.oid, LATERAL (VALUES ('USING', polqual), ('WITH CHECK', polwithcheck)) v (clause, expression)
    WHERE shardwright.may_read_clock(expression)
    UNION ALL
    SELECT relowner, 'check', pg_get_constraintdef(k.oid),
           format('ALTER TABLE %1$s DROP CONSTRAINT %2$s, ADD CONSTRAINT %2$s %%s; COMMENT ON CONSTRAINT %2$s ON %1$s IS %3$L',
                  name, replace(quote_ident(conname), '%', '%%'), replace(obj_description(k.oid, 'pg_constraint'), '%', '%%')), true
    FROM relation r JOIN pg_constraint k ON conrelid = r.oid
    WHERE contype = 'c' AND coninhcount = 0 AND shardwright.may_read_clock(conbin)
    UNION ALL
    SELECT typowner, 'default', pg_get_expr(typdefaultbin, 0),
           format('ALTER DOMAIN %s SET DEFAULT %%s', replace(t.oid::regtype::text, '%', '%%')), true
    FROM pg_type t WHERE typtype = 'd' AND t.oid >= 16384 AND pg_has_role(typowner, 'USAGE')
      AND (typdefault ~ 'shardwright' OR t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid IN (TABLE filled)))
$$;

CREATE OR REPLACE FUNCTION shardwright.refresh_stand_ins(is_home boolean) RETURNS void
LANGUAGE plpgsql SET check_function_bodies = off SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    sharing boolean := EXISTS (SELECT FROM shardwright.member) AND NOT EXISTS (SELECT FROM shardwright.only_node);
    clock text := shardwright.clock_keywords() || '|' || shardwright.clock_functions();
    any_name text := '\m(' || clock || '|' || shardwright.sequence_functions() || ')\M';
    -- A name that the users have given to a function of their own may not mean the built-in one.
    names text[] := ARRAY(
        SELECT name FROM string_to_table(concat_ws('|', clock, CASE WHEN NOT is_home THEN shardwright.sequence_functions() END), '|') name
        WHERE sharing AND NOT EXISTS (SELECT FROM pg_proc WHERE proname = name::name AND oid >= 16384
                                                            AND pronamespace <> 'shardwright'::regnamespace));
    piece record;
BEGIN
    FOR piece IN
        SELECT owner, format(command, rewritten) AS command
        FROM (SELECT * FROM shardwright.stored_code(any_name) WHERE code ~* any_name OFFSET 0) present,
             shardwright.without_stand_ins(code) original,
             LATERAL (SELECT CASE WHEN wanted THEN shardwright.with_stand_ins(original, names, kind = 'function') ELSE original END OFFSET 0) r (rewritten)
        -- PostgreSQL prints a keyword's stand-in in quotes and in lower case.
        WHERE lower(translate(rewritten, '"', '')) <> lower(translate(code, '"', ''))
    LOOP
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
    PERFORM shardwright.refresh_companions(sharing, is_home);
END $$;

-- The triggers that stand in where no code can be changed. Triggers fire in the order of their names, so these have
-- Shardwright's at the end.
CREATE OR REPLACE FUNCTION shardwright.refresh_companions(sharing boolean, is_home boolean) RETURNS void LANGUAGE plpgsql AS $$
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
            SELECT attrelid, '', format('BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION shardwright.fill_identity(%L, %L)',
                                        attrelid::regclass, attname, objid)
            FROM shardwright.member m JOIN pg_attribute ON attrelid = m.relation AND attidentity <> ''
            JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
                          AND classid = 'pg_class'::regclass AND deptype = 'i'
            WHERE NOT is_home AND m.group_name IS NOT NULL AND m.relation IN (TABLE shardwright.filled_by_code))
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
