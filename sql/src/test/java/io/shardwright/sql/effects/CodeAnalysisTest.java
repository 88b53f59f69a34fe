package io.shardwright.sql.effects;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CodeAnalysisTest {
    private static Schema schema;
    private static CodeAnalysis analysis;

    @BeforeAll
    static void createSchema() throws IOException, SQLException {
        try (Connection connection = LiveServer.newDatabase("code")) {
            LiveServer.execute(connection, """
                    CREATE SCHEMA other;
                    CREATE TABLE a (id int PRIMARY KEY, b int); CREATE TABLE other.a (id int);
                    CREATE TABLE b (id serial, a int REFERENCES a ON DELETE CASCADE, seen timestamptz DEFAULT now());
                    CREATE TABLE log (id int); CREATE TABLE ruled (id int);
                    CREATE RULE r AS ON INSERT TO ruled DO ALSO DELETE FROM b;
                    CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parts DEFAULT;
                    CREATE VIEW v AS SELECT * FROM part;
                    CREATE TABLE guarded (id int); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY p ON guarded USING (id IN (SELECT id FROM log));
                    CREATE FUNCTION logs() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (1); RETURN OLD; END';
                    CREATE TRIGGER logs AFTER DELETE ON b FOR EACH ROW EXECUTE FUNCTION logs();
                    CREATE FUNCTION ping(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN PERFORM FROM log; RETURN pong(n); END';
                    CREATE FUNCTION pong(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN PERFORM FROM b; RETURN ping(n); END';
                    CREATE FUNCTION loose() RETURNS int LANGUAGE sql AS 'SELECT id FROM a';
                    CREATE FUNCTION pinned() RETURNS int LANGUAGE sql SET search_path = other, pg_temp AS 'SELECT id FROM a';
                    CREATE FUNCTION standard() RETURNS int BEGIN ATOMIC UPDATE log SET id = 1; SELECT id FROM v; END;
                    CREATE FUNCTION total(log) RETURNS bigint RETURN (SELECT count(*) FROM b);
                    CREATE FUNCTION step(int, int) RETURNS int RETURN (SELECT max(id) FROM b);
                    CREATE OPERATOR === (leftarg = int, rightarg = int, function = step);
                    CREATE AGGREGATE folded(int) (sfunc = step, stype = int);
                    CREATE AGGREGATE added(int) (sfunc = int4pl, stype = int);
                    CREATE FUNCTION defaulted(n int DEFAULT ping(1)) RETURNS int RETURN n;
                    CREATE DOMAIN logged AS int CHECK (ping(VALUE) > 0); CREATE TYPE pair AS (x logged[]);
                    CREATE TYPE mood AS ENUM ('ok');
                    CREATE FUNCTION rank(mood) RETURNS int RETURN (SELECT max(id) FROM log);
                    CREATE CAST (mood AS int) WITH FUNCTION rank(mood) AS IMPLICIT;
                    CREATE FUNCTION fixed(int) RETURNS int IMMUTABLE RETURN (SELECT max(id) FROM log);
                    CREATE TABLE typed (p pair); CREATE TABLE moods (m mood);
                    CREATE TABLE computed (id int, g int GENERATED ALWAYS AS (fixed(id)) STORED);
                    CREATE TABLE indexed (id int); CREATE INDEX ON indexed (id) WHERE fixed(id) > 0;
                    CREATE TABLE parted (id int) PARTITION BY LIST (fixed(id));
                    CREATE TABLE watched (id int);
                    CREATE TRIGGER same BEFORE UPDATE ON watched FOR EACH ROW WHEN (fixed(OLD.id) = NEW.id)
                        EXECUTE FUNCTION suppress_redundant_updates_trigger();
                    CREATE OPERATOR @@@@ (rightarg = regclass, function = nextval);
                    CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION "uuid-ossp";
                    CREATE TABLE common (c citext UNIQUE, h hstore); CREATE INDEX ON common USING gin (h);
                    CREATE EXTENSION pg_trgm; CREATE EXTENSION dblink; CREATE EXTENSION tablefunc; CREATE EXTENSION pgcrypto""");
            schema = LiveServer.schema(connection);
        }
        analysis = CodeAnalysis.of(schema);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            PERFORM b, log FROM a x WHERE b IS DISTINCT FROM log -> reads a
            PERFORM FROM (a CROSS JOIN ONLY b), LATERAL (TABLE log) l, (SELECT 1, 2) s, "v" -> reads a b log parts
            PERFORM FROM a JOIN b ON ARRAY[1, 2] = CASE WHEN true THEN '{}'::int[] END, other.a -> reads a b other.a
            x := (SELECT 1 AS from FROM log); RAISE NOTICE 'DELETE FROM a' -> reads log
            SELECT id INTO b FROM a FOR UPDATE OF a -> reads a ROW_LOCKS
            UPDATE ONLY log AS l SET id = b FROM a -> reads a writes log
            DELETE FROM log USING part -> reads parts writes log
            DELETE FROM a -> writes a b log
            WITH x AS (INSERT INTO log (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2) SELECT -> writes log
            MERGE INTO log USING a ON true WHEN MATCHED THEN UPDATE SET id = 1 WHEN NOT MATCHED THEN INSERT VALUES (1) -> reads a writes log
            TRUNCATE TABLE log, part -> writes log parts
            INSERT INTO v VALUES (1) -> reads parts writes parts
            INSERT INTO b DEFAULT VALUES -> writes b SEQUENCES CURRENT_TIME UNPINNED VOLATILE
            INSERT INTO ruled VALUES (1) -> writes ruled DYNAMIC_SQL
            PERFORM FROM guarded -> reads guarded log
            PERFORM ping(1) -> reads b log
            PERFORM loose() -> reads a other.a
            PERFORM pinned() -> reads other.a
            PERFORM standard() -> reads parts writes log
            PERFORM l.total FROM log l -> reads b log
            PERFORM 1 === 2 -> reads b
            PERFORM folded(1) -> reads b
            PERFORM added(1), digest('a', 'md5'), age(x, y) -> nothing
            EXECUTE 'DELETE FROM log WHERE id = $1' USING 1 -> writes log
            RETURN QUERY EXECUTE 'SELECT FROM ' || x -> DYNAMIC_SQL
            PERFORM query_to_xml('x', true, true, '') -> DYNAMIC_SQL
            PERFORM FROM crosstab('x') -> DYNAMIC_SQL
            IF true THEN ALTER TABLE log ADD x int; END IF -> reads log DDL
            DROP TABLE IF EXISTS t; CREATE TEMP TABLE t (x int); INSERT INTO t VALUES (1) -> TEMPORARY_OBJECTS
            DECLARE x int; load int; cluster text; BEGIN NULL; END -> nothing
            MERGE INTO log USING a ON true WHEN MATCHED THEN DO NOTHING -> reads a writes log
            comment := CASE WHEN true THEN comment ELSE drop END; open := 1 -> nothing
            SET LOCAL TIME ZONE 'UTC'; PERFORM set_config('App.User', '1', true) -> SETTINGS app.user timezone
            EXECUTE format('SET app.%s = 1', x) -> DYNAMIC_SQL SETTINGS UNKNOWN_SETTINGS
            EXECUTE 'SET LOCAL ' || x || ' = 1' -> DYNAMIC_SQL SETTINGS UNKNOWN_SETTINGS
            EXECUTE format('SET ROLE %I', x) -> DYNAMIC_SQL
            EXECUTE 'UPDATE t ' || 'SET ' || x || ' = 1' -> DYNAMIC_SQL
            PERFORM set_config(x, '1', true) -> SETTINGS UNKNOWN_SETTINGS
            PERFORM set_limit(0.5) -> SETTINGS pg_trgm.similarity_threshold
            UPDATE pg_settings SET setting = 1 -> SETTINGS UNKNOWN_SETTINGS TEMPORARY_OBJECTS
            x := current_setting('App.User', true) || current_setting('a.b'::text) -> reads-setting a.b app.user
            x := current_setting('app.' || x) -> READS_UNKNOWN_SETTINGS
            PERFORM setseed(0) -> BACKEND_STATE VOLATILE
            PERFORM dblink_connect('') -> FOREIGN_LANGUAGE BACKEND_STATE
            x := txid_current(); y := statement_timestamp() -> CURRENT_TIME STATEMENT_TIME OWN_TRANSACTION_ID UNPINNED VOLATILE
            x := 1::logged -> reads b log
            DECLARE p pair; BEGIN NULL; END -> reads b log
            UPDATE typed SET p = x -> reads b log writes typed
            PERFORM m + 1 FROM moods -> reads log moods
            UPDATE computed SET id = 1 -> reads log writes computed
            UPDATE indexed SET id = 1 -> reads log writes indexed
            DELETE FROM indexed -> writes indexed
            INSERT INTO parted VALUES (1) -> reads log writes parted
            UPDATE watched SET id = 1 -> reads log writes watched
            UPDATE b SET seen = DEFAULT -> writes b SEQUENCES CURRENT_TIME UNPINNED VOLATILE
            x := (y).fixed -> reads log
            x := @@@@ y -> SEQUENCES VOLATILE
            EXECUTE procedure -> DYNAMIC_SQL
            INSERT INTO common VALUES (uuid_nil(), hstore('a', crypt('b', 'c'))) -> writes common
            PERFORM defaulted() -> reads b log
            PERFORM pg_advisory_xact_lock(1); NOTIFY x -> ADVISORY_LOCKS NOTIFY VOLATILE
            x := current_date; COMMIT -> CURRENT_TIME UNPINNED TRANSACTION_CONTROL
            x := 'today'::date -> CURRENT_TIME UNPINNED
            OPEN c FOR SELECT lo_get(1) -> VOLATILE CURSORS LARGE_OBJECTS
            """)
    void tellsWhatCodeMayDo(String statements, String expected) {
        Statement.Do block = new Statement.Do(new Span(0, 0), "plpgsql", "BEGIN " + statements + "; END");
        assertThat(describe(analysis.block(block, List.of("public"))))
                .as(statements)
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", textBlock = """
            INSERT INTO log VALUES (1) -> false
            INSERT INTO log VALUES (1) ON CONFLICT DO NOTHING -> true
            UPDATE log SET id = 1 -> true
            DELETE FROM log -> true
            """)
    void tellsWhetherAWriteDependsOnTheRowsThatAreThere(String statement, boolean expected) {
        Statement.Do block = new Statement.Do(new Span(0, 0), "plpgsql", "BEGIN " + statement + "; END");
        assertThat(analysis.block(block, List.of("public")).has(Trait.CHANGES_ROWS))
                .isEqualTo(expected);
    }

    @Test
    void aWriteRunsTheTriggersOfItsCascades() {
        Table table = schema.table(TableName.of("a")).orElseThrow();
        assertThat(describe(analysis.writing(table, Trigger.Event.DELETE))).isEqualTo("writes log");
        assertThat(analysis.writing(table, Trigger.Event.UPDATE).keepsToOwnRow())
                .isTrue();
    }

    @Test
    void anyNameCountsInWhatCannotBeParsed() {
        assertThat(describe(analysis.text("SELECT log FROM a", List.of("public"))))
                .isEqualTo("reads a");
        assertThat(describe(analysis.text("FROBNICATE log WITH pinned()", List.of("public"))))
                .isEqualTo("reads log other.a");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            NEW.other := NEW.id; IF NEW.id = 1 THEN RETURN NULL; END IF; RETURN NEW -> false
            SELECT a INTO NEW.other FROM t WHERE b = NEW.id; INSERT INTO log VALUES (NEW.id, NEW.id); RETURN new -> false
            IF true THEN NEW.id = 1; END IF; RETURN NEW -> true
            "new"."id" := 1; RETURN NEW -> true
            SELECT 1, 2 INTO STRICT NEW.other, NEW.id; RETURN NEW -> true
            NEW := jsonb_populate_record(NEW, x); RETURN NEW -> true
            DECLARE n ALIAS FOR new; BEGIN n.id := 1; END; RETURN NEW -> true
            CALL change(NEW.id); RETURN NEW -> true
            RETURN changed(NEW) -> true
            """)
    void tellsWhetherATriggerMayAssignAColumn(String statements, boolean expected) {
        assertThat(RowAssignments.mayAssign("BEGIN " + statements + "; END", "id"))
                .as(statements)
                .isEqualTo(expected);
    }

    private static String describe(Effects effects) {
        List<String> words = new ArrayList<>();
        for (var tables : List.of(Map.entry("reads", effects.reads()), Map.entry("writes", effects.writes()))) {
            if (!tables.getValue().isEmpty()) {
                words.add(tables.getKey());
                tables.getValue().stream().map(TableName::toString).sorted().forEach(words::add);
            }
        }
        effects.traits().stream()
                .filter(trait -> trait != Trait.CHANGES_ROWS)
                .forEach(trait -> words.add(trait.name()));
        words.addAll(new TreeSet<>(effects.settings()));
        if (!effects.namedReads().isEmpty()) {
            words.add("reads-setting");
            words.addAll(new TreeSet<>(effects.namedReads()));
        }
        return words.isEmpty() ? "nothing" : String.join(" ", words);
    }
}
