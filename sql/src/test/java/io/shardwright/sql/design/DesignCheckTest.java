package io.shardwright.sql.design;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.design.DesignFile;
import io.shardwright.core.schema.Schema;
import io.shardwright.sql.schema.SchemaReader;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DesignCheckTest {
    private static Schema schema;

    @BeforeAll
    static void readSchema() throws Exception {
        try (EmbeddedPostgres server = EmbeddedPostgres.start();
                Connection connection = server.getPostgresDatabase().getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("""
                    CREATE TYPE mood AS ENUM ('ok'); CREATE EXTENSION btree_gist;
                    CREATE COLLATION folded (provider = icu, locale = '@colStrength=secondary', deterministic = false);
                    CREATE TABLE plain (k int, big int8, day date, m mood, f float8, ci text COLLATE folded, g int GENERATED ALWAYS AS (k) STORED);
                    CREATE TABLE twin (LIKE plain);
                    CREATE VIEW seen AS TABLE plain;
                    CREATE TABLE elder (k int); CREATE TABLE heir () INHERITS (elder);
                    CREATE TABLE parted (k int, n int UNIQUE) PARTITION BY HASH (n);
                    CREATE TABLE part PARTITION OF parted FOR VALUES WITH (modulus 1, remainder 0);
                    CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), k int);
                    CREATE TABLE rooms (k int, n int, EXCLUDE USING gist (k WITH =, n WITH <>));
                    CREATE TABLE posts (id bigserial PRIMARY KEY, k int);
                    CREATE TABLE comments (k int, post int8 REFERENCES posts);
                    CREATE TABLE audited (k int); CREATE TABLE log (k int); CREATE TABLE checked (k int);
                    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.log VALUES (NEW.k); RETURN NEW; END';
                    CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
                    ALTER TABLE checked ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON checked USING (k IN (SELECT k FROM rooms));
                    CREATE TABLE filled (k int, n int);
                    CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k := 1; RETURN NEW; END';
                    CREATE TRIGGER fill BEFORE INSERT ON filled FOR EACH ROW EXECUTE FUNCTION fill();
                    CREATE TABLE ruled (k int); CREATE RULE r AS ON DELETE TO ruled DO INSTEAD NOTHING""");
            try (ResultSet result = statement.executeQuery(SchemaReader.QUERY)) {
                result.next();
                schema = SchemaReader.parse(result.getString(1));
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            plain: {k: hashed}, twin: {big: hashed}      |                                  | ''
            plain: {k: hashed}, twin: {day: hashed}      |                                  | KEY_TYPE
            plain: {m: 1, f: 1, ci: 1, g: 1, absent: 1}  |                                  | KEY_TYPE KEY_TYPE KEY_TYPE KEY_TYPE MISSING_COLUMN
            absent: {k: 1}, seen: {k: 1}, part: {k: 1}   | reference: [elder, heir]         | MISSING_TABLE TABLE_KIND TABLE_KIND TABLE_KIND TABLE_KIND
            parted: {k: 1}                               |                                  | UNIQUE_KEY
            parted: {n: 1}                               |                                  | ''
            tokens: {k: 1}                               |                                  | GENERATED_ID
            rooms: {n: 1}                                |                                  | EXCLUSION CODE
            posts: {id: 1}, comments: {post: 1}          |                                  | ''
            posts: {k: 1}, comments: {k: 1}              |                                  | FOREIGN_KEY_BY_ID GENERATED_ID
            posts: {id: 1}, comments: {k: 1}             |                                  | FOREIGN_KEY
            posts: {id: 1}                               |                                  | FOREIGN_KEY
            comments: {k: 1}                             |                                  | FOREIGN_KEY
            comments: {k: 1}                             | reference: [posts]               | ''
            plain: {k: 1}                                | reference: [comments]            | FOREIGN_KEY
            audited: {k: 1}, log: {k: 1}                 |                                  | ''
            audited: {k: 1}, log: {k: 1}                 | functions: {audit: {group: g}}   | ''
            log: {k: 1}                                  |                                  | CODE
            checked: {k: 1}                              |                                  | CODE
            checked: {k: 1}                              | reference: [rooms]               | ''
            filled: {k: 1}, ruled: {k: 1}                |                                  | CODE CODE
            posts: {k: 1}, comments: {parent: posts}     |                                  | GENERATED_ID
            tokens: {k: 1}, plain: {parent: tokens}      |                                  | PARENT GENERATED_ID
            comments: {parent: posts}, plain: {k: 1}     | reference: [posts]               | PARENT
            plain: {k: 1}, twin: {parent: plain, by: [k], references: [k]} |                | PARENT
            parted: {n: 1}, plain: {parent: parted, by: [big], references: [n]} |           | ''
            parted: {n: 1}, plain: {parent: parted, by: [day], references: [n]} |           | PARENT
            parted: {n: 1}, plain: {parent: parted, by: [g], references: [n]}   |           | PARENT
            parted: {n: 1}, plain: {parent: parted, by: [k]}                    |           | PARENT
            plain: {k: 1}, posts: {parent: posts, by: [k]}                      |           | PARENT
            filled: {n: 1}                               | functions: {absent: {group: g}}  | MISSING_FUNCTION
            """)
    void findsWhatNodesCouldNotEnforce(String tables, String rest, String expected) {
        String design = "groups: {g: {tables: {" + tables + "}}}\n" + (rest == null ? "" : rest);
        assertThat(DesignCheck.check(DesignFile.parse(design), schema).findings().stream()
                        .map(finding -> finding.kind().name())
                        .collect(joining(" ")))
                .isEqualTo(expected);
    }
}
