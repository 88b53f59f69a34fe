package io.shardwright.sql.route;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.syntax.Expression;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;
import net.jqwik.api.statistics.Statistics;

/** Whenever a constant's value is said to be known, a live server must agree. */
class ConstantsTest {
    private static final String ZONE = "America/New_York";
    private static final Constants CONSTANTS =
            new Constants(null, new Arguments(List.of(), Optional.of(ZoneId.of(ZONE))));

    private static Connection connection;

    @BeforeContainer
    static void connect() throws Exception {
        connection = LiveServer.newDatabase("constants");
        LiveServer.execute(connection, "SET TimeZone = '" + ZONE + "'");
    }

    @AfterContainer
    static void close() throws SQLException {
        connection.close();
    }

    @Provide
    Arbitrary<String> constants() {
        Arbitrary<String> literals = Arbitraries.of(
                "0",
                "1",
                "42",
                "32768",
                "2147483648",
                "9223372036854775808",
                "2.5",
                "3.50",
                "1e3",
                "42.0",
                "true",
                "NULL",
                "'7'",
                "' 7 '",
                "'1.5'",
                "'a  '",
                "'t'",
                "'2024-03-10'",
                "'2024-03-10 02:30'",
                "'2024-11-03 01:30'",
                "'2024-06-01 23:59:59.9999995+09'",
                "'infinity'",
                "'{C0FFEE00-12344ABC-8DEF0123-456789AB}'");
        Arbitrary<String> steps = Arbitraries.oneOf(
                Arbitraries.of(KeyType.class).map(type -> "(%s)::" + type.catalogName()),
                Arbitraries.of("-(%s)", "+(%s)", "(%s)::float8", "(%s)::char", "(%s)::numeric(3, 0)"));
        return Combinators.combine(literals, steps.list().ofMaxSize(2))
                .as((literal, applied) -> applied.stream().reduce(literal, (sql, step) -> step.formatted(sql)));
    }

    @Property(tries = 3000, seed = "1")
    void aCastGivesTheServersValue(@ForAll("constants") String sql, @ForAll KeyType type) {
        Optional<KeyValue> value = CONSTANTS.value(Parser.parseExpression(sql), type);

        Optional<Boolean> agrees = value.flatMap(known ->
                ask("CAST(" + sql + " AS " + type.sqlName() + ") IS NOT DISTINCT FROM " + type.literal(known)));

        assertThat(agrees).isNotEqualTo(Optional.of(false));
        Statistics.collect(agrees.isPresent());
        Statistics.coverage(coverage -> coverage.check(true).percentage(share -> share > 10));
    }

    @Property(tries = 3000, seed = "2")
    void aComparedValueIsTheOneThatTheServerFindsEqual(@ForAll("constants") String sql, @ForAll KeyType type) {
        Expression expression = Parser.parseExpression(sql);
        List<KeyValue> values = CONSTANTS.compared(expression, type.widest());

        Optional<Boolean> agrees = values == null
                ? Optional.empty()
                : ask(
                        values.isEmpty()
                                ? "(" + sql + ") IS NULL"
                                : type.widest().literal(values.get(0)) + " = (" + sql + ")");

        assertThat(agrees).isNotEqualTo(Optional.of(false));
        Statistics.collect(agrees.isPresent());
        Statistics.coverage(coverage -> coverage.check(true).percentage(share -> share > 10));
    }

    /** Empty if the server refuses, which it then does on whichever node the statement is sent to. */
    private static Optional<Boolean> ask(String condition) {
        try {
            return Optional.of("t".equals(LiveServer.value(connection, "SELECT " + condition)));
        } catch (SQLException refused) {
            return Optional.empty();
        }
    }
}
