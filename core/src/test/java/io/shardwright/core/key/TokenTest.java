package io.shardwright.core.key;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import java.math.BigDecimal;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class TokenTest {
    @Test
    void prefixesBoundTheirKeysAndSalts() {
        Token one = Token.of(KeyValue.of(1));
        Token key = one.append(KeyValue.of("a"));
        assertThat(List.of(
                        Token.MIN,
                        one,
                        key,
                        key.append(KeyValue.of(Long.MAX_VALUE)),
                        key.prefixEnd(),
                        one.append(KeyValue.NULL),
                        one.prefixEnd(),
                        Token.of(KeyValue.of(2)),
                        Token.of(KeyValue.NULL),
                        Token.MAX))
                .isSorted()
                .doesNotHaveDuplicates();
    }

    @Test
    void theFirstStoredFormStillOpens() {
        String stored = "1/i-42/ta%2Fb+%C3%A9/t/u00000000-0000-0001-0000-000000000002/d1.5E+3/sNaN/sNULL/sMAX";
        Token token = Token.of(
                KeyValue.of(-42),
                KeyValue.of("a/b é"),
                KeyValue.of(""),
                KeyValue.of(new UUID(1, 2)),
                KeyValue.of(new BigDecimal("1500")),
                KeyValue.NAN,
                KeyValue.NULL,
                KeyValue.MAX);
        assertThat(Token.decode(stored)).isEqualTo(token);
        assertThat(token.encode()).isEqualTo(stored);
        assertThat(Token.decode("1")).isEqualTo(Token.MIN);
    }

    @Test
    void aNewerOrDamagedFormIsRefused() {
        for (String stored : List.of("2/i1", "1/", "1/ix", "1/q1", "")) {
            assertThatThrownBy(() -> Token.decode(stored)).isInstanceOf(ShardwrightException.class);
        }
    }
}
