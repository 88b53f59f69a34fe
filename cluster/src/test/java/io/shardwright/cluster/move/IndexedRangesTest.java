package io.shardwright.cluster.move;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.map.TokenSql;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class IndexedRangesTest {
    private static final List<KeyValue> VALUES = List.of(KeyValue.of(1), KeyValue.of(2), KeyValue.NULL);
    private static final TokenSql TOKENS =
            TokenSql.ofColumns(Collections.nCopies(3, new KeyField(KeyType.INT8, false)), List.of("a", "b", "c"));

    @Test
    void selectsTheRowsBetweenEveryTwoBounds() throws Exception {
        List<Token> rows = Lists.cartesianProduct(VALUES, VALUES, VALUES).stream()
                .map(Token::of)
                .toList();
        TreeSet<Token> bounds = new TreeSet<>();
        for (Token row : rows) {
            for (int length = 0; length <= row.size(); length++) {
                Token prefix = Token.of(row.values().subList(0, length));
                bounds.addAll(List.of(prefix, prefix.prefixEnd()));
            }
        }
        try (EmbeddedPostgres server = EmbeddedPostgres.start();
                Connection connection = server.getPostgresDatabase().getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("""
                    CREATE TABLE t AS WITH v (n) AS (VALUES (1::int8), (2), (NULL))
                    SELECT row_number() OVER (ORDER BY a.n, b.n, c.n) - 1 AS place, a.n a, b.n b, c.n c FROM v a, v b, v c""");
            for (Token lower : bounds) {
                for (Token upper : bounds.tailSet(lower, false)) {
                    String predicate = IndexedRanges.predicate(TOKENS, List.of(new TokenRange(lower, upper)));
                    List<Token> selected = new ArrayList<>();
                    try (ResultSet result =
                            statement.executeQuery("SELECT place FROM t WHERE " + predicate + " ORDER BY 1")) {
                        while (result.next()) {
                            selected.add(rows.get(result.getInt(1)));
                        }
                    }
                    assertThat(selected)
                            .as("from %s to %s", lower, upper)
                            .isEqualTo(rows.stream()
                                    .filter(row -> lower.compareTo(row) <= 0 && row.compareTo(upper) < 0)
                                    .toList());
                }
            }
        }
    }
}
