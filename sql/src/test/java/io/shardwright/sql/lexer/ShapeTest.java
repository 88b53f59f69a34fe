package io.shardwright.sql.lexer;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShapeTest {
    @Test
    void splitsOnlyAtSemicolonsThatEndAStatement() {
        List<String> statements = List.of(
                "SELECT ';', \";\", $x$;$$;$x$, E'\\';' /* ; /* ; */ ; */ + 1",
                "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)",
                "create or replace function f(begin atomic) returns int begin atomic select 1 case; select 2 end; end",
                "CREATE PROCEDURE p() BEGIN ATOMIC END",
                "BEGIN",
                "SELECT (1",
                "END");
        assertThat(Shape.split(";" + String.join(" -- ;\n;;\t", statements) + "; /* last */").stream()
                        .map(Shape::text))
                .isEqualTo(statements);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 'a; b",
                "SELECT \"a; b",
                "SELECT $a$; $b$",
                "SELECT /* /* */;",
                "SELECT 1a",
                "SELECT \"\"",
                "SELECT 0x"
            })
    void marksWhatTheServersLexerRefuses(String sql) {
        assertThat(Shape.split(sql))
                .singleElement()
                .matches(Shape::isMalformed)
                .extracting(Shape::text)
                .isEqualTo(sql);
    }

    @Test
    void keysIgnoreValuesSpacingAndComments() {
        assertThat(key("/* a */ SELECT\n 1,  'x' /* b */ FROM t")).isEqualTo(key("SELECT 0x22, $$y$$ FROM t;"));
    }

    @Test
    void keysKeepWhateverChangesTheMeaning() {
        assertThat(Stream.of(
                                "1",
                                "2147483648",
                                "9223372036854775808",
                                "'1'",
                                "B'1'",
                                "N'1'",
                                "N '1'",
                                "$1",
                                "\"1\"",
                                "-1",
                                "true",
                                "a b",
                                "ab")
                        .map(value -> key("SELECT " + value)))
                .doesNotHaveDuplicates();
    }

    @Test
    void ordinalsAndSpansAreThoseOfTheParsedStatement() {
        Shape shape = Shape.split("SELECT 9; SELECT true, 'a'::char(2), 3.0 FROM t LIMIT 4000000000")
                .get(1);
        List<Expression.Literal> literals = Parser.parse(shape.text()).findAll(Expression.Literal.class);
        assertThat(literals.subList(1, literals.size()))
                .hasSize(4)
                .isEqualTo(IntStream.range(0, shape.literalCount())
                        .mapToObj(i -> new Expression.Literal(shape.literalSpan(i), shape.kind(i), shape.value(i), i))
                        .toList());
    }

    private static String key(String sql) {
        return Shape.split(sql).get(0).key();
    }
}
