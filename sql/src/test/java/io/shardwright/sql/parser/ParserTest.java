package io.shardwright.sql.parser;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParserTest {
    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            begin work isolation level repeatable read, read only not deferrable -> Begin[start=false, modes=Modes[isolation=REPEATABLE_READ, readOnly=true, deferrable=false]]
            START TRANSACTION; -> Begin[start=true, modes=Modes[isolation=null, readOnly=null, deferrable=null]]
            END AND CHAIN -> Commit[chain=true]
            ABORT TRANSACTION AND NO CHAIN -> Rollback[chain=false]
            ROLLBACK WORK TO SAVEPOINT "S" -> RollbackTo[name=S]
            RELEASE savepoint -> Release[name=savepoint]
            PREPARE TRANSACTION 'x' -> TwoPhase[command=PREPARE TRANSACTION, identifier=x]
            SET LOCAL TRANSACTION SNAPSHOT '1' -> SetTransaction[modes=Modes[isolation=null, readOnly=null, deferrable=null], snapshot=1]
            SET CONSTRAINTS a, s.b DEFERRED -> SetConstraints[names=[a, s.b], deferred=true]
            SET LOCAL App."User" TO a, 'b', -1.5 -> SetSetting[names=[app.user], values=[a, b, -1.5], local=true, reset=false]
            SET SESSION TIME ZONE INTERVAL '-08:00' HOUR TO MINUTE -> SetSetting[names=[timezone], values=[-08:00], local=false, reset=false]
            SET TIME ZONE LOCAL -> SetSetting[names=[timezone], values=[], local=false, reset=true]
            SET ROLE NONE -> SetSetting[names=[role], values=[none], local=false, reset=false]
            SET role = x -> SetSetting[names=[role], values=[x], local=false, reset=false]
            SET SESSION AUTHORIZATION DEFAULT -> SetSetting[names=[session_authorization, role], values=[], local=false, reset=true]
            SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY -> SetSetting[names=[default_transaction_read_only], values=[], local=false, reset=false]
            SET NAMES 'utf8' -> SetSetting[names=[client_encoding], values=[utf8], local=false, reset=false]
            SET SCHEMA 's' -> SetSetting[names=[search_path], values=[s], local=false, reset=false]
            RESET ALL -> SetSetting[names=[], values=[], local=false, reset=true]
            SHOW TRANSACTION ISOLATION LEVEL -> Show[name=transaction_isolation]
            DEALLOCATE PREPARE ALL -> Deallocate[name=null]
            DISCARD TEMP -> Discard[target=TEMPORARY]
            FETCH next -> Fetch[cursor=next, move=false, direction=FORWARD, count=1]
            FETCH -3 FROM c -> Fetch[cursor=c, move=false, direction=FORWARD, count=-3]
            MOVE BACKWARD ALL IN c -> Fetch[cursor=c, move=true, direction=BACKWARD, count=9223372036854775807]
            FETCH LAST c -> Fetch[cursor=c, move=false, direction=ABSOLUTE, count=-1]
            UNLISTEN * -> Unlisten[channel=null]
            DO $$x$$ LANGUAGE plperl -> Do[language=plperl, body=x]
            CREATE OR REPLACE CONSTRAINT TRIGGER t -> Utility[command=CREATE TRIGGER]
            ; -- nothing -> Empty[]
            SELECT 1; SELECT 2 -> Unparsed[problem=syntax error at or near "SELECT", position=10]
            DROP TABLE a; DROP TABLE b -> Unparsed[problem=syntax error at or near "DROP", position=14]
            SELECT 1 'secret' -> Unparsed[problem=syntax error at or near a string, position=9]
            """)
    void readsCommands(String sql, String expected) {
        assertThat(Parser.parse(sql).toString().replaceAll("span=Span\\[.*?](, )?", ""))
                .isEqualTo(expected);
    }

    @Test
    void spansCoverClausesAndParentheses() {
        String sql =
                "( SELECT DISTINCT ((a)) b FROM ONLY (s.t) AS u (c) WHERE (x) OFFSET 1 ROW FETCH FIRST ROW ONLY ) ;";
        Query query = Parser.parseQuery(sql);
        QueryBody.Select select = (QueryBody.Select) query.body();
        FromItem.TableRef table = (FromItem.TableRef) select.from().item().orElseThrow();
        assertThat(Stream.of(
                                select.distinct().span(),
                                select.items().item().orElseThrow().expression().span(),
                                table.relation(),
                                table.alias().span(),
                                select.where().span(),
                                query.offset().span(),
                                query.limit().span())
                        .map(span -> span.of(sql)))
                .containsExactly(
                        "DISTINCT",
                        "((a))",
                        "ONLY (s.t)",
                        "AS u (c)",
                        "WHERE (x)",
                        "OFFSET 1 ROW",
                        "FETCH FIRST ROW ONLY");
        assertThat(query.span().of(sql)).isEqualTo("( " + query.bare().of(sql) + " )");
        assertThat(query.impliedOne()).isTrue();
        assertThat(select.groupBy().span())
                .isEqualTo(new Span(select.span().end(), select.span().end()));
    }

    @Test
    void aJoinWithoutItsConditionYetTakesTheJoinsAfterIt() {
        String sql = "SELECT FROM a LEFT JOIN b JOIN c ON p ON q CROSS JOIN d JOIN e USING (x)";
        assertThat(Parser.parse(sql).findAll(FromItem.Join.class).stream()
                        .map(join -> join.right().span().of(sql)))
                .containsExactly("e", "d", "b JOIN c ON p", "c");
    }

    @Test
    void theOldSyntaxOfCopyGivesTheNewOptions() {
        Function<String, List<String>> options = sql -> ((Statement.Copy) Parser.parse(sql))
                .options().items().stream()
                        .map(option -> option.name() + option.values())
                        .toList();
        assertThat(
                        options.apply(
                                "COPY t (a) FROM STDIN USING DELIMITERS '|' WITH NULL AS 'x' CSV HEADER FORCE NOT NULL a, b WHERE a > 1"))
                .isEqualTo(options.apply(
                        "COPY t FROM STDIN (DELIMITER '|', NULL 'x', FORMAT CSV, HEADER, FORCE_NOT_NULL (a, b))"))
                .hasSize(5);
    }

    @Test
    void substringWithCommasMayBeAUsersFunction() {
        assertThat(Parser.parseExpression("substring(a, b IS DISTINCT FROM c)")).isInstanceOf(Expression.Call.class);
        assertThat(Parser.parseExpression("SUBSTRING(a FROM ARRAY[1, 2] FOR 3)"))
                .isInstanceOfSatisfying(
                        Expression.Special.class,
                        special -> assertThat(special.form()).isEqualTo("substring ( ? from ? for ? )"));
    }

    @Provide
    Arbitrary<String> soup() {
        return Arbitraries.of("""
                        select with values insert into update set delete from merge using where as on join ( ( ) ) [ ] , ; . * a "b" \
                        1 'c' E'\\ $1 $$ /* -- :: = - not in is between and case when end union order by limit for copy to \
                        create table explain fetch do interval time substring json_object xmltable U&' 0x \0""".split(" ")).list().ofMaxSize(12).map(words -> String.join(" ", words));
    }

    @Property(tries = 20_000, seed = "1")
    void anyTextGivesATreeWithSoundSpans(@ForAll("soup") String soup) {
        for (String sql : List.of(soup, "select " + soup, "select from " + soup)) {
            Statement statement = Parser.parse(sql);
            if (!(statement instanceof Statement.Empty) && !(statement instanceof Statement.Unparsed)) {
                Trees.assertSpansNest(sql, statement);
                assertThat(Shape.split(sql)).hasSize(1);
            }
        }
    }
}
