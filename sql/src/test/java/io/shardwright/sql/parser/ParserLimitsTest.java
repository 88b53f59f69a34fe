package io.shardwright.sql.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Statement;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What users bring is parsed, and what is too deep is refused, both on less than the usual stack. */
class ParserLimitsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '#', quoteCharacter = '`', ignoreLeadingAndTrailingWhitespace = false, textBlock = """
            SELECT #(#1#)#500
            SELECT #(#a# OR b)#500
            SELECT #f(#1#)#100
            SELECT #(1, #1#)#100
            SELECT #(a)[#1#]#100
            SELECT #a = ANY (#1#)#100
            SELECT #(SELECT #1#)#80
            SELECT #CASE WHEN a THEN 1 ELSE #1# END#100
            SELECT * FROM #(SELECT * FROM #t#) s#100
            SELECT * FROM t### JOIN t ON true#300
            SELECT 1### + 1 - 1#150
            SELECT #NOT #a##100
            SELECT #- #a##100
            SELECT #a IN (#1#)#100
            SELECT #a OR (b AND (#1#))#100
            SELECT #coalesce(#1#)#100
            SELECT #xmlforest(#1#)#100
            SELECT #json_array(#1#)#100
            SELECT ARRAY#[#1#]#100
            SELECT #f() OVER (ORDER BY #1#)#50
            SELECT #a::numeric(#1#)#50
            SELECT 1 GROUP BY #GROUPING SETS (#a#)#100
            SELECT a###::int#100
            SELECT * FROM #(t JOIN #t# ON true)#100
            #WITH a AS (#SELECT 1#) SELECT 1#100
            #(#SELECT 1#)#100
            #(#SELECT 1# UNION SELECT 1)#100
            SELECT 1### UNION SELECT 1 EXCEPT SELECT 1#100
            """)
    void nestingIsParsedOrRefused(String head, String open, String middle, String close, int usual) throws Exception {
        Function<Integer, String> nested = depth -> Objects.toString(head, "")
                + Objects.toString(open, "").repeat(depth)
                + Objects.toString(middle, "")
                + Objects.toString(close, "").repeat(depth);
        assertThat(onSmallStack(nested.apply(usual))).isInstanceOf(Query.class);
        assertThatThrownBy(() -> onSmallStack(nested.apply(20_000)))
                .cause()
                .isInstanceOfSatisfying(
                        ShardwrightException.class,
                        e -> assertThat(e.state()).isEqualTo(SqlState.STATEMENT_TOO_COMPLEX));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', quoteCharacter = '`', ignoreLeadingAndTrailingWhitespace = false, textBlock = """
            SELECT a = 1# OR a = 1 AND b#
            SELECT a IN (1#, 1#)
            INSERT INTO t VALUES (1)#, (1, 'a')#
            SELECT 1# UNION ALL (SELECT 1)#
            SELECT a# || 1#
            SELECT a * 1# + b * 1#
            SELECT CASE# WHEN a THEN 1# END
            """)
    void longListsStayFlat(String head, String item, String tail) throws Exception {
        Statement statement = onSmallStack(head + item.repeat(100_000) + Objects.toString(tail, ""));
        assertThat(statement.findAll(Expression.Literal.class)).hasSizeGreaterThanOrEqualTo(100_000);
    }

    @Test
    void tooManyTokensAreRefused() {
        String sql = "SELECT 1" + "+-".repeat(Tokens.MAX_TOKENS / 2) + "1";
        assertThatThrownBy(() -> Shape.split(sql)).hasMessageContaining("more than " + Tokens.MAX_TOKENS + " tokens");
        assertThatThrownBy(() -> Shape.split("SELECT 1 + 2 + 3 + 4 + 5;".repeat(Tokens.MAX_TOKENS / 10 + 1)))
                .hasMessageContaining("tokens");
    }

    private static Statement onSmallStack(String sql) throws InterruptedException, ExecutionException {
        FutureTask<Statement> task = new FutureTask<>(() -> Parser.parse(sql));
        Threads.start("parser", 700 * 1024, task);
        return task.get();
    }
}
