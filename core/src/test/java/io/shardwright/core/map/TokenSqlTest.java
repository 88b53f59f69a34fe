package io.shardwright.core.map;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.LiveServer;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.placement.Placement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A node selects by SQL exactly the rows that the router places in a range. */
class TokenSqlTest {
    private static final List<String> NODES = List.of("a", "b", "c");
    private static final List<List<KeyValue>> KEYS = new ArrayList<>();

    @BeforeAll
    static void load() throws SQLException {
        for (KeyValue text : List.of(
                KeyValue.of(""),
                KeyValue.of("a"),
                KeyValue.of("B"),
                KeyValue.of("é'"),
                KeyValue.of("z"),
                KeyValue.NULL)) {
            for (KeyValue number : List.of(KeyValue.of(-1), KeyValue.of(0), KeyValue.of(7), KeyValue.NULL)) {
                KEYS.add(List.of(text, number));
            }
        }
        LiveServer.rows(
                "CREATE TABLE keyed (id int, \"Name\" varchar(9) COLLATE \"en-x-icu\", n smallint); INSERT INTO keyed VALUES "
                        + IntStream.range(0, KEYS.size())
                                .mapToObj(id -> "(" + id + ", "
                                        + KeyType.TEXT.literal(KEYS.get(id).get(0)) + ", "
                                        + KeyType.INT4.literal(KEYS.get(id).get(1)) + ")")
                                .collect(joining(", ")));
    }

    @ParameterizedTest
    @CsvSource({"false,false", "true,false", "false,true", "true,true"})
    void predicatesSelectTheRowsOfTheirTokens(boolean firstHashed, boolean secondHashed) throws SQLException {
        TokenSql sql = sql(firstHashed, secondHashed);
        List<Token> tokens = KEYS.stream()
                .map(Tokenizer.postgres(List.of(firstHashed, secondHashed))::token)
                .toList();
        Random random = new Random(1);
        List<ShardMap> maps = new ArrayList<>();
        for (int round = 0; round < 12; round++) {
            List<Token> cuts = new ArrayList<>();
            for (int cut = 0; cut < round; cut++) {
                Token token = tokens.get(random.nextInt(tokens.size()));
                Token bound = round % 3 == 0 || random.nextBoolean() ? Token.of(token.get(0)) : token;
                cuts.add(round % 3 != 0 && random.nextInt(3) == 0 ? bound.prefixEnd() : bound);
            }
            maps.add(ShardMap.single("a").split(cuts).reassign(shard -> NODES.get(random.nextInt(3))));
        }
        for (ShardMap map : maps) {
            for (Shard shard : map.shards()) {
                assertSelects(sql.within(shard.lower(), shard.upper()), tokens, shard::contains);
            }
        }
        if (firstHashed) {
            maps.add(Placement.of(Placement.Kind.JUMP).draw(NODES, List.of()));
        }
        for (ShardMap map : maps) {
            for (String node : NODES) {
                assertSelects(
                        sql.withinAny(map.rangesOf(node)),
                        tokens,
                        token -> map.nodeFor(token).equals(node));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"false,false", "true,false"})
    void anIndexOnTheTokenServesARange(boolean firstHashed, boolean secondHashed) throws SQLException {
        TokenSql sql = sql(firstHashed, secondHashed);
        List<Token> tokens = KEYS.stream()
                .map(Tokenizer.postgres(List.of(firstHashed, secondHashed))::token)
                .sorted()
                .toList();
        String index = "by_token_" + firstHashed;
        List<String> plan =
                LiveServer.column("CREATE INDEX " + index + " ON keyed (" + String.join(", ", sql.expressions()) + ");"
                        + " SET LOCAL enable_seqscan = off; EXPLAIN SELECT * FROM keyed WHERE "
                        + sql.within(tokens.get(1), tokens.get(9)));
        assertThat(String.join("\n", plan)).contains(index).containsPattern("Index Cond: .*(>=.*<=|<=.*>=)");
    }

    private static TokenSql sql(boolean firstHashed, boolean secondHashed) {
        return TokenSql.ofColumns(
                List.of(new KeyField(KeyType.TEXT, firstHashed), new KeyField(KeyType.INT8, secondHashed)),
                List.of("Name", "n"));
    }

    private static void assertSelects(String predicate, List<Token> tokens, Predicate<Token> expected)
            throws SQLException {
        assertThat(LiveServer.column("SELECT id FROM keyed WHERE " + predicate + " ORDER BY id"))
                .as(predicate)
                .isEqualTo(IntStream.range(0, tokens.size())
                        .filter(id -> expected.test(tokens.get(id)))
                        .mapToObj(String::valueOf)
                        .toList());
    }
}
