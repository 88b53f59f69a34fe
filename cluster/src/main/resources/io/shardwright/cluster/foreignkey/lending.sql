-- PostgreSQL validates a foreign key against the parents that its own node has. So for the length of such DDL a node
-- borrows the others: they are inserted and deleted silently, and no other transaction sees them. See ParentLending.

-- Whether the client's role could alter one of a key's tables. No other may have them read or locked.
CREATE OR REPLACE FUNCTION shardwright.may_alter(key shardwright.known_key) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT bool_or(pg_has_role(coalesce(nullif(current_setting('role'), 'none'), session_user), relowner, 'USAGE'))
    FROM pg_class WHERE oid IN (key.child, key.parent)
$$;

-- The terms that children have and this node's parents lack: all, or at most so many.
CREATE OR REPLACE FUNCTION shardwright.absent_parents(key shardwright.known_key, most integer) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce((shardwright.ask(ARRAY[key.parent, key.child],
        format('WITH absent AS (SELECT DISTINCT %s FROM ', shardwright.columns_sql('c', ARRAY(SELECT DISTINCT unnest(key.child_columns)))),
        format('ON %s WHERE p.%I IS NULL AND num_nulls(%s) = 0 LIMIT %s) SELECT ARRAY[%s] FROM absent c', key.match, key.parent_columns[1],
               shardwright.columns_sql('c', key.child_columns), coalesce(most::text, 'ALL'), shardwright.collect_sql('c', key.child_columns)),
        NULL, ' RIGHT JOIN'))[1], '[]')::jsonb
$$;

-- Those of some terms that have no parent on this node. It locks none.
CREATE OR REPLACE FUNCTION shardwright.lacking_parents(key shardwright.known_key, terms jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce((shardwright.ask(ARRAY[key.parent],
        format('SELECT ARRAY[jsonb_agg(shardwright_term)::text] FROM %s WHERE NOT EXISTS (SELECT FROM ', shardwright.terms_sql(key, 'c')),
        format('WHERE %s)', key.match), ARRAY[terms::text]))[1], '[]')::jsonb
$$;

-- The request's "reference" has the names of two tables and their columns, and that of the constraint if it may be valid.
CREATE OR REPLACE FUNCTION shardwright.serve_lending(request jsonb) RETURNS jsonb
LANGUAGE plpgsql SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC' SET extra_float_digits = 3
SET bytea_output = hex SET lc_monetary = 'C' SET xmloption = content SET array_nulls = on SET row_security = off AS $$
DECLARE
    named jsonb := request->'reference';
    key shardwright.known_key := shardwright.describe_key(
        (named->>'child')::regclass, ARRAY(SELECT jsonb_array_elements_text(named->'columns')),
        (named->>'parent')::regclass, ARRAY(SELECT jsonb_array_elements_text(named->'parentColumns')));
    number oid := (named->>'number')::integer;
    terms jsonb := request->'terms';
    answer text[];
    loan record;
BEGIN
    CASE request->>'do'
    WHEN 'absent' THEN
        IF terms IS NOT NULL THEN
            RETURN jsonb_build_object('terms', shardwright.lacking_parents(key, terms));
        ELSIF NOT shardwright.may_alter(key) OR cardinality(key.types) IS DISTINCT FROM cardinality(key.child_columns) OR EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = key.child AND conname = named->>'validated' AND convalidated) THEN
            RETURN '{}';
        END IF;
        BEGIN
            RETURN jsonb_build_object('terms', shardwright.absent_parents(key, (request->>'most')::integer));
        EXCEPTION WHEN undefined_function OR datatype_mismatch OR indeterminate_collation THEN
            -- The statement will say what is wrong with its columns.
            RETURN '{}';
        END;
    WHEN 'hold' THEN
        IF shardwright.may_alter(key) THEN
            EXECUTE format('LOCK TABLE %s, %s IN SHARE ROW EXCLUSIVE MODE', key.child, key.parent);
        END IF;
    WHEN 'lend' THEN
        answer := shardwright.on_table(key.parent, format(
            $sql$SELECT ARRAY[jsonb_agg(DISTINCT ARRAY[format('%%s', ROW(%s))])::text] FROM$sql$,
            (SELECT string_agg(format('p.%I', attname), ', ' ORDER BY attnum) FROM pg_attribute
             WHERE attrelid = key.parent AND attnum > 0 AND NOT attisdropped)),
            format('p JOIN %s ON %s', shardwright.terms_sql(key, 'c'), key.match), ARRAY[terms::text]);
        RETURN jsonb_build_object('rows', answer[1]::jsonb, 'terms', shardwright.lacking_parents(key, terms));
    WHEN 'borrow' THEN
        answer := shardwright.quietly_on_table(key.parent, 'WITH borrowed AS (INSERT INTO', format(
            '(%s) OVERRIDING SYSTEM VALUE SELECT %s FROM (SELECT (r->>0)::%s AS new FROM jsonb_array_elements($1[1]::jsonb) r OFFSET 0) r
             RETURNING *) SELECT ARRAY[%s] FROM borrowed p', string_agg(name, ', '), string_agg('(r.new).' || name, ', '), key.parent,
            shardwright.collect_sql('p', key.parent_columns)), ARRAY[request->>'rows'])
        FROM shardwright.written_column WHERE relation = key.parent;
        INSERT INTO shardwright.pending_check VALUES (pg_current_xact_id(), -2, 'borrowed', number, answer[1]::jsonb);
    WHEN 'return' THEN
        FOR loan IN DELETE FROM shardwright.pending_check WHERE transaction = pg_current_xact_id() AND round = -2 AND key_id = number
                    RETURNING term AS terms LOOP
            answer := shardwright.quietly_on_table(key.parent, 'WITH gone AS (DELETE FROM', format(
                'p USING %s WHERE %s RETURNING 1) SELECT ARRAY[count(*)::text] FROM gone', shardwright.terms_sql(key, 'c'), key.match),
                ARRAY[loan.terms::text]);
            IF answer[1]::integer <> jsonb_array_length(loan.terms) THEN
                RAISE feature_not_supported USING
                    MESSAGE = format('this would change the values by which rows on other nodes refer to %s', key.parent),
                    HINT = 'Drop the foreign key, change both tables, and add it again.';
            END IF;
        END LOOP;
    END CASE;
    RETURN '{}';
END $$;

REVOKE ALL ON FUNCTION shardwright.absent_parents, shardwright.lacking_parents, shardwright.serve_lending FROM PUBLIC;
