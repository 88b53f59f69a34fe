package io.shardwright.sql.route;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Arguments.Parameter;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.planner.Shop;
import io.shardwright.sql.prune.Literals;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoutingTest {
    private static final Target PLAN = new Target.NeedsPlan();

    private static Routing route(String sql) throws Exception {
        return Routing.of(Parser.parse(sql), Shop.context());
    }

    private static Literals literals(String sql) {
        return Shape.split(sql).get(0)::value;
    }

    private static Target target(String sql, Parameter... parameters) throws Exception {
        return route(sql).target(literals(sql), new Arguments(List.of(parameters), Optional.empty()));
    }

    private static Parameter text(int type, String value) {
        return new Parameter(type, false, value.getBytes(UTF_8));
    }

    private static Target on(String node) {
        return new Target.OneNode(node);
    }

    @Test
    void oneRoutingServesEveryStatementOfItsShape() throws Exception {
        String shape = "SELECT 7 FROM first_customer f, customers c WHERE c.id = %d";
        Routing routing = route(shape.formatted(150));

        assertThat(routing.target(literals(shape.formatted(5)), Shop.NO_ARGUMENTS))
                .isEqualTo(on("node1"));
        assertThat(routing.target(literals(shape.formatted(250)), Shop.NO_ARGUMENTS))
                .isEqualTo(PLAN);
    }

    @Test
    void aPositionIsNotPartOfTheShape() throws Exception {
        String shape = "SELECT * FROM (SELECT DISTINCT ON (%d) id, country FROM customers) s WHERE id = 150";

        assertThat(route(shape.formatted(1)).target(literals(shape.formatted(2)), Shop.NO_ARGUMENTS))
                .isEqualTo(PLAN);
    }

    @Test
    void parametersAreReadByTheirTypes() throws Exception {
        String sql = "SELECT * FROM customers WHERE id = $1";

        assertThat(target(sql, new Parameter(20, true, Longs.toByteArray(150)))).isEqualTo(on("node2"));
        assertThat(target(sql, new Parameter(21, true, new byte[] {1, 0}))).isEqualTo(on("node3"));
        assertThat(target(sql, text(1700, "150.00"))).isEqualTo(on("node2"));
        assertThat(target(sql, text(701, "150"))).isEqualTo(PLAN);
        assertThat(target(sql, new Parameter(0, true, Longs.toByteArray(150)))).isEqualTo(PLAN);
        assertThat(target(sql, new Parameter(20, false, null))).isEqualTo(on("node1"));
        assertThat(target(sql)).isEqualTo(PLAN);
    }

    @Test
    void arraysAreReadInBothForms() throws Exception {
        String sql = "SELECT * FROM customers WHERE id = ANY ($1)";
        ByteBuffer array =
                ByteBuffer.allocate(40).putInt(1).putInt(1).putInt(23).putInt(3).putInt(1);
        array.putInt(4).putInt(101).putInt(-1).putInt(4).putInt(199);

        assertThat(target(sql, new Parameter(1007, true, array.array()))).isEqualTo(on("node2"));
        assertThat(target(sql, text(1016, "{201, NULL,\"300\"}"))).isEqualTo(on("node3"));
        assertThat(target(sql, text(1016, "{1,300}"))).isEqualTo(PLAN);
        assertThat(target(sql, text(1016, "{{201},{1}}"))).isEqualTo(PLAN);
    }

    @Test
    void aLocalTimeIsInTheSessionsZone() throws Exception {
        String sql = "SELECT * FROM events WHERE device = 'm' AND at = '2024-01-01 03:00'";
        Arguments tokyo = new Arguments(List.of(), Optional.of(ZoneId.of("Asia/Tokyo")));

        assertThat(route(sql).target(literals(sql), Shop.NO_ARGUMENTS)).isEqualTo(on("node3"));
        assertThat(route(sql).target(literals(sql), tokyo)).isEqualTo(on("node2"));
        assertThat(target(sql)).isEqualTo(PLAN);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            SELECT lower(name) FROM customers                         |
            SELECT * FROM customers FOR SHARE                         | LOCKS_ROWS
            UPDATE customers SET name = ''                            | WRITES
            UPDATE customers SET id = 1                               | WRITES FEEDS
            DELETE FROM merchants                                     | WRITES FEEDS
            SELECT credit(1, 1)                                       | WRITES FEEDS
            SELECT * FROM recent_orders                               | READS_NOW
            INSERT INTO orders (customer_id, id) VALUES (1, 1)        | WRITES READS_NOW
            INSERT INTO orders (customer_id, placed) VALUES (1, NULL) | WRITES USES_SEQUENCES
            SELECT pg_advisory_lock(1)                                | HOLDS_SESSION_STATE
            SELECT pg_advisory_xact_lock(1)                           |
            SELECT pg_notify('a', 'b')                                | NOTIFIES
            SELECT set_config('a.b', 'c', false)                      | CHANGES_SETTINGS
            SELECT * FROM missing                                     | NAMES_UNKNOWN
            SELECT missing()                                          | NAMES_UNKNOWN
            SELECT * FROM information_schema.tables, pg_class         |
            """)
    void effects(String sql, String expected) throws Exception {
        Routing routing = route(sql);

        assertThat(Arrays.stream(Effect.values()).filter(routing::has).map(Effect::name))
                .containsExactlyInAnyOrder(expected == null ? new String[0] : expected.split(" "));
    }

    @Test
    void settingsAreNamedByLiteralsAndParameters() throws Exception {
        String sql = "SELECT set_config('TimeZone', 'UTC', true), set_config($1, '', true)";
        Arguments named = new Arguments(List.of(text(25, "app.user")), Optional.empty());
        String computed = "SELECT set_config(key, '', true) FROM settings";

        assertThat(route(sql).settings(literals(sql), named)).contains(Set.of("timezone", "app.user"));
        assertThat(route(computed).settings(literals(computed), named)).isEmpty();
    }

    @Test
    void aGroupThatIsBeingSpreadIsRefused() throws Exception {
        Layout layout = Shop.context().layout();
        Map<String, Group> groups = new HashMap<>(layout.groups());
        groups.put("customer", Group.placeholder("node1"));
        PlanningContext spreading = new PlanningContext(
                Shop.context().schema(),
                new Layout(
                        layout.nodes(),
                        groups,
                        layout.shardedTables(),
                        layout.referenceTables(),
                        layout.localFunctions()),
                List.of("public"));

        for (String sql : List.of("TABLE large_orders", "INSERT INTO customers VALUES (1)", "SELECT order_count()")) {
            assertThatThrownBy(() -> Routing.of(Parser.parse(sql), spreading))
                    .hasMessageContaining("still being spread");
        }
    }
}
