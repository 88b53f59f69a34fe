-- PostgreSQL computes a stored generated column whenever it stores a row, and takes no value for it. So if a function
-- behind the column has been replaced, a row cannot be stored elsewhere as it is.

-- is_stale is a condition on a row whose columns have their bare names. An UPDATE computes a column anew only if it
-- assigns to one of the column's inputs; assigning DEFAULT to the column itself does nothing.
CREATE OR REPLACE VIEW shardwright.generated_column AS
SELECT attrelid::regclass AS relation, attnum AS position, quote_ident(attname) AS name, inputs,
       format('ROW(%I)::text <> ROW((%s)::%s)::text COLLATE "C"', attname, pg_get_expr(adbin, adrelid),
              format_type(atttypid, atttypmod)) AS is_stale,
       format('To keep the values, put the former function back, or run: ALTER TABLE %s ALTER %I DROP EXPRESSION;', root, attname)
       || coalesce((SELECT format(' to have them computed anew, run: UPDATE %1$s SET %2$I = %2$I;', root, i.attname)
                    FROM pg_catalog.pg_attribute i WHERE i.attrelid = a.attrelid AND i.attnum = ANY (inputs) AND i.attidentity <> 'a'
                    ORDER BY i.attnum DESC LIMIT 1), '') AS remedy
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
     LATERAL (SELECT coalesce(pg_partition_root(attrelid), attrelid::regclass),
                     ARRAY(SELECT DISTINCT input[1]::smallint FROM regexp_matches(adbin::text, ':varattno (\d+)', 'g') input)
     ) facts (root, inputs)
-- A column computed from tableoid holds a physical identifier.
WHERE attgenerated = 's' AND adbin::text !~ ':varattno -';

CREATE OR REPLACE FUNCTION shardwright.refuse_new_value(relation text, name text, remedy text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RAISE feature_not_supported USING
        MESSAGE = format('column %s of %s would change on its way to another node, as its expression no longer gives the stored value',
                         name, relation),
        HINT = remedy;
END $$;
GRANT EXECUTE ON FUNCTION shardwright.refuse_new_value TO PUBLIC;

-- A condition on a row with bare column names. It is true if storing the row keeps its values, and otherwise fails.
-- It leaves out a column that some partition computes in its own way.
CREATE OR REPLACE FUNCTION shardwright.keeps_values_sql(target regclass) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce('CASE ' || string_agg(
                       format('WHEN %s THEN shardwright.refuse_new_value(%L, %L, %L)', is_stale, relation, name, remedy),
                       ' ' ORDER BY position) || ' ELSE true END', 'true')
            FROM shardwright.generated_column g
            WHERE relation::oid = target::oid AND NOT EXISTS (
                SELECT FROM pg_partition_tree(target) JOIN shardwright.generated_column own ON own.relation::oid = relid::oid
                WHERE own.name = g.name AND own.is_stale <> g.is_stale));
END $$;

-- The WITH queries by which the change feed updates a copy's rows t from the changes c in located<n>. They end in
-- updated<n>, which has a row for each. Where the home node has kept a stale value, the copy must not assign to that
-- column's inputs. So there is one UPDATE for each set of such columns, among the first four that call a user's code.
CREATE OR REPLACE FUNCTION shardwright.updates_sql(target oid, n integer, key_match text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH generated AS (SELECT * FROM shardwright.generated_column WHERE relation::oid = target),
        fickle AS (
            SELECT name, inputs, 1 << (row_number() OVER (ORDER BY position) - 1)::integer AS bit,
                   (SELECT format('(ROW(%s)::text = ROW(%s)::text AND (SELECT %s FROM (SELECT (c.new).*) given))',
                                  string_agg(format('(c.old).%I', attname), ', '),
                                  string_agg(format('(c.new).%I', attname), ', '), g.is_stale)
                    FROM pg_attribute WHERE attrelid = target AND attnum = ANY (inputs || g.position)) AS is_kept
            FROM generated g JOIN pg_attrdef ON (adrelid, adnum) = (target, g.position)
            WHERE NOT shardwright.is_inert(adbin::text) ORDER BY position LIMIT 4),
        variant AS (
            SELECT format('updated%s_%s', n, kept) AS name,
                   (SELECT string_agg(format('%1$s = (c.new).%1$s', w.name), ', ') FROM shardwright.written_column w
                    WHERE w.relation = target AND NOT fixed
                      AND NOT EXISTS (SELECT FROM fickle WHERE bit & kept <> 0 AND w.position = ANY (inputs))) AS assignments,
                   concat('c.new_row IS NOT NULL AND ', key_match,
                          (SELECT string_agg(format(' AND t.%1$s = (c.new).%1$s', name), '')
                           FROM shardwright.written_column WHERE relation = target AND fixed),
                          (SELECT string_agg(format(' AND %s = %L', is_kept, bit & kept <> 0), '') FROM fickle)) AS condition
            FROM generate_series(0, (1 << (SELECT count(*)::integer FROM fickle)) - 1) kept)
        SELECT string_agg(CASE WHEN assignments IS NULL
                   THEN format('%s AS (SELECT true FROM ONLY %s AS t, located%s c WHERE %s), ', name, target::regclass, n, condition)
                   ELSE format('%s AS (UPDATE ONLY %s AS t SET %s FROM located%s c WHERE %s RETURNING %s), ',
                               name, target::regclass, assignments, n, condition, coalesce((
                       SELECT 'CASE ' || string_agg(format(
                           'WHEN ROW(t.%1$s)::text <> ROW((c.new).%1$s)::text THEN shardwright.refuse_new_value(%2$L, %1$L, %3$L)',
                           g.name, g.relation, g.remedy), ' ') || ' END' FROM generated g), 'true')) END, '')
               || format('updated%s AS (%s)', n, string_agg('TABLE ' || name, ' UNION ALL '))
        FROM variant);
END $$;
