package io.shardwright.sql.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.core.text.Resource;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Parser;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans the statements of plans.txt, and has a live server run every text of each plan. */
class DdlPlannerTest {
    private static Connection connection;
    private static DdlContext context;

    record Case(String sql, List<String> expected) {
        @Override
        public String toString() {
            return sql;
        }
    }

    @BeforeAll
    static void createSchema() throws IOException, SQLException {
        connection = LiveServer.newDatabase("ddl");
        LiveServer.execute(connection, resource("schema.sql"));
        ShardedTable byCustomer = new ShardedTable("customer", List.of("customer_id"));
        Layout layout = new Layout(
                List.of("node1", "node2"),
                Map.of("customer", group("customer"), "session", group("session")),
                Map.of(
                        TableName.of("customers"), byCustomer,
                        TableName.of("orders"), byCustomer,
                        TableName.of("items"), byCustomer,
                        TableName.of("payments"), byCustomer,
                        TableName.of("sessions"), new ShardedTable("session", List.of("session_id"))),
                Set.of(TableName.of("currencies"), TableName.of("empty_lookup")),
                List.of(new LocalFunction(TableName.of("declared_local"), "customer", List.of())));
        context = new DdlContext(
                LiveServer.schema(connection),
                layout,
                List.of("public"),
                "ddl",
                "ddl_router",
                () -> "'2024-01-01'::timestamptz");
        LiveServer.execute(connection, "UPDATE customers SET email = ''");
    }

    @AfterAll
    static void close() throws SQLException {
        connection.close();
    }

    private static Group group(String name) {
        return new Group(
                name, List.of(new KeyField(KeyType.INT8, true)), Placement.defaultFor(true), ShardMap.single("node1"));
    }

    private static String resource(String name) {
        return Resource.text(DdlPlannerTest.class, name);
    }

    static List<Case> cases() throws IOException {
        List<Case> cases = new ArrayList<>();
        for (String line : resource("plans.txt").lines().toList()) {
            if (line.startsWith(" ")) {
                cases.get(cases.size() - 1).expected().add(line.strip());
            } else if (!line.isEmpty() && !line.startsWith("#")) {
                cases.add(new Case(line, new ArrayList<>()));
            }
        }
        return cases;
    }

    @ParameterizedTest
    @MethodSource("cases")
    void plans(Case test) throws SQLException {
        String first = test.expected().get(0);
        String cause = first.substring(first.indexOf(' ') + 1);
        if (first.startsWith("refused:")) {
            assertThatThrownBy(() -> plan(test.sql()))
                    .as(test.sql())
                    .isInstanceOfSatisfying(ShardwrightException.class, e -> {
                        assertThat(e.getMessage() + " " + e.remedy().orElseThrow())
                                .as(test.sql())
                                .contains(cause);
                        assertThat(e.state()).isEqualTo(SqlState.FEATURE_NOT_SUPPORTED);
                    });
            return;
        }
        DdlPlan plan = plan(test.sql());
        if (first.startsWith("guarded:")) {
            assertThatThrownBy(() -> run(plan, plan.home()))
                    .as(test.sql())
                    .isInstanceOfSatisfying(SQLException.class, e -> {
                        assertThat(e.getMessage()).contains(cause);
                        assertThat(e.getSQLState()).isEqualTo("0A000");
                    });
            return;
        }
        assertThat(describe(test.sql(), plan)).as(test.sql()).isEqualTo(test.expected());
        if (plan.outsideTransaction()) {
            assertThatThrownBy(() -> run(plan, plan.home())).hasMessageContaining("inside a transaction block");
        } else {
            run(plan, plan.home());
            run(plan, plan.others().orElse(plan.home()));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE USER login_test PASSWORD %s",
                "DO $$ BEGIN CREATE ROLE login_test LOGIN PASSWORD %s; END $$"
            })
    void everyNodeGetsOneVerifier(String template) throws SQLException {
        DdlPlan plan = plan(template.formatted("'it''s secret'"));
        assertThat(plan.others()).contains(plan.home());
        assertThat(plan.home()).doesNotContain("secret");
        LiveServer.execute(connection, "BEGIN; " + plan.home());
        String stored = LiveServer.value(connection, "SELECT rolpassword FROM pg_authid WHERE rolname = 'login_test'");
        LiveServer.execute(connection, "ROLLBACK");
        assertThat(plan.home()).contains(stored);
        assertThat(plan("ALTER ROLE ddl_app PASSWORD '" + stored + "'").home()).contains(stored);
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "pass\u00adwörd Ⅸ", "bell\007é"})
    void aVerifierIsTheServersOwnForTheSameSalt(String password) throws SQLException {
        LiveServer.execute(connection, "BEGIN; ALTER ROLE ddl_app PASSWORD " + Quoting.literal(password));
        String stored = LiveServer.value(connection, "SELECT rolpassword FROM pg_authid WHERE rolname = 'ddl_app'");
        LiveServer.execute(connection, "ROLLBACK");
        assertThat(ScramVerifier.of(password, Base64.getDecoder().decode(stored.split("[$:]")[2])))
                .isEqualTo(stored);
    }

    private static DdlPlan plan(String sql) {
        return DdlPlanner.plan(sql, Parser.parse(sql), context);
    }

    private static void run(DdlPlan plan, String statement) throws SQLException {
        LiveServer.execute(connection, "BEGIN");
        try {
            for (List<String> part : List.of(
                    plan.before(),
                    List.of(statement),
                    plan.after(),
                    plan.fill().stream().toList())) {
                for (String sql : part) {
                    // This server is no node. PlacementsSuite runs the steps that call a node's routines.
                    if (!sql.matches(".*(PERFORM|CALL) shardwright\\..*")) {
                        LiveServer.execute(connection, sql);
                    }
                }
            }
        } finally {
            LiveServer.execute(connection, "ROLLBACK");
        }
    }

    private static List<String> describe(String sql, DdlPlan plan) {
        boolean temporary = plan.effects().has(Trait.TEMPORARY_OBJECTS);
        List<String> lines = new ArrayList<>(List.of((plan.others().isPresent() ? "everywhere" : "home")
                + (plan.changesSchema() || (temporary && plan.others().isEmpty()) ? "" : ", same schema")
                + (temporary ? ", temporary" : "")
                + (plan.outsideTransaction() ? ", outside a transaction" : "")
                + (plan.before().isEmpty() ? "" : ", guards")));
        if (!plan.home().equals(sql)) {
            lines.add("home: " + plan.home());
        }
        plan.others().filter(text -> !text.equals(plan.home())).ifPresent(text -> lines.add("others: " + text));
        plan.after().forEach(text -> lines.add("after: " + text));
        plan.fill().ifPresent(text -> lines.add("fill: " + text));
        return lines.stream().map(line -> line.replaceAll(" +", " ").strip()).toList();
    }
}
