package io.shardwright.sql.parser;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.text.Json;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.io.IOException;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A live server is the judge of how text is cut into tokens, how operators group and what columns are named. */
class ServerAgreementTest {
    private static Connection connection;

    @BeforeAll
    static void connect() throws IOException, SQLException {
        connection = LiveServer.newDatabase("agreement");
        LiveServer.execute(connection, "CREATE TABLE customers ()");
    }

    @AfterAll
    static void close() throws SQLException {
        connection.close();
    }

    static List<String> traps() throws IOException {
        try (InputStream lines = ServerAgreementTest.class.getResourceAsStream("lexer-traps.jsonl")) {
            return Json.MAPPER.readerFor(String.class).<String>readValues(lines).readAll();
        }
    }

    @ParameterizedTest
    @MethodSource("traps")
    @ValueSource(
            strings = {
                "SELECT 0x1F, 0o17, 0b1_01, 1_000.5_0e1_0, .5, 5., 007, 2147483648, 0xFFFFFFFFFFFFFFFFF",
                "SELECT U&'d!0061t!+01F600!!' /* c */ UESCAPE '!', U&'\\D83D\\DE00' AS U&\"\\0061\"",
                "SELECT E'\\303\\251\\xc3\\xa9\\u00e9\\U0001F600\\q\\x''\\\\', E'a' -- c\n '\\n', B'1'\n'0'",
                "SELECT 1*-2, 1+-+2, 2<-1, 2>=-1, 1!=2, 3 OPERATOR(pg_catalog.*) 1 + 1, 2--1\r+1",
                "SELECT $é$a$$é$ a$b$, N'n', 1 AS aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaÉz",
                "SELECT 1 and, 2 like, (3) is, 4 \"year\", ((SELECT 1) + 1), ((SELECT 1) UNION SELECT 1), (VALUES (1))",
                "SELECT CASE WHEN true THEN 1 END, CASE WHEN true THEN 1 ELSE abs(1) END, 1::float(3), abs(1)::text, true, null",
                "SELECT trim(leading from 'a'), trim('a'), extract(year from date '2020-01-01'), position('a' in 'b'), coalesce(1)",
                "SELECT interval '1' day, timestamp with time zone '2020-01-01', current_user, row(1), (1, 2), ARRAY[[1]], EXISTS (SELECT)",
                "SELECT 'a' COLLATE \"C\", collation for ('a'), 'a' IS NORMALIZED, 'a' SIMILAR TO 'a', (ROW(1)).f1, (SELECT 1 AS x)",
                "SELECT (1 = 1) IS NOT TRUE, 1 IS DISTINCT FROM 2, (date '2020-01-01', interval '1') OVERLAPS (date '2020-01-01', interval '1')",
                "SELECT json_object('a': 1), json_arrayagg(1 ORDER BY 1), json_value('1'::jsonb, '$' RETURNING int DEFAULT 2 ON ERROR)",
                "SELECT * FROM json_table('[1]', '$[*]' AS p PASSING 1 AS x COLUMNS (n FOR ORDINALITY, v int PATH '$' DEFAULT 1 ON EMPTY,"
                        + " NESTED PATH '$' COLUMNS (w text EXISTS PATH '$')) ERROR ON ERROR) t",
            })
    void readsAsTheServerDoes(String sql) throws SQLException {
        List<List<String>> expected = LiveServer.table(connection, sql);
        Query query = Parser.parseQuery(sql);
        Trees.assertSpansNest(sql, query);
        assertThat(rows(Trees.parenthesized(sql, query))).as(sql).isEqualTo(expected.subList(1, expected.size()));
        assertThat(LiveServer.table(connection, fromTokens(sql))).as(sql).isEqualTo(expected);
        if (query.body() instanceof QueryBody.Select select
                && select.findAll(Expression.Star.class).isEmpty()) {
            assertThat(select.items().items().stream()
                            .map(item -> item.outputName().orElseThrow()))
                    .as(sql)
                    .isEqualTo(expected.get(0));
        }
    }

    /** The server prints a stored view with every operation in parentheses, so equal prints mean equal trees. */
    @Test
    void operatorsGroupAsInTheServer() throws SQLException {
        // With one type on all sides, whatever the grammar accepts also passes analysis.
        StringBuilder setup = new StringBuilder(
                "CREATE FUNCTION one(bool) RETURNS bool RETURN true;"
                        + "CREATE FUNCTION two(bool, bool) RETURNS bool RETURN true;"
                        + "CREATE OPERATOR - (rightarg = bool, function = one); CREATE OPERATOR @ (rightarg = bool, function = one);");
        for (String symbol : List.of("+", "-", "*", "/", "^", "||", "~~", "!~~*")) {
            setup.append("CREATE OPERATOR " + symbol + " (leftarg = bool, rightarg = bool, function = two);");
        }
        LiveServer.execute(connection, setup.toString());
        List<String> prefixes = List.of("", "", "", "", "NOT ", "- ", "@ ");
        List<String> suffixes = List.of(
                "",
                "",
                "",
                "",
                "",
                "",
                " IS NULL",
                " NOTNULL",
                " IS NOT TRUE",
                "::bool",
                " IN (true, x)",
                " NOT IN (SELECT x)",
                " = ANY (ARRAY[x])",
                " * ALL (SELECT x)");
        List<String> infixes = List.of(
                "AND",
                "OR",
                "=",
                "<",
                "+",
                "-",
                "*",
                "/",
                "^",
                "||",
                "OPERATOR(public.*)",
                "LIKE",
                "NOT ILIKE",
                "IS DISTINCT FROM",
                "BETWEEN x AND",
                "NOT BETWEEN x = x AND");
        Random random = new Random(1);
        int accepted = 0;
        for (int round = 0; round < 1500; round++) {
            StringBuilder text = new StringBuilder("SELECT ");
            for (int operands = 2 + random.nextInt(3); operands > 0; operands--) {
                text.append(pick(random, prefixes)).append('x').append(pick(random, suffixes));
                text.append(operands > 1 ? " " + pick(random, infixes) + " " : " AS y FROM (SELECT true) t (x)");
            }
            String sql = text.toString();
            String expected;
            try {
                expected = printed(sql);
            } catch (SQLException e) {
                assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("42601");
                continue;
            }
            accepted++;
            assertThat(printed(Trees.parenthesized(sql, Parser.parseQuery(sql))))
                    .as(sql)
                    .isEqualTo(expected);
        }
        assertThat(accepted).isGreaterThan(1000);
    }

    private static String pick(Random random, List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static String printed(String query) throws SQLException {
        LiveServer.execute(connection, "CREATE OR REPLACE TEMP VIEW printed AS " + query);
        return LiveServer.value(connection, "SELECT pg_get_viewdef('printed')");
    }

    private static List<List<String>> rows(String sql) throws SQLException {
        List<List<String>> table = LiveServer.table(connection, sql);
        return table.subList(1, table.size());
    }

    /** The statement written again from its tokens' decoded values, with no comment and only plain quoting. */
    private static String fromTokens(String sql) {
        Tokens tokens = Tokens.of(sql);
        Shape shape = Shape.split(sql).get(0);
        return IntStream.range(0, tokens.size())
                .mapToObj(index -> switch (tokens.kind(index)) {
                    case STRING -> Quoting.literal(shape.value(tokens.ordinal(index)));
                    case BIT_STRING -> shape.value(tokens.ordinal(index)).replaceFirst("^.", "$0'") + "'";
                    case INTEGER, DECIMAL -> shape.value(tokens.ordinal(index));
                    case QUOTED_IDENTIFIER -> Quoting.identifier(tokens.value(index));
                    default -> tokens.value(index);
                })
                .collect(Collectors.joining(" "));
    }
}
