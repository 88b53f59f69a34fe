package io.shardwright.cluster.index;

import static io.shardwright.core.text.Quoting.identifier;
import static io.shardwright.core.text.Quoting.literal;
import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.GlobalIndex.Term;
import io.shardwright.core.text.Quoting;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Writes the statements that make, fill and drop one index's objects on a node. They run as the router's role.
 *
 * <p>The entry table has a row for each row of the table, with {@code n} = 1. Rows with equal terms and keys have equal
 * entries, and a removal takes any that is not locked, so their writers never wait for each other. A removal that finds
 * none leaves an entry with {@code n} = -1, which cancels the one that is still to come.
 */
public record IndexSql(GlobalIndex index) {
    /** For a transaction that makes entries, whose text must not depend on the session. */
    public static final String SETTINGS = "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL TimeZone = 'UTC'";

    private static final String FUNCTION_SETTINGS = "SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD'"
            + " SET TimeZone = 'UTC' SET standard_conforming_strings = on SET row_security = off"
            + " SET enable_seqscan = off SET jit = off";

    /** No larger entry is sure to fit into a B-tree, and one that the worker cannot write would block its backlog. */
    private static final int LARGEST_ASYNC_BYTES = 2_000;

    private static final String REFUSE_LARGE_ENTRY = """
            IF entry_bytes > %1$d THEN
                RAISE program_limit_exceeded USING
                    MESSAGE = 'the indexed values and the shard key of a row of ' || TG_TABLE_NAME || ' have '
                        || entry_bytes || ' bytes, and an asynchronous global index takes at most %1$d',
                    HINT = 'Use shorter values, or a synchronous index.';
            END IF;""".formatted(LARGEST_ASYNC_BYTES);

    /** Makes the tables and functions. It does not touch the indexed table, which need not exist yet. */
    String create() {
        String columns = eachTerm(
                ", ",
                field -> column(field) + " " + type(field).sqlName()
                        + (type(field).isText() ? " COLLATE \"C\"" : ""));
        return """
                CREATE TABLE %1$s (%2$s, row_key text COLLATE "C" NOT NULL, n smallint NOT NULL);
                CREATE INDEX ON %1$s (%3$s, row_key) WHERE n > 0;
                CREATE INDEX ON %1$s (row_key) WHERE n < 0;
                CREATE TABLE %1$s_backlog (n integer NOT NULL, terms text[] NOT NULL, row_key text NOT NULL,
                                           recorded_at timestamptz NOT NULL DEFAULT clock_timestamp());
                ALTER TABLE %1$s REPLICA IDENTITY FULL;
                ALTER TABLE %1$s_backlog REPLICA IDENTITY FULL;
                REVOKE ALL ON %1$s, %1$s_backlog FROM PUBLIC;
                """.formatted(entries(), columns, termColumns()) + functions();
    }

    /** Stores the definition, and brings the functions up to date with it. */
    String define() {
        return IndexCatalog.putSql(index) + ";" + functions();
    }

    /** Gives the table and its partitions the triggers that they lack. It waits for the table's writers. */
    String attach() {
        String trigger = "shardwright_index_" + index.id();
        String block = """
                DECLARE
                    root regclass := %1$s;
                    part regclass;
                BEGIN
                    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = root AND tgname = '%2$s') THEN
                        PERFORM shardwright.create_trigger(root, format(
                            'CREATE TRIGGER %2$s AFTER INSERT OR UPDATE OR DELETE ON %%s
                             FOR EACH ROW EXECUTE FUNCTION %3$s_record()', root));
                    END IF;
                    FOR part IN SELECT root UNION SELECT relid FROM pg_partition_tree(root) WHERE isleaf
                                EXCEPT SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = '%2$s_truncate' LOOP
                        EXECUTE format('CREATE TRIGGER %2$s_truncate BEFORE TRUNCATE ON %%s
                                        EXECUTE FUNCTION %3$s_record()', part);
                    END LOOP;
                END""".formatted(literal(index.table().sql()), trigger, entries());
        return "DO " + literal(block) + ";";
    }

    /** Makes a node refuse a second entry with the same terms. */
    String enforce(boolean concurrently) {
        return "CREATE UNIQUE INDEX %s index_%s_unique ON %s (%s) %s WHERE n > 0;"
                .formatted(
                        concurrently ? "CONCURRENTLY" : "",
                        index.id(),
                        entries(),
                        termColumns(),
                        index.source().nullsEqual() ? "NULLS NOT DISTINCT" : "");
    }

    String drop() {
        return drop(index.id());
    }

    static String drop(String id) {
        return """
                DROP FUNCTION IF EXISTS %1$s_record, %1$s_write CASCADE;
                DELETE FROM shardwright.placed_table WHERE relation = to_regclass('%1$s');
                DROP TABLE IF EXISTS %1$s_backlog, %1$s;
                DELETE FROM shardwright.global_index WHERE id = '%2$s';
                """.formatted("shardwright.index_" + id, id);
    }

    /** Has the transaction owe the index an entry, counting {@code sign}, for each row that meets a condition. */
    String note(List<String> tablesRead, String condition, int sign) {
        return pendEntries(entriesAsOwner(tablesRead, condition), sign) + "; SELECT shardwright.owe_entries();";
    }

    /** The same for a condition that reads no other table. */
    String note(String condition, int sign) {
        return note(List.of(index.table().sql()), condition, sign);
    }

    private String pendEntries(String entries, int sign) {
        return "INSERT INTO shardwright.pending_entry SELECT pg_current_xact_id(), '%s', %d, e.* FROM (%s) e"
                .formatted(index.id(), sign, entries);
    }

    /** As {@link #entriesOf} the table's rows that meet a condition, for a session of the router's role. */
    String entriesAsOwner(String condition) {
        return entriesAsOwner(List.of(index.table().sql()), condition);
    }

    private String entriesAsOwner(List<String> tablesRead, String condition) {
        return AsOwner.over(tablesRead, index.table().sql(), condition).query(entriesOf("source"), "text[]", "text");
    }

    /** A query for the {@code terms} and {@code row_key} of some rows that have the table's columns. */
    String entriesOf(String rows) {
        GlobalIndex.Source source = index.source();
        return "SELECT ARRAY[%s] AS terms, to_json(ARRAY[%s])::text AS row_key FROM %s r WHERE (%s) AND %s"
                .formatted(
                        eachTerm(", ", field -> text(value(field), type(field))),
                        source.keyColumns().stream()
                                .map(name -> identifier(name) + "::text COLLATE \"C\"")
                                .collect(joining(", ")),
                        rows,
                        source.predicate() == null ? "true" : source.predicate(),
                        source.nullsEqual() ? "true" : value(0) + " IS NOT NULL");
    }

    /** A query for the {@code n}, {@code terms} and {@code row_key} of a node's entries, with those that wait there. */
    String storedEntries() {
        return "SELECT n, %1$s, row_key FROM %2$s UNION ALL SELECT n, terms, row_key FROM %2$s_backlog"
                .formatted(storedTerms(), entries());
    }

    /** Takes some of the backlog, as an {@link Entry.Batch}. */
    String takeBacklog(int most) {
        return take(entries() + "_backlog", "true", "n, terms", most);
    }

    /** Takes some negative entries whose positive ones have come, as an {@link Entry.Batch}. */
    String takeCancelled(int most) {
        String cancelled = """
                n < 0 AND EXISTS (SELECT FROM %s p WHERE p.n > 0 AND p.row_key = e.row_key AND %s)""".formatted(
                entries(),
                eachTerm(
                        " AND ",
                        field -> "(p.%1$s = e.%1$s OR p.%1$s IS NULL AND e.%1$s IS NULL)".formatted(column(field))));
        return take(entries(), cancelled, "n, " + storedTerms(), most);
    }

    private String take(String table, String condition, String columns, int most) {
        return """
                WITH taken AS (
                    DELETE FROM %1$s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %1$s e WHERE %2$s LIMIT %4$d FOR UPDATE SKIP LOCKED))
                    RETURNING %3$s, row_key),
                net AS (SELECT json_build_array('%5$s', sum(n), terms, row_key) AS entry FROM taken
                        GROUP BY terms, row_key HAVING sum(n) <> 0)
                SELECT encode(convert_to(json_build_object('entries', coalesce(json_agg(entry), '[]'), 'truncated', '[]'::json,
                    'more', (SELECT count(*) = %4$d FROM taken))::text, 'UTF8'), 'base64') FROM net""".formatted(table, condition, columns, most, index.id());
    }

    private String storedTerms() {
        return "ARRAY[" + eachTerm(", ", field -> text(column(field), type(field))) + "] AS terms";
    }

    String entries() {
        return "shardwright.index_" + index.id();
    }

    private String functions() {
        return """
                CREATE OR REPLACE FUNCTION %1$s_record() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %2$s AS %3$s;
                CREATE OR REPLACE FUNCTION %1$s_write(jsonb) RETURNS void LANGUAGE plpgsql %2$s AS %4$s;
                GRANT EXECUTE ON FUNCTION %1$s_record TO PUBLIC;
                REVOKE ALL ON FUNCTION %1$s_write FROM PUBLIC;
                """.formatted(entries(), FUNCTION_SETTINGS, literal(recordBody()), literal(writeBody()));
    }

    private String recordBody() {
        List<String> used = index.source().usedColumns();
        String marker = "shardwright_partition_" + index.id();
        return """
                #variable_conflict use_column
                DECLARE
                    root oid;
                    entry_bytes integer;
                BEGIN
                    IF TG_OP = 'UPDATE' THEN
                        IF record_image_eq(ROW(%2$s), ROW(%3$s)) THEN
                            RETURN NULL;
                        END IF;
                    END IF;
                    root := shardwright.indexed_table('%1$s', TG_RELID);
                    IF root IS NULL THEN
                        RETURN NULL;
                    ELSIF TG_OP <> 'TRUNCATE' THEN
                        IF TG_OP <> 'INSERT' THEN %4$s END IF;
                        IF TG_OP <> 'DELETE' THEN %5$s END IF;
                        RETURN NULL;
                    ELSIF root = TG_RELID THEN
                        INSERT INTO shardwright.pending_entry VALUES (pg_current_xact_id(), '%1$s', -1);
                    ELSIF NOT EXISTS (SELECT FROM shardwright.pending_entry
                                      WHERE transaction = pg_current_xact_id() AND index_id = '%1$s' AND terms IS NULL) THEN
                        IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
                            RAISE feature_not_supported USING
                                MESSAGE = 'a partition of a table with a global index can be emptied only at READ COMMITTED',
                                HINT = 'Run the statement in a transaction of its own, at that level.';
                        END IF;
                        EXECUTE replace(%6$s, '%7$s', TG_RELID::regclass::text);
                    END IF;
                    PERFORM shardwright.owe_entries();
                    RETURN NULL;
                END""".formatted(
                        index.id(),
                        used.stream().map(name -> "OLD." + identifier(name)).collect(joining(", ")),
                        used.stream().map(name -> "NEW." + identifier(name)).collect(joining(", ")),
                        recordRow("OLD", -1),
                        recordRow("NEW", 1),
                        literal(pendEntries(entriesOf(marker), -1)),
                        marker);
    }

    private String recordRow(String row, int sign) {
        String rows = index.source().usedColumns().stream()
                .map(Quoting::identifier)
                .map(name -> row + "." + name + " AS " + name)
                .collect(joining(", ", "(SELECT ", ")"));
        if (index.sync()) {
            return pendEntries(entriesOf(rows), sign) + "; IF FOUND THEN PERFORM shardwright.owe_entries(); END IF;";
        }
        String insert = "INSERT INTO %s_backlog SELECT %d, e.* FROM (%s) e".formatted(entries(), sign, entriesOf(rows));
        return sign < 0
                ? insert + ";"
                : insert + " RETURNING octet_length(array_to_string(terms, '') || row_key) INTO entry_bytes; "
                        + REFUSE_LARGE_ENTRY;
    }

    /** Each entry in the argument is [index, n, terms, row_key]. */
    private String writeBody() {
        String terms = eachTerm(
                ", ", field -> "(e->2->>%d)::%s".formatted(field, type(field).sqlName()));
        String match = eachTerm(
                " AND ",
                field -> "%s = (e->2->>%d)::%s"
                        .formatted(column(field), field, type(field).sqlName()));
        String duplicate = """
                EXCEPTION WHEN unique_violation THEN
                    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                    PERFORM shardwright.refuse_duplicate('%s', %s, %s, detail);""".formatted(
                        index.id(),
                        literal(index.source().localIndex()),
                        literal(index.source().terms().stream()
                                .map(term -> term.expression() ? term.text() : Quoting.display(term.text()))
                                .collect(joining(", "))));
        return """
                DECLARE
                    e jsonb;
                    wanted bigint;
                    removed bigint;
                    may_wait boolean := %5$s;
                    detail text;
                BEGIN
                    FOR e IN SELECT value FROM jsonb_array_elements($1) WHERE (value->1)::bigint < 0 LOOP
                        wanted := -(e->1)::bigint;
                        LOOP
                            IF e->2 @> 'null' THEN
                                removed := shardwright.remove_with_nulls('%1$s', e->2, e->>3, wanted);
                            ELSE
                                DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
                                    SELECT ctid FROM %1$s WHERE %3$s AND row_key = e->>3 AND n > 0 LIMIT wanted FOR UPDATE SKIP LOCKED));
                                GET DIAGNOSTICS removed = ROW_COUNT;
                            END IF;
                            wanted := wanted - removed;
                            EXIT WHEN wanted = 0 OR NOT may_wait;
                            PERFORM shardwright.await_entry('%2$s');
                            may_wait := false;
                        END LOOP;
                        IF wanted > 0 THEN
                            INSERT INTO %1$s SELECT %4$s, e->>3, -1 FROM generate_series(1, wanted);
                        END IF;
                    END LOOP;
                    INSERT INTO %1$s SELECT %6$s, a.added->>3, 1
                    FROM jsonb_array_elements($1) a (added), generate_series(1, (a.added->1)::bigint);
                %7$s
                END""".formatted(
                        entries(),
                        index.id(),
                        match,
                        terms,
                        index.unique(),
                        terms.replace("(e->", "(a.added->"),
                        index.unique() ? duplicate : "");
    }

    private String value(int field) {
        Term term = index.source().terms().get(field);
        String value = term.expression() ? "(" + term.text() + ")" : identifier(term.text());
        if (term.spelling() == null) {
            return value;
        }
        return switch (term.spelling()) {
            case AS_PRINTED -> "shardwright.value_text(" + value + ")";
            case LOWER_CASE -> "lower(shardwright.value_text(" + value + ") COLLATE \"default\")";
            case HEX -> "(E'\\\\x' || encode(" + value + ", 'hex'))";
        };
    }

    /** Equal values get equal texts. */
    private static String text(String value, KeyType type) {
        String typed = value + "::" + type.sqlName();
        return (type == KeyType.NUMERIC ? "trim_scale(" + typed + ")" : typed) + "::text COLLATE \"C\"";
    }

    private KeyType type(int field) {
        return index.source().terms().get(field).type();
    }

    private String column(int field) {
        return index.termColumns().get(field);
    }

    private String termColumns() {
        return String.join(", ", index.termColumns());
    }

    private String eachTerm(String separator, IntFunction<String> sql) {
        return IntStream.range(0, index.source().terms().size()).mapToObj(sql).collect(joining(separator));
    }
}
