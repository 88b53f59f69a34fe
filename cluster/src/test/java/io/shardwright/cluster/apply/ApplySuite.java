package io.shardwright.cluster.apply;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.LocalNodeAdder;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Works on the nodes directly, so that it tests the moves and not the router. */
class ApplySuite {
    private static final String NUMBERS = "groups: {g: {tables: {numbers: {id: hashed}}}}";

    private static TestCluster test;

    @BeforeAll
    static void start() throws Exception {
        test = TestCluster.start(3);
    }

    @AfterAll
    static void stop() {
        test.close();
    }

    @BeforeEach
    void emptyTheDatabase() throws SQLException {
        test.onEveryNode("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    }

    @Test
    void rowsArriveAsTheyLeftWithNoTriggerCascadeOrPolicyAtWork() throws SQLException {
        test.onEveryNode("""
                CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE TYPE pair AS (m mood, n float8);
                CREATE TABLE kinds (id serial PRIMARY KEY, name text, twice int GENERATED ALWAYS AS (id * 2) STORED);
                CREATE TABLE "Odd Parents" (id int PRIMARY KEY, kind int REFERENCES kinds, moods mood[], p pair, f float4,
                    at timestamptz, span interval, raw bytea, note text, cash money, rel regclass, touched int DEFAULT 0);
                CREATE TABLE children (id bigint GENERATED ALWAYS AS IDENTITY, parent bigint REFERENCES "Odd Parents" ON DELETE CASCADE,
                    half int GENERATED ALWAYS AS (parent / 2) STORED) PARTITION BY HASH (id);
                CREATE TABLE children_0 PARTITION OF children FOR VALUES WITH (modulus 2, remainder 0);
                CREATE TABLE children_1 PARTITION OF children FOR VALUES WITH (modulus 2, remainder 1);
                CREATE FUNCTION positive(int) RETURNS bool RETURN $1 > 0;
                CREATE FUNCTION valid(int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN positive($1); END';
                ALTER TABLE "Odd Parents" ADD CHECK (valid(id));
                CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := NEW.touched + 1; RETURN NEW; END';
                CREATE TRIGGER touch BEFORE INSERT ON "Odd Parents" FOR EACH ROW EXECUTE FUNCTION touch()""");
        execute(test.node(0), """
                INSERT INTO kinds (name) VALUES ('a'), (NULL);
                INSERT INTO "Odd Parents" SELECT i, 1, '{{ok},{sad}}', ('sad', 1.0 / i)::pair, 1.0 / i, '0044-03-15 BC',
                    '-1 year 2 days -3 seconds', '\\x005c0a', E'\\\\.\\n\\t\\\\N é', 1.25, 'kinds' FROM generate_series(1, 200) i;
                INSERT INTO children (parent) SELECT nullif(i % 201, 0) FROM generate_series(1, 900) i""");
        List<String> parents = everywhere("\"Odd Parents\"");
        List<String> children = everywhere("children");
        test.onEveryNode("ALTER TABLE children ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
        String design = """
                groups: {family: {tables: {'"Odd Parents"': {id: hashed}, Children: {PARENT: hashed}}}}
                reference: [kinds]""";

        assertThat(test.apply(design).rowsMoved()).isBetween(500L, 1000L);

        assertThat(test.problems()).isEmpty();
        assertThat(test.apply(design)).isEqualTo(new Apply.Outcome(false, 0, 0, List.of()));
        assertThat(everywhere("\"Odd Parents\"")).isEqualTo(parents);
        assertThat(everywhere("children")).isEqualTo(children);
        assertThat(rows(test.node(2), "TABLE kinds")).containsExactly("1|a|2", "2|null|4");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "placement: fixed, tables: {mixed: {b: hashed}}",
                "placement: ring, tables: {mixed: {b: hashed, a: 1}}",
                "placement: rendezvous, tables: {mixed: {c: hashed}}",
                "placement: jump, tables: {mixed: {b: hashed}}",
                "tables: {mixed: {a: 1, b: hashed}}",
                "tables: {mixed: {a: 1, c: 1, b: 1}}",
                "splitAt: [[B, '2024-01-05'], [null, null]], tables: {mixed: {a: 1, c: 1}}"
            })
    void everyPlacementSpreadsOverAllNodes(String group) throws SQLException {
        test.onEveryNode("CREATE TABLE mixed (a text COLLATE \"en-x-icu\", b numeric, c date)");
        execute(test.node(0), """
                INSERT INTO mixed SELECT (ARRAY['a', 'B', 'é'])[i % 4], nullif(i % 500, 0) / 4.0,
                    date '2024-01-01' + nullif(i % 37, 0) FROM generate_series(1, 2500) i""");
        List<String> before = everywhere("mixed");

        test.apply("groups: {g: {" + group + "}}");

        assertThat(test.problems()).isEmpty();
        assertThat(everywhere("mixed")).isEqualTo(before);
        for (int node = 0; node < 3; node++) {
            assertThat(rows(test.node(node), "SELECT 1 FROM mixed LIMIT 1")).isNotEmpty();
        }
        assertThat(rows(test.node(0), "SELECT 1 FROM pg_indexes WHERE tablename = 'mixed'"))
                .isEmpty();
    }

    @Test
    void listsEveryObstacleAndChangesNothing() throws SQLException {
        test.onEveryNode("""
                CREATE TABLE users (id serial PRIMARY KEY, org int, email text UNIQUE DEFERRABLE);
                CREATE TABLE posts (org int, author int REFERENCES users, n int);
                CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                CREATE TRIGGER always AFTER DELETE ON posts FOR EACH ROW EXECUTE FUNCTION pass();
                ALTER TABLE posts ENABLE ALWAYS TRIGGER always""");
        execute(test.node(0), """
                INSERT INTO users VALUES (1, 1); INSERT INTO posts VALUES (2, 1, -1);
                CREATE TABLE only_at_home (id int)""");
        test.onEveryNode("ALTER TABLE posts ADD CHECK (n > 0) NOT VALID");
        long revision = test.cluster().refresh().revision();

        assertThatThrownBy(() -> test.apply("""
                        groups: {org: {tables: {users: {org: hashed}, posts: {org: hashed}}}}
                        reference: [only_at_home, absent]"""))
                .hasMessageContainingAll(
                        "no table absent",
                        "users_email_key",
                        "ENABLE TRIGGER always",
                        "only_at_home on node2",
                        "posts_n_check");
        assertThat(test.cluster().refresh().revision()).isEqualTo(revision);
    }

    @Test
    void goesOnAfterAnInterruptionAndServesMeanwhile() throws SQLException {
        createNumbers();
        List<String> before = everywhere("numbers");
        Progress stopAfterFirstSlice = (task, done, total) -> {
            if (done > 0) {
                throw new CancellationException();
            }
        };
        assertThatThrownBy(() -> Apply.run(test.cluster(), DesignFile.parse(NUMBERS), stopAfterFirstSlice))
                .isInstanceOf(CancellationException.class);

        assertThat(layout().group("g").isPlaceholder()).isFalse();
        assertThat(everywhere("numbers")).isEqualTo(before);
        assertThat(test.problems()).containsExactly("Group g is not fully spread. Run apply again.");
        assertThat(test.apply(NUMBERS).rowsMoved()).isBetween(200L, 600L);
        assertThat(test.problems()).isEmpty();
        assertThat(everywhere("numbers")).isEqualTo(before);
    }

    @Test
    void aLaterDesignAddsTablesButCannotChangeAKey() throws SQLException {
        createNumbers();
        test.apply(NUMBERS);
        test.onEveryNode(
                "CREATE TABLE late (id int8); ALTER TABLE numbers RENAME id TO n; ALTER TABLE numbers RENAME TO renamed");
        execute(test.node(0), "INSERT INTO late SELECT generate_series(1, 1000)");

        Apply.Outcome outcome = test.apply("groups: {g: {tables: {late: {id: hashed}}}}");

        assertThat(outcome.notes()).singleElement().asString().startsWith("renamed is not in the design");
        assertThat(layout().distribution(TableName.of("renamed")))
                .isEqualTo(new Distribution.Sharded(layout().group("g"), List.of("n")));
        assertThat(rows(test.node(1), "TABLE late ORDER BY 1"))
                .isEqualTo(rows(test.node(1), "TABLE renamed ORDER BY 1"));
        assertThatThrownBy(() -> test.apply("{groups: {g: {tables: {late: {id: 1}}}}, reference: [renamed]}"))
                .hasMessageContainingAll("cannot become a reference table", "is placed by hash-range");
    }

    @Test
    void verifyFindsWhatWasChangedBehindTheClustersBack() throws SQLException {
        createNumbers();
        test.onEveryNode("CREATE TABLE copied (n int); CREATE TABLE at_home (n int)");
        execute(test.node(0), "INSERT INTO copied VALUES (1)");
        test.apply("{" + NUMBERS + ", reference: [copied]}");
        String foreignId = rows(test.node(0), "SELECT min(id) FROM numbers").get(0);

        execute(
                test.superuser(1),
                "SET session_replication_role = replica; UPDATE copied SET n = 2;"
                        + " INSERT INTO at_home VALUES (1); INSERT INTO numbers VALUES (" + foreignId + ")");
        execute(test.node(2), "CREATE TABLE extra ()");

        assertThat(String.join("\n", test.problems()))
                .contains("node2 holds 1 row of numbers", "copy of copied on node2", "node2 holds rows of at_home")
                .contains("table public.extra is extra");
    }

    @Test
    void aNewNodeGetsSchemaRolesAndCopiesAndThenItsShare() throws Exception {
        try (TestCluster growing = TestCluster.start(1)) {
            execute(growing.node(0), """
                    CREATE ROLE reader; CREATE TABLE numbers AS SELECT generate_series(1, 1000) id; GRANT SELECT ON numbers TO reader;
                    CREATE TABLE copied AS SELECT 1 n; CREATE TABLE at_home AS SELECT 1 n""");
            String design = "{" + NUMBERS + ", reference: [copied]}";
            growing.apply(design);

            LocalNodeAdder.add(new LocalFolder(growing.folder()), growing.cluster(), Progress.NONE);

            assertThat(growing.problems()).isEmpty();
            assertThat(rows(growing.node(1), "SELECT has_table_privilege('reader', 'numbers', 'SELECT')"))
                    .containsExactly("t");
            assertThat(growing.apply(design).rowsMoved()).isBetween(400L, 600L);
            assertThat(growing.problems()).isEmpty();
        }
    }

    private static void createNumbers() throws SQLException {
        test.onEveryNode("CREATE TABLE numbers (id int PRIMARY KEY)");
        execute(test.node(0), "INSERT INTO numbers SELECT generate_series(1, 1000)");
    }

    private static Layout layout() {
        try (NodeSession home = test.cluster().homeSession()) {
            return ClusterSchema.read(home).layout(test.cluster().refresh());
        }
    }

    /** The table's rows on all nodes, sorted. */
    private static List<String> everywhere(String table) throws SQLException {
        List<String> all = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            all.addAll(rows(test.superuser(node), "SELECT t::text FROM " + table + " t"));
        }
        return all.stream().sorted().toList();
    }
}
