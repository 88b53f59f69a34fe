package io.shardwright.app.command.node;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.Router;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Rows arrive on another node as they left, and subscribers see no move that the operator has not allowed. */
class MovedValuesSuite {
    private static final String DESIGN =
            "{groups: {g: {splitAt: [[100]], tables: {items: {k: 1}}}}, reference: [rates]}";
    private static final String TAX =
            "CREATE OR REPLACE FUNCTION tax(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1 * ";
    private static final String STALE = "generated column taxed has a value that its expression no longer gives";

    private TestCluster nodes;
    private Console console;
    private Router router;
    private NodeLogin user;

    @BeforeEach
    void start() throws Exception {
        nodes = TestCluster.start(2);
        console = new Console(nodes.folder());
        router = Router.start(nodes.cluster(), Loopback.address(0));
        user = nodes.user(router.port());
        execute(user, TAX + 2 + ";" + """
                CREATE TABLE items (k int PRIMARY KEY, price int, taxed int GENERATED ALWAYS AS (tax(price) + 1) STORED);
                CREATE TABLE rates (
                    k int PRIMARY KEY, note text, price int, taxed int GENERATED ALWAYS AS (tax(price)) STORED,
                    fee int, taxed_fee int GENERATED ALWAYS AS (tax(fee)) STORED);
                CREATE TABLE notes (LIKE items INCLUDING ALL);
                INSERT INTO items SELECT n, n FROM generate_series(1, 199) n;
                INSERT INTO rates (k, price, fee) VALUES (1, 10, 1), (2, 20, 2), (3, 30, 3); INSERT INTO notes VALUES (1, 10)""");
    }

    @AfterEach
    void stop() {
        try {
            assertThat(nodes.problems()).isEmpty();
        } finally {
            router.close();
            nodes.close();
        }
    }

    @Test
    void eachCommandRefusesToRecomputeAGeneratedValue() throws Exception {
        List<String> before = contents();
        execute(user, TAX + 3);
        assertThatThrownBy(() -> nodes.apply(DESIGN))
                .hasMessageContainingAll(
                        "199 rows of public.items", "3 rows of public.rates", STALE, "Nothing was changed");
        assertThat(nodes.cluster().refresh().groups()).isEmpty();

        execute(user, TAX + 2);
        nodes.apply(DESIGN);
        execute(user, TAX + 3);
        assertThat(console.fails("node drain node2"))
                .contains("100 rows of public.items on node2", STALE, "UPDATE public.items SET price = price;");
        console.succeeds("plan cancel");
        assertThat(console.fails("node add")).contains("public.rates", STALE);
        assertThat(console.fails("node drain node1")).contains("1 row of public.notes", STALE);
        assertThatThrownBy(() -> execute(user, "UPDATE items SET k = 1000 WHERE k = 1"))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("0A000"))
                .hasMessageContaining("column taxed of public.items would change");
        assertThat(nodes.cluster().refresh().nodes()).hasSize(2);
        assertThat(contents()).isEqualTo(before);

        execute(user, "ALTER TABLE public.notes ALTER taxed DROP EXPRESSION");
        execute(user, "UPDATE public.items SET price = price");
        execute(user, "UPDATE items SET k = 1000 WHERE k = 1");
        before = contents();
        console.succeeds("node drain node1");
        assertThat(contents()).isEqualTo(before).contains("1|10|21", "1000|1|4");
    }

    @Test
    void aFunctionThatIsReplacedDuringAMoveStopsIt() throws Exception {
        nodes.apply(DESIGN);
        List<String> before = contents();
        try (Maintenance maintenance = Maintenance.begin(nodes.cluster());
                Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
            int[] gaps = {0};
            assertThatThrownBy(() -> reshaper.reshape(
                            "g",
                            maintenance.state().groups().get("g").map().reassign(shard -> "node1"),
                            (rows, bytes) -> {
                                if (++gaps[0] == 2) {
                                    replaceFunction();
                                }
                                return true;
                            }))
                    .hasMessageContaining("column taxed of public.items would change");
        }
        assertThat(contents()).isEqualTo(before);
    }

    @Test
    void aCopyKeepsTheGeneratedValuesThatTheOriginalKeeps() throws Exception {
        nodes.apply(DESIGN);
        execute(user, TAX + 3);
        execute(user, "UPDATE rates SET note = 'seen'");
        execute(
                user,
                "UPDATE rates SET k = k WHERE k = 1; UPDATE rates SET fee = 5 WHERE k = 2; UPDATE rates SET price = price WHERE k = 3");
        for (int node = 0; node < 2; node++) {
            assertThat(rows(nodes.node(node), "SELECT * FROM rates ORDER BY k"))
                    .containsExactly("1|seen|10|20|1|2", "2|seen|20|40|5|15", "3|seen|30|90|3|6");
        }
    }

    @Test
    void everyValuePassesUnchangedThroughATablesOwner() throws Exception {
        execute(user, """
                CREATE DOMAIN document AS jsonb; CREATE TYPE pair AS (words text, doc json);
                CREATE FUNCTION shout(text) RETURNS pair LANGUAGE sql RETURN (upper($1), NULL)::pair;
                CREATE CAST (text AS pair) WITH FUNCTION shout;
                CREATE TABLE odd (
                    k int CHECK (tax(k) > 0), id int GENERATED ALWAYS AS IDENTITY, "c1?" text, source char(3), doc json, tree document,
                    docs jsonb[], two pair, grid int[], bits bit(3), raw bytea, ratio float8, flag boolean, span interval, gone int);
                ALTER TABLE odd DROP gone;
                INSERT INTO odd (k, "c1?", source, doc, tree, docs, two, grid, bits, raw, ratio, flag, span)
                SELECT 150, words, 'a', E'{"a":  1,\\n"a": "\\\\u0000"}', to_jsonb(words), ARRAY['null', '"x"', NULL]::jsonb[],
                       (words, NULL)::pair, '[0:1]={1,NULL}', '101', '\\x005c0a', 0.1::float8 + 0.2, true, '-1 day 2 seconds'
                FROM unnest(ARRAY['', NULL, '\\N', '\\.', 'null', E'a\\t"b"\\r\\n\\b\\f\\013\\001\\\\', repeat('é🙂', 300000)]) words""");
        String query = "SELECT id, md5(odd::text), num_nulls(two, tree) FROM odd ORDER BY id";
        List<String> before = rows(user, query);
        nodes.apply("{groups: {g: {splitAt: [[100]], tables: {odd: {k: 1}}}}}");
        assertThat(rows(nodes.node(1), query)).hasSize(7).isEqualTo(before);
    }

    @Test
    void publishedRowsMoveOnlyOnceThatIsAllowed() throws Exception {
        execute(
                nodes.node(0),
                "CREATE PUBLICATION changes FOR TABLE items; CREATE PUBLICATION of_home FOR TABLE notes, rates");
        assertThatThrownBy(() -> nodes.apply(DESIGN))
                .hasMessageContainingAll(
                        "1 obstacle", "Publication changes on node1", "shardwright publication allow changes");
        assertThat(console.fails("publication allow change")).contains("No node has a publication change");
        console.succeeds("publication allow changes");
        assertThat(nodes.apply(DESIGN).rowsMoved()).isEqualTo(100);

        execute(nodes.superuser(1), "CREATE PUBLICATION everything FOR ALL TABLES");
        assertThat(console.fails("node drain node2")).contains("Publication everything on node2");
        assertThat(rows(nodes.node(1), "SELECT count(*) FROM items")).containsExactly("100");
        console.succeeds("plan cancel");
        console.succeeds("publication allow everything");
        assertThat(console.fails("node drain node1")).contains("Publication of_home on node1 has table public.notes");
        console.succeeds("publication allow of_home");
        console.succeeds("node drain node1");
        assertThat(console.json("publication deny changes").toString())
                .isEqualTo("{\"allowed\":[\"everything\",\"of_home\"]}");
    }

    private void replaceFunction() {
        try {
            execute(user, TAX + 3);
        } catch (SQLException e) {
            throw new AssertionError(e);
        }
    }

    private List<String> contents() throws SQLException {
        return Stream.of(
                        rows(user, "SELECT * FROM items ORDER BY k"),
                        rows(user, "SELECT * FROM rates ORDER BY k"),
                        rows(user, "TABLE notes"))
                .flatMap(List::stream)
                .toList();
    }
}
