package io.shardwright.core.map;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.shardwright.core.key.Token;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShardMapTest {
    private static final ShardMap MAP =
            ShardMap.of(List.of(Token.ofHash(10), Token.ofHash(20)), index -> index < 2 ? "a" : "b");

    @Test
    void aBoundaryBelongsToTheShardAboveIt() {
        assertThat(List.of(9, 10, 19, 20))
                .map(hash -> MAP.shardFor(Token.ofHash(hash)).id())
                .containsExactly(1, 2, 2, 3);
        assertThat(MAP.rangesOf("a")).containsExactly(new TokenRange(Token.MIN, Token.ofHash(20)));
    }

    @Test
    void idsStayAndAreNeverReused() {
        ShardMap changed =
                MAP.split(Token.ofHash(15)).merge(2).split(Token.ofHash(5)).reassign(2, "c");
        assertThat(changed.shards()).map(shard -> shard.id() + shard.node()).containsExactly("1a", "5a", "2c", "3b");
        assertThat(MAP.split(Token.ofHash(10))).isEqualTo(MAP);
    }

    @Test
    void aMapCannotHaveGapsAndAMergeCannotMoveRows() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new ShardMap(MAP.shards().subList(0, 2), 4));
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        new ShardMap(List.of(MAP.shards().get(0), MAP.shards().get(2)), 4));
        assertThatIllegalArgumentException().isThrownBy(() -> MAP.merge(2));
    }
}
