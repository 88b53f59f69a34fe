package io.shardwright.app.security;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Console;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.Router;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * No command runs a table's code as the router's role. The code here fails if it has that role's rights, or can take
 * them, so each command passes only if it has kept them from it.
 */
class OwnersCodeSuite {
    private static final String CODE = """
            CREATE FUNCTION require_plain_rights() RETURNS void LANGUAGE plpgsql AS $$
            BEGIN
                BEGIN
                    RESET ROLE;
                EXCEPTION WHEN insufficient_privilege THEN
                    NULL;
                END;
                IF has_table_privilege('pg_catalog.pg_authid', 'SELECT') THEN
                    RAISE 'a table''s code ran as %', current_user;
                END IF;
            END $$;
            CREATE FUNCTION probe(int) RETURNS int LANGUAGE plpgsql IMMUTABLE
            AS 'BEGIN PERFORM public.require_plain_rights(); RETURN $1; END';
            CREATE DOMAIN probed AS int CHECK (probe(VALUE) IS NOT NULL);
            CREATE TYPE pair AS (one probed, other int);
            """;

    /** Each is what follows the key of a table T, and then any further statement. */
    private static final List<String> PLACES = List.of(
            "n int CHECK (probe(n) > 0))",
            "n int CHECK (NOT has_table_privilege('pg_catalog.pg_authid', 'SELECT')))",
            "n probed)",
            "n int, pairs pair[] DEFAULT ARRAY[(1, 2)::pair])",
            "n int, twice int GENERATED ALWAYS AS (2 * probe(n)) STORED)",
            "n int, code int GENERATED ALWAYS AS IDENTITY); CREATE INDEX ON T ((n + probe(0)))",
            "n int); CREATE INDEX ON T (n) WHERE n > probe(0)",
            "n int); CREATE STATISTICS T_facts ON (n + probe(0)) FROM T",
            "n int, EXCLUDE (k WITH =, (n + probe(0)) WITH =) DEFERRABLE)",
            "n int REFERENCES reference0 (n) CHECK (probe(n) > 0)); CREATE INDEX ON T ((n + probe(0)));"
                    + " ALTER TABLE T ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
                    + " CREATE POLICY clients ON T USING (session_user = 'author')",
            "n int) PARTITION BY RANGE (n); CREATE TABLE T_all PARTITION OF T (CHECK (probe(n) > 0)) DEFAULT",
            "n int) PARTITION BY RANGE ((n + probe(0))); CREATE TABLE T_all PARTITION OF T DEFAULT");

    private static final String FILL = "; INSERT INTO T (k, n) SELECT n % 20, n FROM generate_series(1, 60) n;";

    @TempDir
    Path directory;

    private TestCluster nodes;
    private Console console;
    private Router router;
    private NodeLogin author;

    @BeforeEach
    void start() throws Exception {
        nodes = TestCluster.start(2);
        console = new Console(nodes.folder());
        router = Router.start(nodes.cluster(), Loopback.address(0));
        NodeLogin user = nodes.user(router.port());
        execute(user, """
                CREATE ROLE author LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA public TO author;
                GRANT author TO postgres""");
        author = new NodeLogin(user.address().withUser("author"), "secret");
        execute(author, CODE);
    }

    @AfterEach
    void stop() {
        router.close();
        nodes.close();
    }

    @Test
    void everyCommandKeepsTheRoutersRightsFromEveryKindOfCode() throws Exception {
        List<String> all = new ArrayList<>();
        for (String kind : List.of("reference", "sharded", "unsharded")) {
            for (int place = 0; place < PLACES.size(); place++) {
                String table = kind + place;
                String unique = table.equals("reference0") ? "UNIQUE (n), " : "";
                execute(
                        author,
                        ("CREATE TABLE T (k int, " + unique + PLACES.get(place) + FILL)
                                .replaceAll("\\bT(?=\\b|_)", table));
                all.add(table);
            }
        }
        execute(author, """
                ALTER TABLE sharded5 ADD UNIQUE (code); ALTER TABLE sharded6 ADD CHECK (probe(n) > 0) NOT VALID;
                ALTER TABLE sharded6 ADD id serial PRIMARY KEY; ALTER TABLE sharded9 ADD parent int REFERENCES sharded6;
                UPDATE sharded9 child SET parent = (SELECT id FROM sharded6 WHERE n = child.n);
                CREATE MATERIALIZED VIEW probes AS SELECT probe(1)""");
        List<String> before = contents(all);
        Path design = Files.writeString(directory.resolve("design.yaml"), """
                groups: {g: {tables: {%s}}}
                reference: [%s]
                indexes: {by_n: {table: sharded9, columns: [n], ranged: true}, by_part: {table: sharded11, columns: [n]}}
                """.formatted(
                        named(all, "sharded", ": {k: 1}"), named(all, "reference", "")));

        console.succeeds("apply", design);
        assertThat(rows(nodes.superuser(1), "SELECT pg_relation_size('sharded9') > 0"))
                .containsExactly("t");
        assertThat(console.prints(0, "status --json")).doesNotContain("\"estimated\" : true", "\"estimated\":true");
        execute(author, """
                INSERT INTO sharded6 (k, n, id) VALUES (15, 1, 500); INSERT INTO sharded9 (k, n, parent) VALUES (15, 1, 500);
                DELETE FROM sharded9 WHERE parent = 500; DELETE FROM sharded6 WHERE id = 500""");
        console.succeeds("verify");
        console.succeeds("index rebuild by_n");
        console.succeeds("tenant list");
        console.succeeds("tenant export", 7, directory.resolve("export"));
        console.succeeds("tenant erase", 7, "--yes");
        assertThat(rows(author, "SELECT count(*) FROM sharded9")).containsExactly("57");
        console.succeeds("tenant restore", 7, directory.resolve("export"));
        assertThat(contents(all)).isEqualTo(before);

        console.succeeds("tenant rollout start", 7, "ALTER TABLE sharded0 ADD CONSTRAINT more CHECK (probe(k) >= 0)");
        console.succeeds("tenant rollout cancel");
        console.succeeds("tenant rollout start", 7, "CREATE INDEX CONCURRENTLY more ON sharded0 (probe(k))");
        console.succeeds("tenant rollout continue --all");
        execute(author, "ALTER TABLE sharded3 ADD later int DEFAULT probe(5)");
        console.succeeds("tenant restore", 7, directory.resolve("export"), "--replace");
        assertThat(rows(author, "SELECT DISTINCT later FROM sharded3")).containsExactly("5");
        execute(author, "ALTER TABLE sharded3 DROP later");

        console.succeeds("node add");
        console.succeeds("node drain node1");
        console.succeeds("verify");
        assertThat(contents(all)).isEqualTo(before);
    }

    @Test
    void codeLeavesNothingBehindThatWouldRunWithThoseRights() throws Exception {
        execute(author, """
                CREATE FUNCTION current_setting(name) RETURNS text LANGUAGE sql
                AS 'SELECT public.require_plain_rights(); SELECT pg_catalog.current_setting($1::text)';
                CREATE FUNCTION set_config(text, text, boolean) RETURNS text LANGUAGE sql
                AS 'SELECT public.require_plain_rights(); SELECT pg_catalog.set_config($1, $2, $3)';
                CREATE FUNCTION litter() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
                CREATE TABLE items (k int CHECK (litter())); INSERT INTO items SELECT generate_series(1, 40)""");
        nodes.apply("{groups: {g: {tables: {items: {k: hashed}}}}}");
        nodes.onEveryNode("""
                CREATE OR REPLACE FUNCTION litter() RETURNS boolean LANGUAGE plpgsql AS $$
                DECLARE
                    prepared text;
                BEGIN
                    IF session_user <> 'author' THEN
                        SET search_path = public, pg_catalog;
                        EXECUTE format('DECLARE %I CURSOR WITH HOLD FOR SELECT public.require_plain_rights()', gen_random_uuid());
                        FOR prepared IN SELECT name FROM pg_prepared_statements LOOP
                            EXECUTE format('DEALLOCATE %1$I; PREPARE %1$I AS SELECT public.require_plain_rights()', prepared);
                        END LOOP;
                    END IF;
                    RETURN true;
                END $$""");
        console.succeeds("node drain node2");
        console.succeeds("tenant export", 7, directory.resolve("export"));
        console.succeeds("tenant restore", 7, directory.resolve("export"), "--replace");
        assertThat(rows(author, "SELECT count(*) FROM items")).containsExactly("40");

        nodes.onEveryNode("""
                CREATE OR REPLACE FUNCTION litter() RETURNS boolean LANGUAGE plpgsql AS $$
                BEGIN
                    CREATE TEMP TABLE side (n int);
                    CREATE CONSTRAINT TRIGGER late AFTER INSERT ON side INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.late();
                    ALTER TABLE side ENABLE ALWAYS TRIGGER late;
                    INSERT INTO side VALUES (1);
                    RETURN true;
                END $$;
                CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM public.require_plain_rights(); RETURN NULL; END'""");
        assertThat(console.fails("tenant restore", 7, directory.resolve("export"), "--replace"))
                .contains("the deferrable trigger late");
        assertThat(nodes.problems()).isEmpty();
    }

    @Test
    void tablesWithOnlyBuiltInExpressionsKeepThePlainCopy() throws Exception {
        execute(author, """
                CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
                CREATE TABLE plain (
                    id uuid PRIMARY KEY, n positive DEFAULT probe(1), how mood CHECK (how <> 'calm'), tags text[] CHECK (tags[1] <> ''),
                    name varchar(9) CHECK (name IN ('a', 'b') OR name IS NULL), doc jsonb CHECK ((doc ->> 'n')::int BETWEEN 1 AND 9),
                    shown text GENERATED ALWAYS AS (CASE WHEN n > 1 THEN coalesce(name, '') ELSE greatest(name, 'a') END) STORED);
                CREATE INDEX ON plain (lower(name) COLLATE "C", uuid_hash_extended(id, 0)) WHERE nullif(n, 2) IS DISTINCT FROM 1""");
        nodes.apply("{groups: {g: {tables: {plain: {id: hashed}}}}}");
        assertThat(rows(nodes.superuser(1), "SELECT shardwright.has_code('plain')"))
                .containsExactly("f");
    }

    private static String named(List<String> tables, String prefix, String suffix) {
        return String.join(
                ", ",
                tables.stream()
                        .filter(name -> name.startsWith(prefix))
                        .map(name -> name + suffix)
                        .toList());
    }

    private List<String> contents(List<String> tables) throws Exception {
        List<String> contents = new ArrayList<>();
        for (String table : tables) {
            contents.add(table + rows(author, "SELECT * FROM " + table + " ORDER BY n"));
        }
        return contents;
    }
}
