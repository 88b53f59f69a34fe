package io.shardwright.core.key;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShardKeyTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "{a.b: hashed, Ts: 1}",
                "{\"a.b\":\"hashed\",\"Ts\":1}",
                "a.b:HASHED,Ts",
                " {'a.b': 'hashed', Ts: 1.0} "
            })
    void readsEverySpelling(String text) {
        assertThat(ShardKey.parse(text)).hasToString("{a.b: hashed, Ts: 1}");
    }

    @Test
    void oddNamesSurvivePrinting() {
        ShardKey key = ShardKey.of(ShardKey.hashed("a: \"b\", $1"), ShardKey.ranged("null"), ShardKey.ranged("größe"));
        assertThat(ShardKey.parse(key.toString())).isEqualTo(key);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "{}", "{a: -1}", "{a: 1, a: hashed}", "{a: [1]}", "{a: 1", "{a: 1} {b: 1}", "a: 1}, {b: 1"})
    void refusesWhatIsNoKey(String text) {
        assertThatThrownBy(() -> ShardKey.parse(text)).isInstanceOf(ShardwrightException.class);
    }
}
