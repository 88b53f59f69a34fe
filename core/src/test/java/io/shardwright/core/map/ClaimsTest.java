package io.shardwright.core.map;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.Token;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class ClaimsTest {
    @Property(tries = 200, seed = "1")
    void theClaimsOfAllNodesReplaceAnyMap(@ForAll long seed) {
        Random random = new Random(seed);
        ShardMap truth = map(random);

        assertThat(Claims.overlay(map(random), truth.shards()).shards()).isEqualTo(truth.shards());
    }

    @Property(tries = 200, seed = "2")
    void aSilentNodeChangesNoOtherNodesShards(@ForAll long seed) {
        Random random = new Random(seed);
        List<Shard> claims = map(random).shards().stream()
                .filter(shard -> !shard.node().equals("node0"))
                .toList();

        assertThat(Claims.overlay(map(random), claims).shards())
                .filteredOn(claims::contains)
                .isEqualTo(claims);
    }

    @Property(tries = 200, seed = "3")
    void aNodeConfirmsAMapOnlyIfItOwnsEveryTokenThatTheMapGivesIt(@ForAll long seed) {
        Random random = new Random(seed);
        ShardMap believed = map(random);
        ShardMap truth = map(random);
        List<Shard> claims = truth.shards().stream()
                .filter(shard -> shard.node().equals("node1"))
                .toList();

        boolean ownsAll = believed.split(truth.boundaries()).shards().stream()
                .filter(shard -> shard.node().equals("node1"))
                .allMatch(shard -> truth.nodeFor(shard.lower()).equals("node1"));
        assertThat(Claims.confirm(believed, "node1", claims)).isEqualTo(ownsAll);
    }

    private static ShardMap map(Random random) {
        List<Token> boundaries = random.ints(random.nextInt(6), 0, 10)
                .sorted()
                .distinct()
                .mapToObj(
                        value -> Token.MIN.append(KeyType.INT8.parse("" + value).orElseThrow()))
                .toList();
        return ShardMap.of(boundaries, index -> "node" + random.nextInt(3));
    }
}
